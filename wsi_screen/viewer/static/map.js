// The slide under the mouse: its pixels, scale bar, focal planes and overview.
import * as L from "leaflet";
import { $, el, fill } from "review/dom.js";
import { note } from "viewer/address.js";
import { url } from "viewer/api.js";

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

let slide, pixels;
let plane = 0;

const zoomFor = (umPerScreenPx) => Math.log2(slide.mpp[0] / umPerScreenPx);
const whole = () => L.latLngBounds([0, 0], [slide.size[1], slide.size[0]]);
export const umPerScreenPx = () => slide.mpp[0] / 2 ** map.getZoom();

export function openSlide(opened) {
  slide = opened;
  pixels?.remove();
  pixels = slide.hasPixels
    ? tiles()
    : L.rectangle(whole(), {
        stroke: false,
        fillColor: "#fff",
        fillOpacity: 1,
        interactive: false,
        pane: "tilePane",
      });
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
  else map.fitBounds(whole(), { animate: false });
  focusOn(Number(wantedPlane ?? slide.planes >> 1) || 0);
  pixels.addTo(map);
}

export function flyTo(cell) {
  const zoom = Math.max(map.getZoom(), Math.round(zoomFor(CELL_UM_PER_SCREEN_PX)));
  const isCalm = matchMedia("(prefers-reduced-motion: reduce)").matches;
  focusOn(cell.plane);
  // A flight of our own length would fetch the tiles of every zoom on the way. Leaflet animates only a short one.
  map.setView([cell.y, cell.x], zoom, isCalm ? { animate: false } : {});
}

export const fit = () => map.fitBounds(whole());
export const stepPlane = (by) => focusOn(plane + by);

function focusOn(wanted) {
  const next = Math.min(Math.max(0, Math.round(wanted)), slide.planes - 1);
  const hasChanged = next !== plane;
  plane = $("plane").value = next;
  $("planes").lastChild.value = `${plane + 1} of ${slide.planes}`;
  if (slide.planes > 1) note({ plane: String(plane) });
  if (hasChanged) pixels.redraw?.();
}

function tiles() {
  const layer = L.tileLayer("", {
    bounds: whole(),
    minZoom: -Infinity,
    maxZoom: Infinity,
    maxNativeZoom: 0,
    updateWhenZooming: false,
  });
  layer.getTileUrl = ({ x, y, z }) => url("tile", { slide: slide.name, level: -z, column: x, row: y, plane });
  return layer;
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
  if ($("slide").hidden) return;
  const { lat, lng } = map.getCenter();
  note({ at: [Math.round(lng), Math.round(lat), map.getZoom()].join(",") });
  showScale();
  showField();
});
$("plane").oninput = () => focusOn(Number($("plane").value));
$("fit").onclick = fit;
$("locator").onclick = ({ clientX, clientY }) => {
  const { left, top, width, height } = $("locator").getBoundingClientRect();
  map.panTo([((clientY - top) / height) * slide.size[1], ((clientX - left) / width) * slide.size[0]]);
};
new ResizeObserver(() => slide && !$("slide").hidden && map.invalidateSize()).observe($("map"));
