// One cell: its picture beside a normal one, the reason that it was picked, and its measurements.
import { badge, dot, el, fill } from "review/dom.js";
import { verdict } from "review/labels.js";
import { picture } from "review/picture.js";

/** `normal` is the slide's typical normal cell, if it has one. `extras` go under the reason. */
export function inspect(holder, cell, { label, normal, extras }) {
  if (!cell) return fill(holder, el("p.empty", "Choose a cell to see why it was picked."));
  const { state, words } = verdict(cell, label);
  const title = cell.isNearMiss ? `Near miss for ${cell.className}` : (cell.className ?? "Unclassified");
  const figure = (shown, caption) =>
    el("figure", picture(shown, cell.thumbnailUm), el("figcaption", { title: caption }, caption));
  return fill(
    holder,
    el(
      "header",
      dot(cell.color),
      el("h2", title),
      badge(cell.trust),
      el("span.verdict", { "data-state": state }, words),
    ),
    el("div.pair", figure(cell, "This cell"), normal && figure(normal, `Typical ${normal.className}`)),
    el(
      "div.reason",
      cell.reason.map((sentence) => el("p", sentence)),
      extras,
    ),
    el("div.measures", cell.measures.map(measure), whereabouts(cell)),
  );
}

function measure(measured) {
  const { name, text, value, usual, comparison } = measured;
  const reading = value === null ? el("span.missing", text) : [el("b", text), usual && gauge(measured)];
  return el("div.measure", { title: comparison }, el("span.quiet", name), reading);
}

/** The cell's value, on a line that shows the middle 90% of the slide's normal cells as a band. */
function gauge({ value, usual: [low, high], comparison, isUnusual }) {
  const [start, end] = [Math.min(0, value, low), Math.max(value, 2 * high - low) * 1.05 || 1];
  const at = (amount) => `${(100 * (amount - start)) / (end - start)}%`;
  const places = { "--low": at(low), "--high": at(high), "--at": at(value) };
  return el(isUnusual ? "span.gauge.outside" : "span.gauge", {
    role: "img",
    "aria-label": comparison,
    ...places,
  });
}

function whereabouts({ id, x, y, measures }) {
  return el(
    "p.whereabouts",
    measures.some(({ usual }) => usual) && el("span", "Green: 90% of this slide's normal cells"),
    el("code", { title: "The cell's id" }, id),
    el("span", `x ${Math.round(x)}, y ${Math.round(y)} px`),
  );
}
