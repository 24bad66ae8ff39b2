// The picture of a cell, group or patch, with its outlines. Lengths are in µm from its centre.
import { el, svg } from "../dom.js";

export function outlines(cell, color = cell.color) {
  const parts = Object.entries(cell.outlines).map(([part, d]) => svg(`path.${part}`, { d }));
  return svg("g.outlines", { "--class": color }, parts);
}

/** A square that shows `sideUm` of the slide. Without the slide file it has the outlines alone. */
export function picture(cell, sideUm = cell.thumbnailUm) {
  const viewBox = [-sideUm / 2, -sideUm / 2, sideUm, sideUm].join(" ");
  const rulerUm = [10, 20, 50, 100, 200, 500].find((length) => length >= sideUm / 6) ?? 1000;
  const onerror = ({ target }) => target.replaceWith(el("span.failed", "The picture did not load"));
  return el(
    "span.picture",
    cell.picture && el("img", { src: cell.picture, alt: "", "--width": cell.pictureUm / sideUm, onerror }),
    svg("svg", { viewBox, "aria-hidden": "true" }, outlines(cell)),
    el("span.ruler", { "--width": rulerUm / sideUm }, `${rulerUm} µm`),
  );
}
