// The current cell or group: its picture beside a normal one, why it was picked, and its measurements.
import { go, listing } from "../address.js";
import { $, badge, dot, el, fill } from "../dom.js";
import { gallery } from "../gallery/cards.js";
import { picture } from "../gallery/picture.js";
import { option } from "../parts.js";
import { nameOf, nounOf, verdict } from "../review/labels.js";
import { ledger } from "../review/ledger.js";

/** By table, the embedding that "More like this" was last set to use. */
const preferred = {};
let shown;

export function inspect(cell, slide) {
  shown = cell;
  if (!cell) return fill($("facts"), el("p.empty", "Choose a cell to see why it was picked."));
  const label = ledger.labelOf(cell);
  const { state, words } = verdict(cell, label);
  const title = cell.isNearMiss ? `Near miss for ${cell.className}` : nameOf(cell);
  const normal = nounOf(cell) === "cell" && slide.normal;
  const figure = (one, caption) =>
    el("figure", picture(one, cell.thumbnailUm), el("figcaption", { title: caption }, caption));
  fill(
    $("facts"),
    el(
      "header",
      dot(cell.color),
      el("h2", title),
      badge(cell.trust),
      el("span.verdict", { "data-state": state, "--label": ledger.colorOf(label) }, words),
      actions(cell),
    ),
    el(
      "div.pair",
      figure(cell, `This ${nounOf(cell)}`),
      normal && figure(normal, `Typical ${normal.className}`),
    ),
    el(
      "div.reason",
      cell.reason.map((sentence) => el("p", sentence)),
    ),
    el("div.measures", cell.measures.map(measure), whereabouts(cell)),
  );
}

const embeddingOf = ({ table, embeddings }) =>
  embeddings.includes(preferred[table]) ? preferred[table] : embeddings[0];

export const moreLikeThis = () => shown && go(listing({ like: shown.id, embedding: embeddingOf(shown) }));

export const chooseGroup = () => shown?.group && gallery.choose(shown.group);

function actions(cell) {
  const menu = el(
    "select",
    { "aria-label": "The embedding to compare by", onchange: () => (preferred[cell.table] = menu.value) },
    cell.embeddings.map((name) => option(name, name || "The model's own")),
  );
  menu.value = embeddingOf(cell);
  return el(
    "div.line",
    cell.group && el("button", { onclick: chooseGroup }, "Its group", el("kbd", "G")),
    cell.embeddings.length && el("button", { onclick: moreLikeThis }, "More like this", el("kbd", "M")),
    cell.embeddings.length > 1 && menu,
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
    el("code", { title: "Its id" }, id),
    el("span", `x ${Math.round(x)}, y ${Math.round(y)} px`),
  );
}
