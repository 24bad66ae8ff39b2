// The gallery's panel: a page of the cells that the address asks for, and the controls that change the question.
import { $, badge, dot, el, fill, number } from "review/dom.js";
import { Gallery } from "review/gallery.js";
import { picture } from "review/picture.js";
import { go, listing, pick, QUERY_KEYS, view } from "viewer/address.js";
import { get, getSlowly } from "viewer/api.js";
import { editClass } from "viewer/editor.js";
import { ledger } from "viewer/ledger.js";
import { alert, option } from "viewer/parts.js";

export const gallery = new Gallery(ledger.labelOf);
let page = { cells: [], first: 0, total: 0 };

export function fetchPage(now, signal) {
  const query = pick(now, ["slide", "vocab", ...QUERY_KEYS]);
  const asking =
    now.scope === "all"
      ? getSlowly("search", query, "Searching", signal)
      : get("gallery", query, now.ask && "Asking");
  return asking.catch((error) => ({
    title: "No answer",
    error: error.message,
    cells: [],
    first: 0,
    total: 0,
  }));
}

export function showPage(answer, slide) {
  page = answer;
  const now = view();
  const last = page.first + page.cells.length;
  gallery.clear();
  fill($("cards"), page.error ? alert({ words: page.error, isGrave: true }) : cards(now));
  $("cards").scrollTop = 0;
  fill($("example"), page.example && picture(page.example, page.example.thumbnailUm));
  $("gallery-title").textContent = page.title;
  fill($("gallery-trust"), badge(page.trust));
  fill($("gallery-note"), page.note && el("span.quiet", page.note), page.alerts?.map(alert));
  fill($("gallery-actions"), actions(now, slide));
  $("range").textContent = page.total
    ? `${number(page.first + 1)}–${number(last)} of ${number(page.total)}`
    : "";
  $("previous-page").disabled = !page.first;
  $("next-page").disabled = last >= page.total;
  $("tick-page").hidden = !page.cells.length;
  showControls(now, slide.columns);
}

const classOf = (cell) => cell.className ?? "Unclassified";

/** Where a list mixes classes, a heading or each card's note says which a cell is of. */
function cards(now) {
  if (!page.cells.length) return el("p.empty", "No cell is in this list.");
  const note = (cell) => (now.scope === "all" ? cell.slide : !now.class && !page.isByClass && classOf(cell));
  const heading = (cell) => el("p.line", dot(cell.color), el("b", classOf(cell)), badge(cell.trust));
  const opensClass = (place) =>
    page.isByClass && page.cells[place - 1]?.className !== page.cells[place].className;
  return gallery
    .add(page.cells, { caption: (cell) => cell.caption, note })
    .map((card, place) => [opensClass(place) && heading(page.cells[place]), card]);
}

function actions(now, slide) {
  const link = (words, onclick) => el("button.plain", { onclick }, words);
  const cellClass = slide.classes.find(({ name }) => name === now.class);
  const isNear = now.set === "near";
  return [
    page.asClass && link("Keep as a class", () => editClass(slide, page.asClass)),
    cellClass?.isEditable && link("Edit", () => editClass(slide, cellClass)),
    cellClass &&
      link(isNear ? "Counted cells" : "Near misses", () =>
        go(listing({ class: now.class, set: isNear ? null : "near" })),
      ),
  ];
}

function showControls(now, columns) {
  const options = () => Object.entries(columns).map(([key, name]) => option(key, name));
  fill($("sort"), option("", "Best first"), options()).value = now.sort ?? "";
  $("order").textContent = now.order ? "↑" : "↓";
  $("show").value = now.show ?? "";
  for (const id of ["sort", "order", "show"]) $(id).disabled = now.scope === "all";
  fill($("filter").elements.column, options());
  const criteria = now.where?.split(",") ?? [];
  const chip = (criterion) => {
    const onclick = () => requery({ where: criteria.filter((other) => other !== criterion).join(",") });
    const words = criterion
      .replace(/^\w+/, (key) => `${columns[key] ?? key} `)
      .replace(">=", "≥ ")
      .replace("<=", "≤ ");
    return el("button.chip", { onclick, title: "Remove this filter" }, words, " ✕");
  };
  fill($("chips"), criteria.map(chip));
}

const requery = (changes) => go({ ...changes, from: null, cell: null });

function turnPage(by) {
  if ($(by > 0 ? "next-page" : "previous-page").disabled) return;
  // Cells that no longer pass the filter have left the list, and the next page must not skip as many others.
  const stays = (cell) => !view().show || (view().show === "decided") === Boolean(ledger.labelOf(cell));
  const first = by > 0 ? page.first + page.cells.filter(stays).length : Math.max(0, page.first - page.size);
  gallery.clear();
  // "first" and "last" stand for whichever cell is there, and change the address even if `from` stays.
  go({ from: first, cell: by > 0 ? "first" : "last" });
}

gallery.addEventListener("edge", ({ detail }) => turnPage(detail));
$("previous-page").onclick = () => turnPage(-1);
$("next-page").onclick = () => turnPage(1);
$("tick-page").onclick = () => gallery.tick(gallery.ticked.size === page.cells.length ? [] : page.cells);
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
  $("filter-button").click();
  requery({ where: [view().where, column + operator + value].filter(Boolean).join(",") });
};
