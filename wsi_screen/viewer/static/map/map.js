// The slide under the mouse: its pixels, scale bar, focal planes and overview.
import * as L from "../../leaflet/leaflet-src.esm.js";
import { note } from "../address.js";
import { url } from "../api.js";
import { $, el, fill } from "../dom.js";

const CELL_UM_PER_SCREEN_PX = 0.25;
const FINEST_UM_PER_SCREEN_PX = 0.06;

// A "latitude" is y and a "longitude" x, in slide pixels. At zoom 0 a slide pixel is a screen pixel.
const crs = L.extend({}, L.CRS.Simple, { transformation: new L.Transformation(1, 0, 1, 0) });
export const map = L.map("map", {
  crs,
  attributionControl: false,
  zoomSnap: 0.25,
  boxZoom: false,
  fadeAnimation: false,
});
map.createPane("marks");

const pixels = L.layerGroup().addTo(map);
let slide, plane;

const zoomFor = (umPerScreenPx) => Math.log2(slide.mpp[0] / umPerScreenPx);
const whole = () => L.latLngBounds([0, 0], [slide.size[1], slide.size[0]]);
export const umPerScreenPx = () => slide.mpp[0] / 2 ** map.getZoom();

export function openSlide(opened) {
  slide = opened;
  pixels.clearLayers();
  plane = null;
  map.invalidateSize();
  map.options.minZoom = Math.min(-1, Math.floor(Math.log2(200 / Math.max(...slide.size))));
  map.options.maxZoom = Math.ceil(zoomFor(FINEST_UM_PER_SCREEN_PX));
  $("planes").hidden = slide.planes < 2 || !slide.hasPixels;
  $("plane").max = slide.planes - 1;
  $("locator").style.aspectRatio = slide.size.join("/");
  fill(
    $("locator"),
    slide.hasPixels && el("img", { src: url("overview", { slide: slide.name }), alt: "" }),
    el("i"),
  );
}

/** `at` is the address's "x,y,zoom". Without it, the whole slide. */
export function place(at, wantedPlane) {
  const [x, y, zoom] = (at ?? "").split(",").map(Number);
  if ([x, y, zoom].every(Number.isFinite)) map.setView([y, x], zoom, { animate: false });
  else fit();
  focusOn(Number(wantedPlane ?? slide.planes >> 1) || 0);
}

const boundsOf = ([x1, y1, x2, y2]) => L.latLngBounds([y1, x1], [y2, x2]);

/** Close enough to judge a cell, and no closer than shows all of a group. */
export function flyTo({ box, plane: wanted }) {
  const closest = Math.max(map.getZoom(), Math.round(zoomFor(CELL_UM_PER_SCREEN_PX)));
  const zoom = Math.min(closest, map.getBoundsZoom(boundsOf(box).pad(0.15)));
  const isCalm = matchMedia("(prefers-reduced-motion: reduce)").matches;
  focusOn(wanted ?? plane);
  // A flight of our own length would fetch the tiles of every zoom on the way. Leaflet animates only a short one.
  map.setView(boundsOf(box).getCenter(), zoom, isCalm ? { animate: false } : {});
}

/** The map stays as it is if it already shows the cell, as when it shows the whole slide. */
export const bringIntoView = (cell) => map.getBounds().contains([cell.y, cell.x]) || flyTo(cell);

export const fit = () => map.fitBounds(whole(), { animate: false });
export const stepPlane = (by) => focusOn(plane + by);

function focusOn(wanted) {
  const next = Math.min(Math.max(0, Math.round(wanted)), slide.planes - 1);
  const hasChanged = next !== plane;
  plane = $("plane").value = next;
  $("planes").lastChild.value = `${plane + 1} of ${slide.planes}`;
  if (slide.planes > 1) note({ plane: String(plane) });
  if (hasChanged) drawPixels();
}

/** A new layer goes over the old one, which stays until it is covered, so that focusing does not flicker. */
function drawPixels() {
  $("tile-trouble").hidden = true;
  if (!slide.hasPixels) {
    const style = { stroke: false, fillColor: "#fff", fillOpacity: 1, interactive: false, pane: "tilePane" };
    return pixels.addLayer(L.rectangle(whole(), style));
  }
  const [older, place] = [pixels.getLayers(), { slide: slide.name, plane }];
  const zooms = { minZoom: -Infinity, maxZoom: Infinity, maxNativeZoom: 0, updateWhenZooming: false };
  const layer = L.tileLayer("", { bounds: whole(), ...zooms });
  layer.getTileUrl = ({ x, y, z }) => url("tile", { ...place, level: -z, column: x, row: y });
  layer.once("load", () => older.forEach((old) => pixels.removeLayer(old)));
  layer.on("tileerror", () => ($("tile-trouble").hidden = false));
  return pixels.addLayer(layer);
}

const scaleBar = el("div.scale-bar");
Object.assign(L.control({ position: "bottomleft" }), { onAdd: () => scaleBar }).addTo(map);

function showScale() {
  const longestUm = 140 * umPerScreenPx();
  const decade = 10 ** Math.floor(Math.log10(longestUm));
  const lengthUm = decade * [5, 2, 1].find((step) => step * decade <= longestUm);
  scaleBar.style.width = `${lengthUm / umPerScreenPx()}px`;
  scaleBar.textContent = lengthUm < 1000 ? `${lengthUm} µm` : `${lengthUm / 1000} mm`;
}

function showField() {
  const field = map.getBounds();
  const [width, height] = slide.size;
  const shares = [
    field.getSouth() / height,
    1 - field.getEast() / width,
    1 - field.getNorth() / height,
    field.getWest() / width,
  ];
  $("locator").lastChild.style.inset = shares.map((share) => `${100 * Math.max(0, share)}%`).join(" ");
  $("locator").hidden = field.pad(0.05).contains(whole());
}

map.on("moveend", () => {
  if (!slide || $("slide").hidden) return;
  const { lat, lng } = map.getCenter();
  note({ at: [Math.round(lng), Math.round(lat), map.getZoom()].join(",") });
  showScale();
  showField();
});
$("plane").oninput = () => focusOn(Number($("plane").value));
$("fit").onclick = fit;
$("tile-trouble").querySelector("button").onclick = drawPixels;
$("locator").onclick = ({ clientX, clientY }) => {
  const { left, top, width, height } = $("locator").getBoundingClientRect();
  map.panTo([((clientY - top) / height) * slide.size[1], ((clientX - left) / width) * slide.size[0]]);
};
new ResizeObserver(() => slide && !$("slide").hidden && map.invalidateSize()).observe($("map"));
