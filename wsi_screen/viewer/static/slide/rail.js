// Beside the slide: how far the review has come, and the classes with their counts.
import { linkTo, listing, view } from "../address.js";
import { $, badge, counted, dot, el, fill, number } from "../dom.js";
import { alert, prediction, status, tally } from "../parts.js";
import { ledger } from "../review/ledger.js";
import { editClass } from "../vocabulary/editor.js";

const FEW_CLASSES = 24;
const SETS = {
  flagged: "Flagged",
  groups: "Groups",
  all: "Every cell",
  unclassified: "Unclassified",
  patches: "Patches",
  offered: "Worth labelling next",
};
let slide;

export function showRail(opened) {
  slide = opened;
  const evidence = entry({ set: "evidence" }, el("span.name", `Evidence for ${slide.prediction?.predicted}`));
  fill(
    $("prediction"),
    slide.prediction && [prediction(slide.prediction), slide.prediction.predicted && evidence],
  );
  const { elsewhere } = ledger.progress;
  const words = `${counted(elsewhere, "decision")} made with another model or vocabulary lie where this one finds nothing. The report lists them.`;
  fill($("alerts"), slide.alerts.map(alert), elsewhere && alert({ words }));
  fill(
    $("case-slides"),
    slide.slides.map(({ name, error }) => el("option", { value: name, disabled: Boolean(error) }, name)),
  ).value = slide.name;
  $("case-slides").hidden = slide.slides.length < 2;
  $("class-filter").hidden = slide.classes.length <= FEW_CLASSES;
  $("add-class").onclick = () => editClass(slide, {});
  showProgress(ledger.progress);
}

function showProgress(progress) {
  const { conclusion, undecided, confirmed, rejected } = progress;
  const counts = { ...slide.sets, flagged: undecided + confirmed + rejected };
  const set = ([key, words]) =>
    key in counts &&
    entry({ set: key }, el("span.name", words), el("span.number", counts[key]?.toLocaleString("en")));
  const count = (state, figure) => entry({ set: "flagged", show: state }, el("b", figure), state);
  fill($("tally"), tally(progress, count));
  fill($("sets"), Object.entries(SETS).map(set));
  fill(
    $("standing"),
    status(progress.status),
    conclusion && el("b.clipped", { title: conclusion.category }, conclusion.category),
  );
  $("conclude").textContent = conclusion ? "Conclusion…" : "Conclude…";
  showClasses();
}

function showClasses() {
  const wanted = $("class-filter").hidden ? "" : $("class-filter").value.trim().toLowerCase();
  const known = new Map(slide.classes.map((cellClass) => [cellClass.name, cellClass]));
  const listed = ledger.choices.filter(({ name }) => name.toLowerCase().includes(wanted));
  fill(
    $("classes"),
    listed.map((counts) => classRow(known.get(counts.name) ?? {}, counts)),
  );
}

function entry(query, ...content) {
  const now = { set: view().class || view().ask || view().like ? null : "flagged", ...view() };
  const isCurrent = Object.entries(query).every(([key, value]) => now[key] === value);
  // Following the link keeps the place on the slide as it is then, not as it was when the link was made.
  const address = () => linkTo({ ...view(), ...listing(query) });
  const onclick = ({ currentTarget }) => (currentTarget.href = address());
  return el("a.entry", { href: address(), "aria-current": isCurrent && "true", onclick }, content);
}

function classRow(cellClass, { name, color, count, groups, confirmed }) {
  const { trust, meaning = "A label of your own." } = cellClass;
  const isEmpty = !count && !groups;
  const isUnscreened = cellClass.count === null && isEmpty;
  const row = entry(
    { class: name },
    dot(color),
    el("span.name", { title: `${name}. ${meaning}` }, name, groups && el("small", counted(groups, "group"))),
    confirmed
      ? el("span.confirmed", { title: "Confirmed" }, `✓ ${number(confirmed)}`)
      : !isUnscreened && badge(trust),
    isUnscreened ? el("span.number.words", "not screened for") : el("span.number", number(count)),
  );
  row.classList.toggle("doubtful", isEmpty || (trust === "text-only" && !confirmed));
  const edit = el(
    "button.edit",
    { "aria-label": `Edit ${name}`, title: "Edit its prompts", onclick: () => editClass(slide, cellClass) },
    "✎",
  );
  return el("div.class", row, cellClass.isEditable && edit);
}

$("class-filter").oninput = showClasses;
