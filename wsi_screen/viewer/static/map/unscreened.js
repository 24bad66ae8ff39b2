// What was screened and what was not, with a way to each area that only a person can look at.
import { $, el, fill, say } from "../dom.js";
import { link } from "../parts.js";
import { flyTo } from "./map.js";

let slide, visited;

export function showCoverage(opened) {
  if (opened.name !== slide?.name) visited = null;
  slide = opened;
  const row = ({ kind, name, size }) =>
    el(
      "tr",
      el(
        "td",
        el("i.swatch", { "--class": `var(--${kind}, var(--line))` }),
        slide.unscreened.some((area) => area.kind === kind) ? link(name, () => nextUnscreened(kind)) : name,
      ),
      el("td.number", size),
    );
  fill($("coverage"), slide.areaTable.map(row));
  $("cellularity").textContent = slide.cellularity;
  $("next-unscreened").hidden = !slide.unscreened.length;
  $("next-unscreened").querySelector("b").textContent = slide.unscreened.length;
}

/** The largest first. With a `kind`, only those that were missed for that cause. */
export function nextUnscreened(kind) {
  const areas = slide.unscreened.filter((area) => !kind || area.kind === kind);
  if (!areas.length) return say("No area of this slide was passed over.");
  const place = (areas.findIndex(({ box }) => `${box}` === visited) + 1) % areas.length;
  const { box, name, size } = areas[place];
  visited = `${box}`;
  flyTo({ box });
  say(`${name}: ${size}. Area ${place + 1} of ${areas.length}.`);
}

$("next-unscreened").onclick = () => nextUnscreened();
