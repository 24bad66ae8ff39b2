// What is drawn over the pixels: the areas not screened, and the cells as outlines or, from afar, as density.
import * as L from "leaflet";
import { $, counted, fill, svg } from "review/dom.js";
import { verdict } from "review/labels.js";
import { outlines } from "review/picture.js";
import { areas, density } from "review/places.js";
import { pick, QUERY_KEYS, view } from "viewer/address.js";
import { get } from "viewer/api.js";
import { ledger } from "viewer/ledger.js";
import { map, umPerScreenPx } from "viewer/map.js";

const BIN_SCREEN_PX = 18;
const COARSEST_OUTLINES_UM_PER_SCREEN_PX = 1.5;
const CORNERS = [
  [-1, -1],
  [1, -1],
  [1, 1],
  [-1, 1],
];

const [ground, pointer] = [svg("g"), svg("g")];
const drawing = svg("svg.marks", { preserveAspectRatio: "none" }, ground, pointer);
const layer = L.svgOverlay(drawing, L.latLngBounds([0, 0], [1, 1]), { pane: "marks" });
let slide, current, onPick, field;
let asked = 0;

export function startMarks(picked) {
  onPick = picked;
  map.on("moveend", () => refreshMarks());
  ledger.addEventListener("change", draw);
}

export function markCurrent(cell) {
  current = cell;
  fill(pointer, cell && cell.slide === slide?.name && [group(), halo()]);
}

export async function refreshMarks(opened = slide) {
  if (opened?.name !== slide?.name) {
    field = null;
    layer.remove();
  }
  slide = opened;
  if (!slide || slide.name !== view().slide) return;
  const turn = ++asked;
  const bounds = map.getBounds().pad(0.25);
  const box = [bounds.getWest(), bounds.getSouth(), bounds.getEast(), bounds.getNorth()];
  const answer = await get("marks", {
    ...pick(view(), ["slide", "vocab", ...QUERY_KEYS]),
    ...Object.fromEntries(["x1", "y1", "x2", "y2"].map((edge, index) => [edge, box[index]])),
    bin_px: BIN_SCREEN_PX / 2 ** map.getZoom(),
    outlines: umPerScreenPx() <= COARSEST_OUTLINES_UM_PER_SCREEN_PX,
  }).catch(() => ({ cells: [] })); // the gallery asks the same, and shows the error
  if (turn !== asked) return;
  field = answer;
  drawing.setAttribute("viewBox", [box[0], box[1], box[2] - box[0], box[3] - box[1]].join(" "));
  layer.setBounds(bounds).addTo(map);
  draw();
  markCurrent(current);
}

function draw() {
  if (!field) return;
  const colorOf = (index) => slide.classes.find((entry) => entry.index === index)?.color ?? "#8a93a3";
  fill(ground, areas(slide.areas), field.cells?.map(mark), field.density && density(field.density, colorOf));
  $("layer-note").textContent = field.density?.peak
    ? `Density: ${field.of}. A disc holds up to ${counted(field.density.peak, "cell")}, and is coloured as its first in the gallery.`
    : "";
}

const atCell = ({ x, y }) => `translate(${x} ${y}) scale(${1 / slide.mpp[0]} ${1 / slide.mpp[1]})`;

function mark(cell) {
  const { state, words } = verdict(cell, ledger.labelOf(cell));
  const title = svg("title", [cell.className ?? "Unclassified", cell.score.toFixed(2), words].join("  "));
  const attributes = { transform: atCell(cell), "data-id": cell.id, "data-state": state };
  return svg(cell.isListed ? "g.mark.listed" : "g.mark", attributes, title, outlines(cell));
}

/** Four corners round the current cell, clear of it, and never too small to find. */
function halo() {
  const sideUm = Math.max(
    (current.box[2] - current.box[0]) * slide.mpp[0],
    (current.box[3] - current.box[1]) * slide.mpp[1],
  );
  const half = Math.max(0.5 * sideUm + 7, 11 * umPerScreenPx());
  const corner = ([x, y]) => `M${x * half} ${0.55 * y * half}V${y * half}H${0.55 * x * half}`;
  const corners = { transform: atCell(current), d: CORNERS.map(corner).join("") };
  return [svg("path.halo.edge", corners), svg("path.halo", corners)];
}

function group() {
  if (!current.groupBox) return null;
  const [x1, y1, x2, y2] = current.groupBox;
  return svg("path.halo.group", { d: `M${x1} ${y1}H${x2}V${y2}H${x1}Z` });
}

// Leaflet's own event, since it tells a click from the end of a drag.
map.on("click", ({ originalEvent }) => {
  const id = originalEvent.target.closest(".mark")?.dataset.id;
  if (id) onPick(id);
});
