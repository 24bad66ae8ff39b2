// The slide's screen. `showSlide` brings the map, rail, gallery and inspector into line with the address.
import { go, here, linkTo, LIST_KEYS, note, pick, refresh, view } from "../address.js";
import { get } from "../api.js";
import { $, say } from "../dom.js";
import { gallery, keyOf } from "../gallery/cards.js";
import { fetchPage, showPage } from "../gallery/panel.js";
import { bindKeys } from "../keys.js";
import { bringIntoView, fit, flyTo, map, openSlide, place, stepPlane } from "../map/map.js";
import { markCurrent, refreshMarks, startMarks } from "../map/marks.js";
import { nextUnscreened, showCoverage } from "../map/unscreened.js";
import "../review/deciding.js";
import { ledger } from "../review/ledger.js";
import { closeEditor } from "../vocabulary/editor.js";
import { chooseGroup, inspect, moreLikeThis } from "./inspector.js";
import { showRail } from "./rail.js";

let slide, explained;
/** The parts of the address that the slide and the gallery on screen were fetched for. */
let shown = {};

export function forgetShown() {
  shown = { ...shown, slide: null, page: null };
}

export function leaveSlide() {
  [slide, shown] = [null, {}];
  gallery.show([]);
  closeEditor();
}

/** The slides of one case share their gallery, and so do all slides when all were asked. */
function wantedBy(now) {
  const isSameCase = slide?.slides.some(({ name }) => name === now.slide);
  const of = now.scope ? null : isSameCase ? shown.of : now.slide;
  const list = linkTo({ of, ...pick(now, ["vocab", ...LIST_KEYS]) });
  return { of, list, page: `${list} ${now.from}`, slide: linkTo(pick(now, ["slide", "vocab"])) };
}

export async function showSlide(now, signal) {
  const wanted = wantedBy(now);
  const named = { slide: now.slide, id: now.cell };
  const isStill = wanted.page === shown.page && (!now.cell || gallery.has(named));
  if (!isStill) gallery.show([]); // so that no key can decide a cell of the list that is leaving
  if (wanted.list !== shown.list) gallery.tick([]);
  if (keyOf(gallery.current) !== keyOf(named)) gallery.current = null;
  $("slide").ariaBusy = now.slide !== slide?.name;
  const [opened, page] = await Promise.all([
    wanted.slide === shown.slide ? slide : get("slide", pick(now, ["slide", "vocab"]), "Scoring the slide"),
    isStill ? null : fetchPage(now, signal),
  ]);
  signal.throwIfAborted();
  await ledger.load([...(page?.cells ?? gallery.cells), ...gallery.ticked].map((cell) => cell.slide));
  signal.throwIfAborted();

  const isAnotherSlide = opened.name !== slide?.name || opened.hasPixels !== slide.hasPixels;
  if (opened.case !== slide?.case || opened.origin !== slide.origin) closeEditor();
  const isOpening = !slide;
  [slide, shown] = [opened, wanted];
  $("slide").hidden = $("slide").ariaBusy = false;
  showRail(slide);
  showCoverage(slide);
  if (page) showPage(page, slide);
  if (isAnotherSlide) openSlide(slide);
  place(now.at, now.plane);
  refreshMarks(slide);
  await restoreCurrent(now, page, isOpening, signal);
  return slide;
}

async function restoreCurrent({ cell: id, at }, page, isOpening, signal) {
  const atEnd = { first: gallery.cells[0], last: gallery.cells.at(-1) };
  if (id in atEnd) return gallery.choose(atEnd[id] ?? null);
  if (id) {
    const named = await cellById(id).catch((error) => say(error.message, { isError: true }));
    signal.throwIfAborted();
    gallery.choose(named ?? null, { quietly: Boolean(at) });
    return gallery.reveal();
  }
  // A new list starts where it needs to, on whichever slide. A slide that was itself chosen stays on screen.
  const start = page?.cells[page.start] ?? gallery.cells.find((cell) => cell.slide === slide.name);
  gallery.choose(start ?? null, { quietly: true });
  gallery.reveal();
  if (start?.slide === slide.name && !(isOpening && at)) bringIntoView(start);
}

async function cellById(id) {
  return (
    gallery.cells.find((cell) => cell.id === id && cell.slide === slide.name) ??
    get("cell", { ...here(), id })
  );
}

async function onCurrent({ detail: { quietly } }) {
  const cell = gallery.current;
  if (cell && [slide.name, view().slide].some((name) => name !== cell.slide)) {
    // The map follows the gallery to another slide, which is no step for Back to return from.
    note({ slide: cell.slide, cell: cell.id, at: null, plane: null });
    return dispatchEvent(new Event("hashchange"));
  }
  note({ cell: cell?.id });
  markCurrent(cell);
  if (cell && !quietly) flyTo(cell);
  const query = cell && { ...here(), id: cell.id, class: cell.isNearMiss ? cell.className : null };
  const answer = cell && (cell.reason ? cell : await get("cell", query));
  if (keyOf(cell) !== keyOf(gallery.current)) return;
  explained = answer;
  markCurrent(answer);
  inspect(explained, slide);
}

const isStale = ({ version, hasPixels }) =>
  ledger.progress.version !== version || ledger.progress.hasPixels !== hasPixels;

const onSlide = (action) => () => shown.slide && action();
const toggleOutlines = () => document.body.classList.toggle("no-outlines");

gallery.addEventListener("current", onCurrent);
ledger.addEventListener("change", () => {
  if (shown.slide !== linkTo(here())) return;
  // Another tab may have changed the vocabulary, and the slide's file may be back.
  if (isStale(slide)) return refresh();
  gallery.repaint();
  inspect(explained, slide);
  showRail(slide);
});
startMarks(async (id, isFromAfar) => {
  gallery.tick([]);
  gallery.choose(await cellById(id), { quietly: !isFromAfar });
  gallery.reveal();
});
$("outlines").onclick = toggleOutlines;
$("case-slides").onchange = () => go({ slide: $("case-slides").value, cell: null, at: null, plane: null });
bindKeys({
  m: onSlide(moreLikeThis),
  g: onSlide(chooseGroup),
  n: onSlide(() => nextUnscreened()),
  o: onSlide(toggleOutlines),
  f: onSlide(fit),
  ",": onSlide(() => stepPlane(-1)),
  ".": onSlide(() => stepPlane(1)),
  "+": onSlide(() => map.zoomIn()),
  "-": onSlide(() => map.zoomOut()),
});
