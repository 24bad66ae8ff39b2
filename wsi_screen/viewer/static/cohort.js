// The cohort: every slide of the folder, the most urgent first.
import { $, badge, counted, el, fill, number } from "review/dom.js";
import { linkTo, view } from "viewer/address.js";
import { alert, reviewProgress } from "viewer/parts.js";

const SHOWN_CLASSES = 8;

export function showCohort({ folder, rankedBy, slides }) {
  const screened = slides.filter(({ error }) => !error);
  const total = (count, words, isGrave) =>
    el(isGrave && count ? "div.grave" : "div", el("b", number(count)), words);
  $("folder").textContent = folder;
  $("ranked-by").textContent = rankedBy === "priority" ? "Priority" : "Top score";
  fill(
    $("totals"),
    total(screened.length, "screened"),
    total(slides.length - screened.length, "not screened", true),
    total(screened.filter(({ alerts }) => alerts.length).length, "with a warning", true),
    total(screened.filter(({ review }) => review.done < review.of).length, "with flagged cells to review"),
  );
  fill(
    $("slides"),
    slides.map((slide) => row(slide, rankedBy)),
  );
}

function row(slide, rankedBy) {
  const { name, error, status } = slide;
  if (error) {
    const title = status === "not scored" ? "Not scored." : "Not screened.";
    return el(
      "tr",
      el("td", el("b", name)),
      el("td", { colspan: 4 }, alert({ title, words: error, isGrave: true })),
    );
  }
  const href = linkTo({ slide: name, vocab: view().vocab });
  return el(
    "tr.opens",
    { onclick: (event) => event.target.closest("a") || (location.hash = href) },
    el(
      "td",
      el("a", { href }, el("b", name)),
      el("p.quiet", `${counted(slide.cellCount, "cell")} · ${slide.vocabulary} · ${slide.model}`),
    ),
    el("td", rank(slide, rankedBy)),
    el("td", flagged(slide.flagged), notScreenedFor(slide.notScreenedFor)),
    el("td", slide.alerts.map(alert), el("p.quiet", slide.coverage)),
    el("td", reviewProgress(slide.review)),
  );
}

/** A model that gives no priority is ranked by its top score, which is only as good as that score's class. */
function rank({ rank: value, hasPriority, top }, rankedBy) {
  const bar = el("div.rank", el("b", value.toFixed(2)), el("progress", { value, "aria-hidden": "true" }));
  if (hasPriority) return bar;
  return [
    bar,
    rankedBy === "priority" && el("p.quiet", "top score"),
    el("p", { title: top.name }, badge(top.trust)),
  ];
}

const notScreenedFor = (names) => names.length && el("p.quiet", `Not screened for: ${names.join("; ")}`);

function flagged(classes) {
  if (!classes.length) return el("span.quiet", "None counted");
  const entry = ({ name, count, trust }) =>
    el(
      "p.line",
      el(trust === "text-only" ? "span.number.quiet" : "b.number", number(count)),
      name,
      badge(trust),
    );
  const more = classes.length - SHOWN_CLASSES;
  return [classes.slice(0, SHOWN_CLASSES).map(entry), more > 0 && el("p.quiet", `and ${more} more`)];
}
