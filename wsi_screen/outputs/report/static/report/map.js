// The whole slide: what was screened, with a class's density or one cell's place.
import { svg } from "review/dom.js";
import { areas, density } from "review/places.js";

export function slideMap(data, { cellClass, cell }) {
  const [width, height] = data.size;
  const gaps = data.areas.filter(({ kind }) => !cellClass || kind === "unreadable" || kind === "outside_roi");
  return svg(
    "svg.map",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "Map of the slide" },
    svg("rect", { width, height, fill: "#f4f6f9" }),
    data.overview && svg("image", { href: data.overview, width, height, opacity: cellClass ? 0.45 : 1 }),
    areas(gaps),
    cellClass && density(cellClass.density, () => cellClass.color),
    cell &&
      svg("circle.here", {
        cx: cell.x - data.offset[0],
        cy: cell.y - data.offset[1],
        r: Math.max(width, height) / 35,
      }),
  );
}

export function mapNote(data, cellClass) {
  const across = `The slide is ${((data.size[0] * data.mpp[0]) / 1000).toPrecision(2)} mm wide.`;
  if (cellClass) {
    const { peak } = cellClass.density;
    return `${across} ${peak ? `The largest disc stands for ${peak}.` : "No cell is counted in this class."}`;
  }
  return data.areas.every(({ isExact }) => isExact)
    ? across
    : `${across} Part of each dashed tile is unreadable.`;
}
