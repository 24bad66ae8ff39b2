// What is drawn over a slide, as SVG in the slide's pixels.
import { svg } from "review/dom.js";

/** The parts that were not screened, or not well. */
export function areas(shapes) {
  return shapes.map(({ kind, path, isExact }) =>
    svg(isExact ? "path.area" : "path.area.partly", {
      d: path,
      "data-kind": kind,
      "--class": `var(--${kind})`,
    }),
  );
}

/** A disc for the cells of each square, with an area that follows their number. A lone cell stays visible. */
export function density({ spots, binPx, peak }, colorOf) {
  return spots.map(([cx, cy, count, classIndex]) => {
    const r = binPx * Math.max(0.2, 0.55 * Math.sqrt(count / Math.max(peak, 4)));
    return svg("circle.spot", { cx, cy, r, fill: colorOf(classIndex) });
  });
}
