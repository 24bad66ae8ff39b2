// Small pieces that several screens show.
import { el, number } from "review/dom.js";

export const alert = ({ title, words, isGrave }) =>
  el(isGrave ? "p.alert" : "p.alert.caution", title && el("b", `${title} `), words);

export const option = (value, words) => el("option", { value }, words);

export function reviewProgress({ done, of }) {
  if (!of) return el("span.quiet", "No flagged cell to review");
  return el(
    "div.review",
    el("progress", { value: done, max: of }),
    `${number(done)} of ${number(of)} flagged cells decided`,
  );
}
