// The cohort as a worklist: every case of the folder, the most urgent first, with how far its review has come.
import { linkTo, pick, view } from "./address.js";
import { getSlowly } from "./api.js";
import { $, badge, counted, el, fill, number, say } from "./dom.js";
import { alert, prediction, STATES, status, tally, when } from "./parts.js";

const SHOWN_CLASSES = 6;
const FILTERS = {
  "in all": () => true,
  "not started": (row) => row.opens && row.review.status === "not started",
  "in progress": (row) => row.opens && row.review.status === "in progress",
  concluded: (row) => row.opens && row.review.status === "concluded",
  "with a warning": (row) => row.opens && row.alerts.length,
  "not screened": (row) => !row.opens,
};

/** The cases that can be opened, in the worklist's order. */
export let order = [];

function setOrder({ cases }) {
  order = cases.filter(({ opens }) => opens);
}

export const loadOrder = async () =>
  setOrder(await getSlowly("cohort", { ...pick(view(), ["vocab"]), tallies: false }, "Listing the slides"));

export const linkToCase = ({ opens }) => linkTo({ slide: opens, vocab: view().vocab });

/** The most urgent case that has no conclusion, after the one on screen. */
export async function openNextCase() {
  await loadOrder();
  const place = order.findIndex(({ slides }) => slides.includes(view().slide));
  const others = [...order.slice(place + 1), ...order.slice(0, Math.max(place, 0))];
  const next = others.find(({ review }) => review.status !== "concluded");
  if (!next) say("No other case is waiting for a conclusion.");
  location.hash = next ? linkToCase(next) : linkTo(pick(view(), ["vocab"]));
}

export function showWorklist(cohort, chosen = "in all") {
  const { folder, rankedBy, cases } = cohort;
  const total = ([words, test]) => {
    const count = cases.filter(test).length;
    const isGrave = count && ["with a warning", "not screened"].includes(words);
    const attributes = { "aria-pressed": `${words === chosen}`, onclick: () => showWorklist(cohort, words) };
    return el(isGrave ? "button.grave" : "button", attributes, el("b", number(count)), words);
  };
  setOrder(cohort);
  $("folder").textContent = folder;
  $("ranked-by").textContent = rankedBy === "priority" ? "Priority" : "Top score";
  $("start").disabled = order.every(({ review }) => review.status === "concluded");
  fill($("totals"), Object.entries(FILTERS).map(total));
  fill(
    $("slides"),
    cases.filter(FILTERS[chosen]).map((one) => row(one, rankedBy)),
  );
}

function row(one, rankedBy) {
  const { name, slides } = one;
  if (!one.opens) return el("tr", el("td", el("b", name)), el("td", { colspan: 4 }, one.alerts.map(alert)));
  const href = linkToCase(one);
  const about = [slides.length > 1 && counted(slides.length, "slide"), counted(one.cellCount, "cell")];
  return el(
    "tr.opens",
    { onclick: (event) => event.target.closest("a") || (location.hash = href) },
    el(
      "td",
      el("a", { href }, el("b", name)),
      el("p.quiet", [...about, one.vocabulary, one.model].filter(Boolean).join(" · ")),
    ),
    el("td", rank(one, rankedBy)),
    el("td", flagged(one), one.prediction && prediction(one.prediction)),
    el("td", one.alerts.map(alert), el("p.quiet", one.coverage)),
    el("td.reviewed", review(one.review)),
  );
}

/** A model that gives no priority is ranked by its top score, which is only as good as that score's class. */
function rank({ priority, top }, rankedBy) {
  const value = priority ?? top?.score;
  if (value == null) return el("span.quiet", "None");
  const bar = el("div.rank", el("b", value.toFixed(2)), el("progress", { value, "aria-hidden": "true" }));
  if (priority !== null) return bar;
  return [
    bar,
    rankedBy === "priority" && el("p.quiet", "top score"),
    el("p", { title: top.name }, badge(top.trust)),
  ];
}

function flagged({ flagged: classes, notScreenedFor }) {
  const entry = ({ name, count, groups, confirmed, trust }) =>
    el(
      "p.line",
      el(trust === "text-only" ? "span.number.quiet" : "b.number", number(count)),
      el("span", name, groups && el("span.quiet", `, and ${counted(groups, "group")}`)),
      !confirmed && badge(trust),
      confirmed && el("span.confirmed", `✓ ${number(confirmed)}`),
    );
  const more = classes.length - SHOWN_CLASSES;
  return [
    classes.length ? classes.slice(0, SHOWN_CLASSES).map(entry) : el("p.quiet", "None counted"),
    more > 0 && el("p.quiet", `and ${more} more`),
    notScreenedFor.length &&
      el(
        "p.quiet.clipped",
        { title: notScreenedFor.join("; ") },
        `Not screened for: ${notScreenedFor.join("; ")}`,
      ),
  ];
}

function review(counts) {
  const { conclusion } = counts;
  return [
    status(counts.status),
    conclusion && el("p", el("b", conclusion.category)),
    conclusion && el("p.quiet", `${conclusion.reviewer}, ${when(conclusion.at)}`),
    conclusion?.isOutdated && alert({ words: "Decisions have changed since." }),
    STATES.some((state) => counts[state]) && tally(counts),
  ];
}

$("start").onclick = openNextCase;
