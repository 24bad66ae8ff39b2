// Links back to the cohort, and to the slides before and after. The cohort page passes them in the address,
// because the ranking changes after a report is written, and a report that is shared must name no other slide.
import { $, el, fill } from "review/dom.js";

export function linkToNeighbours() {
  const { cohort, previous, next, place } = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  if (!cohort) return;
  const page = `../${encodeURIComponent(cohort)}.cohort.html`;
  const link = (rel, slide, words) =>
    slide && el("a.button", { rel, title: slide, href: `${page}#${new URLSearchParams({ slide })}` }, words);
  fill(
    $("neighbours"),
    el("a.button", { href: page }, "Cohort"),
    link("prev", previous, "‹ Previous slide"),
    link("next", next, "Next slide ›"),
    el("span.quiet", place),
  );
}
