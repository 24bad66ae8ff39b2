// A cell's picture, with its outlines. Lengths are in µm from the cell's centre.
import { el, svg } from "review/dom.js";

export function outlines(cell) {
  const parts = Object.entries(cell.outlines).map(([part, d]) => svg(`path.${part}`, { d }));
  return svg("g.outlines", { "--class": cell.color }, parts);
}

/** A square that shows `sideUm` of the slide. Without the slide file it has the outlines alone. */
export function picture(cell, sideUm) {
  const viewBox = [-sideUm / 2, -sideUm / 2, sideUm, sideUm].join(" ");
  return el(
    "span.picture",
    cell.picture && el("img", { src: cell.picture, alt: "", "--width": cell.pictureUm / sideUm }),
    svg("svg", { viewBox, "aria-hidden": "true" }, outlines(cell)),
    el("span.ruler", { "--width": 10 / sideUm }, "10 µm"),
  );
}
