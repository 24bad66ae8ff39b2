// What is drawn over the pixels: the areas not screened, and cells and groups as outlines or, from afar, as discs.
import * as L from "../../leaflet/leaflet-src.esm.js";
import { LIST_KEYS, pick, view } from "../address.js";
import { get } from "../api.js";
import { $, counted, dot, el, fill, svg } from "../dom.js";
import { outlines } from "../gallery/picture.js";
import { nameOf, nounOf, verdict } from "../review/labels.js";
import { ledger } from "../review/ledger.js";
import { map, umPerScreenPx } from "./map.js";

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
/** By its element, the cell that a mark stands for. */
const cells = new WeakMap();
let slide, current, field, hovered;
let asked = 0;

/** `onPick` takes an id, and whether it was picked from too far off to be seen. */
export function startMarks(onPick) {
  map.on("moveend", () => refreshMarks());
  map.on("mousemove", ({ originalEvent, containerPoint }) => hover(markAt(originalEvent), containerPoint));
  map.on("mouseout movestart", () => hover(null));
  // Leaflet's own event, since it tells a click from the end of a drag.
  map.on("click", ({ originalEvent }) => {
    const mark = markAt(originalEvent);
    if (mark) onPick(mark.dataset.id, mark.matches(".disc"));
  });
  ledger.addEventListener("change", draw);
}

export function markCurrent(cell) {
  current = cell;
  fill(pointer, cell && cell.slide === slide?.name && halo());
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
  const binPx = BIN_SCREEN_PX / 2 ** map.getZoom();
  const answer = await get("marks", {
    ...pick(view(), ["slide", "vocab", ...LIST_KEYS]),
    ...Object.fromEntries(["x1", "y1", "x2", "y2"].map((edge, index) => [edge, box[index]])),
    bin_px: binPx,
    outlines: umPerScreenPx() <= COARSEST_OUTLINES_UM_PER_SCREEN_PX,
  });
  if (turn !== asked) return;
  field = { ...answer, binPx };
  drawing.setAttribute("viewBox", [box[0], box[1], box[2] - box[0], box[3] - box[1]].join(" "));
  layer.setBounds(bounds).addTo(map);
  draw();
  markCurrent(current);
}

function draw() {
  if (!field) return;
  const peak = Math.max(0, ...field.discs.map(({ count }) => count));
  // Close up, an area that was not screened is there to be looked at by eye, so it is only outlined.
  drawing.classList.toggle("close-up", umPerScreenPx() <= COARSEST_OUTLINES_UM_PER_SCREEN_PX);
  fill(
    ground,
    slide.areas.map(area),
    field.cells.map(outline),
    field.discs.map((cell) => disc(cell, peak)),
  );
  $("layer-note").textContent = peak ? `Discs: ${field.of}${peak > 1 ? `, up to ${peak} in each` : ""}` : "";
}

const area = ({ kind, path, isExact }) =>
  svg(isExact ? "path.area" : "path.area.partly", {
    d: path,
    "data-kind": kind,
    "--class": `var(--${kind})`,
  });

const atCell = ({ x, y }) => `translate(${x} ${y}) scale(${1 / slide.mpp[0]} ${1 / slide.mpp[1]})`;

/** A person's label outranks the model's class. */
const colorOf = (cell) => ledger.colorOf(ledger.labelOf(cell)) ?? cell.color;

function mark(selector, cell, attributes, ...shapes) {
  const { state } = verdict(cell, ledger.labelOf(cell));
  const about = { "data-id": cell.id, "data-table": cell.table, "data-state": state };
  const made = svg(selector, { ...about, ...attributes }, shapes);
  cells.set(made, cell);
  return made;
}

function outline(cell) {
  const rim = cell.table === "groups" && svg("path.rim", { d: Object.values(cell.outlines).join("") });
  const selector = cell.isListed ? "g.mark.listed" : "g.mark";
  return mark(selector, cell, { transform: atCell(cell) }, outlines(cell, colorOf(cell)), rim);
}

/** It stands on the first cell of its square, with an area that follows their number. */
function disc(cell, peak) {
  const r = field.binPx * Math.max(0.28, 0.55 * Math.sqrt(cell.count / Math.max(peak, 4)));
  return mark(
    "g.mark.disc",
    cell,
    { "--class": colorOf(cell) },
    svg("circle", { cx: cell.x, cy: cell.y, r }),
  );
}

/** Marks overlap. A group's rim wins, and otherwise the smallest shape: a nucleus, then a cell, then a group. */
function markAt({ clientX, clientY }) {
  const size = (shape) => (shape.matches(".rim") ? 0 : shape.getBBox().width * shape.getBBox().height);
  const shapes = document.elementsFromPoint(clientX, clientY).filter((shape) => shape.closest(".mark"));
  return shapes.sort((a, b) => size(a) - size(b))[0]?.closest(".mark");
}

function hover(found, at) {
  hovered?.classList.remove("hovered");
  found?.classList.add("hovered");
  hovered = found;
  $("tip").hidden = !found;
  if (!found) return;
  const cell = cells.get(found);
  const size = nounOf(cell) === "group" && `group of ${cell.groupSize}`;
  const about = [
    cell.className && cell.score.toFixed(2),
    size,
    cell.count > 1 && `and ${counted(cell.count - 1, "other")}`,
  ];
  fill(
    $("tip"),
    dot(colorOf(cell)),
    el("b", verdict(cell, ledger.labelOf(cell)).words || nameOf(cell)),
    el("span.quiet", about.filter(Boolean).join(" · ")),
  );
  $("tip").style.left = `${Math.max(0, Math.min(at.x + 14, map.getSize().x - $("tip").offsetWidth))}px`;
  $("tip").style.top = `${Math.max(0, at.y - 36)}px`;
}

/** Four corners round the current cell, clear of it, and never too small to find. */
function halo() {
  const [x1, y1, x2, y2] = current.box;
  const [wide, high] = [(x2 - x1) * slide.mpp[0], (y2 - y1) * slide.mpp[1]].map((sideUm) =>
    Math.max(0.5 * sideUm + 7, 11 * umPerScreenPx()),
  );
  const arm = 0.45 * Math.min(wide, high);
  const corner = ([x, y]) => `M${x * wide} ${y * (high - arm)}V${y * high}H${x * (wide - arm)}`;
  const corners = {
    transform: atCell({ x: (x1 + x2) / 2, y: (y1 + y2) / 2 }),
    d: CORNERS.map(corner).join(""),
  };
  return [svg("path.halo.edge", corners), svg("path.halo", corners)];
}
