// The slide's screen. `showSlide` brings the map, rail, gallery and inspector into line with the address.
import { startDeciding } from "review/deciding.js";
import { $, el } from "review/dom.js";
import { inspect } from "review/inspector.js";
import { bindKeys } from "review/keys.js";
import { go, linkTo, listing, note, pick, QUERY_KEYS, view } from "viewer/address.js";
import { get } from "viewer/api.js";
import { fetchPage, gallery, showPage } from "viewer/browser.js";
import { ledger } from "viewer/ledger.js";
import { fit, flyTo, map, openSlide, place, stepPlane } from "viewer/map.js";
import { markCurrent, refreshMarks, startMarks } from "viewer/marks.js";
import { showProgress, showRail } from "viewer/rail.js";

let slide, explained;
/** The parts of the address that the slide and the gallery on screen were fetched for. */
let shown = {};

export function leaveSlide() {
  shown = {};
  gallery.clear();
  $("editor").close();
}

export async function showSlide(now, signal) {
  const wanted = {
    slide: linkTo(pick(now, ["slide", "vocab"])),
    page: linkTo(pick(now, [now.scope === "all" ? "" : "slide", "vocab", ...QUERY_KEYS])),
  };
  const isStill =
    wanted.page === shown.page && (now.scope === "all" || gallery.cells.some(({ id }) => id === now.cell));
  if (!isStill) gallery.clear(); // so that no key can decide a cell of the list that is leaving
  $("slide").ariaBusy = now.slide !== slide?.name;
  const [opened, page] = await Promise.all([
    wanted.slide === shown.slide ? slide : get("slide", pick(now, ["slide", "vocab"]), "Scoring the slide"),
    isStill ? null : fetchPage(now, signal),
  ]);
  await ledger.load([now.slide, ...(page?.cells ?? gallery.cells).map((cell) => cell.slide)]);
  signal.throwIfAborted();

  const isAnotherSlide = !shown.slide || opened.name !== slide.name;
  [slide, shown] = [opened, wanted];
  $("slide").hidden = $("slide").ariaBusy = false;
  showRail(slide);
  if (page) showPage(page, slide);
  if (isAnotherSlide) {
    $("editor").close();
    openSlide(slide);
  }
  place(now.at, now.plane);
  refreshMarks(slide);
  await Promise.all([restoreCurrent(now), refreshProgress()]);
  return slide;
}

async function restoreCurrent({ cell: id, at }) {
  const cells = gallery.cells;
  const atEnd = { first: cells[0], last: cells.at(-1) }[id];
  const named = atEnd ?? (id && (await cellById(id).catch(() => null)));
  if (named && (atEnd || !at)) return gallery.choose(named);
  gallery.choose(named || (cells.find((cell) => cell.slide === slide.name) ?? null), { quietly: true });
  if (!$("editor").open) gallery.reveal();
}

async function cellById(id) {
  return (
    gallery.cells.find((cell) => cell.id === id) ?? get("cell", { ...pick(view(), ["slide", "vocab"]), id })
  );
}

async function onCurrent({ detail: { quietly } }) {
  const cell = gallery.current;
  if (cell && cell.slide !== slide.name)
    return go({ slide: cell.slide, cell: cell.id, at: null, plane: null });
  note({ cell: cell?.id });
  markCurrent(cell);
  if (cell && !quietly) flyTo(cell);
  const query = cell && {
    ...pick(view(), ["slide", "vocab"]),
    id: cell.id,
    class: cell.isNearMiss ? cell.className : null,
  };
  const answer = cell && (cell.reason ? cell : await get("cell", query));
  if (cell !== gallery.current) return;
  explained = answer;
  if (answer?.groupBox) markCurrent(answer);
  showFacts();
}

function showFacts() {
  const like = (scope, words) => el("button", { onclick: () => moreLikeThis(scope) }, words);
  const extras = el("div.line", like(null, ["More like this", el("kbd", "M")]), like("all", "On all slides"));
  inspect($("facts"), explained, {
    label: explained && ledger.labelOf(explained),
    normal: slide.normal,
    extras,
  });
}

const moreLikeThis = (scope) => gallery.current && go(listing({ like: gallery.current.id, scope }));

async function refreshProgress() {
  showProgress(await get("progress", pick(view(), ["slide", "vocab"])));
}

const onSlide = (action) => () => shown.slide && action();

gallery.addEventListener("current", onCurrent);
ledger.addEventListener("change", () => {
  if (shown.slide !== linkTo(pick(view(), ["slide", "vocab"]))) return;
  gallery.repaint();
  showFacts();
  refreshProgress();
});
startDeciding(gallery, ledger, () => slide?.classes ?? []);
startMarks(async (id) => {
  gallery.tick([]);
  gallery.choose(await cellById(id), { quietly: true });
  gallery.reveal();
});
$("outlines").onclick = () => document.body.classList.toggle("no-outlines");
bindKeys({
  m: onSlide(() => moreLikeThis(null)),
  f: onSlide(fit),
  ",": onSlide(() => stepPlane(-1)),
  ".": onSlide(() => stepPlane(1)),
  "+": onSlide(() => map.zoomIn()),
  "-": onSlide(() => map.zoomOut()),
});
