// Small pieces that several screens show.
import { $, el, fill, number } from "./dom.js";

export const alert = ({ title, words, isGrave }) =>
  el(isGrave ? "p.alert" : "p.alert.caution", title && el("b", `${title} `), words);

export const option = (value, words) => el("option", { value }, words);

export const link = (words, onclick) => el("button.plain", { type: "button", onclick }, words);

export const status = (words) => el("span.status", { "data-status": words }, words);

/** From the journal's "2025-01-31 14:05:09", in UTC, to the reader's own time. */
export const when = (utc) =>
  new Date(`${utc.replace(" ", "T")}Z`).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

export const STATES = ["undecided", "confirmed", "rejected"];

/** How far a review has come. `entry` draws one of its three counts. */
export function tally(counts, entry = (state, count) => el("span", el("b", count), ` ${state}`)) {
  const share = (state) => el("i", { "data-state": state, "--share": counts[state] });
  return el(
    "div.tally",
    el("div.bar", { "aria-hidden": "true" }, ["confirmed", "rejected", "undecided"].map(share)),
    el(
      "div.counts",
      STATES.map((state) => entry(state, number(counts[state]))),
    ),
  );
}

export function table(headings, rows) {
  const row = (tag, values) =>
    el(
      "tr",
      values.map((value) => el(tag, value)),
    );
  return el(
    "table.figures",
    el("thead", row("th", headings)),
    el(
      "tbody",
      rows.map((values) => row("td", values)),
    ),
  );
}

/** A study's head on one case. Its cautions go wherever its guess does. */
export function prediction({ head, predicted, probabilities, cautions }) {
  const guess = predicted ? [el("b", predicted), ` ${probabilities[predicted].toFixed(2)}`] : "no prediction";
  return el(
    "div.prediction",
    el("p", el("span.quiet", `${head}: `), guess),
    cautions.map((words) => alert({ words })),
  );
}

/** A dialog with something to read. */
export function showSheet(title, ...content) {
  $("sheet-title").textContent = title;
  fill($("sheet").lastElementChild, content);
  if (!$("sheet").open) $("sheet").showModal();
}
