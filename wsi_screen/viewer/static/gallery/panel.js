// The gallery's panel: a page of what the address asks for, and the controls that change the question.
import { go, LIST_KEYS, listing, pick, view } from "../address.js";
import { get, getSlowly } from "../api.js";
import { $, badge, dot, el, fill, number } from "../dom.js";
import { alert, link, option } from "../parts.js";
import { editClass } from "../vocabulary/editor.js";
import { gallery } from "./cards.js";
import { picture } from "./picture.js";

const EMPTY = { cells: [], first: 0, total: 0, previous: null, next: null, columns: {} };
let page = EMPTY;

export function fetchPage(now, signal) {
  const query = pick(now, ["slide", "vocab", "from", "cell", ...LIST_KEYS]);
  const asking =
    now.scope === "all"
      ? getSlowly("search", query, "Searching", signal)
      : get("gallery", query, now.ask && "Asking");
  return asking.catch((error) => ({ ...EMPTY, title: "No answer", error: error.message }));
}

export function showPage(answer, slide) {
  page = answer;
  const now = view();
  fill($("cards"), cards()).scrollTop = 0;
  fill($("example"), page.example && picture(page.example));
  $("gallery-title").textContent = page.title;
  fill($("gallery-trust"), badge(page.trust));
  fill(
    $("gallery-note"),
    page.readings?.length && el("p.readings", page.readings.map(reading)),
    page.note && el("span.quiet", page.note),
    page.alerts?.map(alert),
  );
  fill($("gallery-actions"), actions(now, slide));
  $("range").textContent = page.cells.length ? range(page) : "";
  $("previous-page").disabled = page.previous === null;
  $("next-page").disabled = page.next === null;
  $("tick-page").hidden = !page.cells.length;
  showControls(now);
}

/** A ranking of all slides has no total. */
const range = ({ first, cells, total }) =>
  total === null
    ? `The best ${cells.length}`
    : `${number(first + 1)}–${number(first + cells.length)} of ${number(total)}`;

/** What one phrase of the question was taken to mean. */
function reading({ phrase, meaning, cause }) {
  if (!meaning) return el("span.unread", el("b", phrase), ` was left out: ${cause}`);
  const isAsTyped = !phrase || phrase.toLowerCase() === meaning.toLowerCase();
  return el("span", { title: meaning }, isAsTyped ? el("b", meaning) : [el("b", phrase), ` → ${meaning}`]);
}

function cards() {
  const made = gallery.show(page.cells);
  if (page.error) return alert({ words: page.error, isGrave: true });
  if (!made.length) return el("p.empty", "Nothing is in this list.");
  const heading = ({ name, color, trust }) => el("p.line", dot(color), el("b", name), badge(trust));
  return page.cells.map(({ under }, place) => [
    under && under.name !== page.cells[place - 1]?.under.name && heading(under),
    made[place],
  ]);
}

function actions(now, slide) {
  const cellClass = slide.classes.find(({ name }) => name === now.class);
  const isNear = now.set === "near";
  const keep = async () => editClass(slide, await get("as-class", pick(view(), ["slide", "vocab", "ask"])));
  const inScope = (scope) => () => go(listing({ ...pick(view(), ["ask", "like", "embedding"]), scope }));
  return [
    now.ask && !page.error && link("Keep as a class", keep),
    (now.ask || now.like) &&
      (now.scope ? link("Only here", inScope(null)) : link("On all slides", inScope("all"))),
    cellClass?.isEditable && link("Edit", () => editClass(slide, cellClass)),
    cellClass &&
      link(isNear ? "Counted cells" : "Near misses", () =>
        go(listing({ class: now.class, set: isNear ? null : "near" })),
      ),
  ];
}

function showControls(now) {
  const options = () => Object.entries(page.columns).map(([key, name]) => option(key, name));
  fill($("sort"), option("", "Best first"), options()).value = now.sort ?? "";
  $("order").textContent = now.order ? "↑" : "↓";
  $("show").value = now.show ?? "";
  for (const id of ["sort", "order", "show"]) $(id).disabled = Boolean(now.scope);
  fill($("filter").elements.column, options());
  const criteria = now.where?.split(";") ?? [];
  const chip = (criterion) => {
    const onclick = () => requery({ where: criteria.filter((other) => other !== criterion).join(";") });
    const words = criterion
      .replace(/^\w+/, (key) => `${page.columns[key] ?? key} `)
      .replace(">=", "≥ ")
      .replace("<=", "≤ ");
    return el("button.chip", { onclick, title: "Remove this filter" }, words, " ✕");
  };
  fill($("chips"), criteria.map(chip));
}

function showTicked() {
  const { length } = gallery.ticked;
  const away = gallery.ticked.filter((cell) => !gallery.has(cell)).length;
  $("ticked").textContent = length ? `${length} ticked${away ? `, ${away} not on this page` : ""}` : "";
}

const requery = (changes) => go({ ...changes, from: null, cell: null });

function turnPage(by) {
  const from = by > 0 ? page.next : page.previous;
  if (from === null) return;
  gallery.show([]);
  // "first" and "last" stand for whichever cell is there.
  go({ from: `${from}`, cell: by > 0 ? "first" : "last" });
}

gallery.addEventListener("edge", ({ detail }) => turnPage(detail));
gallery.addEventListener("ticked", showTicked);
$("previous-page").onclick = () => turnPage(-1);
$("next-page").onclick = () => turnPage(1);
$("tick-page").onclick = () => {
  const elsewhere = gallery.ticked.filter((cell) => !gallery.has(cell));
  gallery.tick(page.cells.every(gallery.isTicked) ? elsewhere : [...elsewhere, ...page.cells]);
};
$("sort").onchange = () => requery({ sort: $("sort").value });
$("order").onclick = () => requery({ order: view().order ? null : "reversed" });
$("show").onchange = () => requery({ show: $("show").value });
$("zoom").oninput = () => {
  $("cards").style.setProperty("--card", `${$("zoom").value}px`);
  gallery.reveal();
};
$("filter-button").onclick = () => {
  $("filter").hidden = !$("filter").hidden;
  $("filter-button").ariaExpanded = !$("filter").hidden;
};
$("filter").onsubmit = (event) => {
  event.preventDefault();
  const { column, operator, number: value } = Object.fromEntries(new FormData($("filter")));
  document.activeElement.blur();
  $("filter-button").click();
  requery({ where: [view().where, column + operator + value].filter(Boolean).join(";") });
};
