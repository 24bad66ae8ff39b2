// Beside the slide: its classes with their counts, what was screened, and the review's progress.
import { $, badge, dot, el, fill, number } from "review/dom.js";
import { linkTo, listing, pick, view } from "viewer/address.js";
import { url } from "viewer/api.js";
import { editClass } from "viewer/editor.js";
import { alert, reviewProgress } from "viewer/parts.js";

export function showRail(slide) {
  const now = view();
  const isAsking = now.ask || now.like;
  const set = (key, words, count) =>
    entry(
      { set: key },
      !isAsking && !now.class && (now.set ?? "flagged") === key,
      el("span.name", words),
      count,
    );
  fill(
    $("sets"),
    set("flagged", "Flagged", number(slide.flagged)),
    set("all", "Every cell", number(slide.cellCount)),
    set("unclassified", "Unclassified", number(slide.unclassified)),
    set("offered", "Worth labelling next"),
  );
  fill(
    $("classes"),
    slide.classes.map((cellClass) => classRow(cellClass, slide, !isAsking && now.class === cellClass.name)),
  );
  fill($("coverage"), slide.areaTable.map(areaRow));
  fill($("alerts"), slide.alerts.map(alert));
  $("cellularity").textContent = slide.cellularity;
  $("add-class").onclick = () => editClass(slide, {});
  $("export").href = url("decisions.geojson", pick(now, ["slide", "vocab"]));
  $("report").href = url("report.html", pick(now, ["slide", "vocab"]));
}

export function showProgress({ review, decisionCount }) {
  fill($("reviewed"), reviewProgress(review));
  $("export").hidden = !decisionCount;
}

function entry(query, isCurrent, name, count) {
  // Following the link keeps the place on the slide as it is then, not as it was when the link was made.
  const refresh = ({ currentTarget }) => (currentTarget.href = linkTo({ ...view(), ...listing(query) }));
  const attributes = {
    href: linkTo({ ...view(), ...listing(query) }),
    "aria-current": isCurrent && "true",
    onclick: refresh,
  };
  return el("a.entry", attributes, name, el("span.number", count));
}

function classRow(cellClass, slide, isCurrent) {
  const { name, color, trust, count, meaning } = cellClass;
  const words = [
    dot(color),
    el("span.name", { title: `${name}. ${meaning}` }, name),
    count !== null && badge(trust),
  ];
  const row = entry({ class: name }, isCurrent, words, count === null ? "not screened for" : number(count));
  row.lastChild.classList.toggle("words", count === null);
  row.classList.toggle("doubtful", !count || trust === "text-only");
  const edit = el(
    "button.edit",
    { "aria-label": `Edit ${name}`, title: "Edit its prompts", onclick: () => editClass(slide, cellClass) },
    "✎",
  );
  return el("div.class", row, cellClass.isEditable && edit);
}

function areaRow({ kind, name, size }) {
  return el(
    "tr",
    el("td", el("i.swatch", { "--class": `var(--${kind}, var(--line))` }), name),
    el("td.number", size),
  );
}
