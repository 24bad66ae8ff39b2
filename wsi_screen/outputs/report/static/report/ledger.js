// The reviewer's decisions, kept in this browser. Each cell has an entry of its own, so that two tabs
// cannot overwrite each other's work, and every report of the slide shows the same decisions.
import { say } from "review/dom.js";

const KEY_PREFIX = "wsi-screen:";
const RATIO_SIGN = "\u2236"; // QuPath splits a class's name at a colon

export class Ledger extends EventTarget {
  #data;
  #show;
  #history = [];
  #unsaved = new Map();
  #decisions;

  constructor(data, show) {
    super();
    this.#data = data;
    this.#show = show;
    this.#read();
    addEventListener("storage", () => this.#read());
  }

  get labels() {
    return this.#labelled().map(([, { label }]) => label);
  }

  labelOf = (cell) => this.#decisions.get(cell.id)?.label ?? null;

  record(changes) {
    this.#history.push(changes.map(({ cell }) => ({ cell, label: this.labelOf(cell) })));
    this.#write(changes);
  }

  undo() {
    const earlier = this.#history.pop();
    if (!earlier) return false;
    this.#write(earlier);
    this.#show(earlier[0].cell);
    return true;
  }

  /** For QuPath and for `requery --examples`. */
  toGeoJson() {
    this.#read();
    const { classes, decisionMetadata: metadata } = this.#data;
    const features = this.#labelled().map(
      ([
        id,
        {
          label,
          box: [x1, y1, x2, y2],
        },
      ]) => ({
        type: "Feature",
        id,
        geometry: {
          type: "Polygon",
          coordinates: [
            [
              [x1, y1],
              [x2, y1],
              [x2, y2],
              [x1, y2],
              [x1, y1],
            ],
          ],
        },
        properties: {
          objectType: "detection",
          isLocked: true,
          classification: {
            name: label.replaceAll(":", RATIO_SIGN),
            color: classes.find(({ name }) => name === label)?.rgb ?? [96, 96, 96],
          },
          metadata,
        },
      }),
    );
    return JSON.stringify({ type: "FeatureCollection", features });
  }

  #labelled() {
    return [...this.#decisions].filter(([, { label }]) => label);
  }

  #write(changes) {
    for (const { cell, label } of changes) {
      try {
        localStorage.setItem(KEY_PREFIX + cell.id, JSON.stringify({ label, box: cell.box }));
      } catch {
        this.#unsaved.set(cell.id, { label, box: cell.box });
      }
    }
    this.#read();
    if (this.#unsaved.size)
      setTimeout(say, 0, "This browser cannot keep decisions. Save them before you close the page.", {
        isError: true,
      });
  }

  /** Later sources overrule earlier ones. A cleared cell keeps an entry with no label, to overrule them too. */
  #read() {
    const { idPrefix, earlier } = this.#data;
    const ofRelease = stored(idPrefix) // version 0.1 kept one list for each report, spelled for QuPath
      .flatMap(([, list]) => list)
      .map(([id, { label, box }]) => [id, { label: label.replaceAll(RATIO_SIGN, ":"), box }]);
    const own = stored(KEY_PREFIX + idPrefix).map(([key, decision]) => [
      key.slice(KEY_PREFIX.length),
      decision,
    ]);
    this.#decisions = new Map([...ofRelease, ...Object.entries(earlier), ...own, ...this.#unsaved]);
    this.dispatchEvent(new Event("change"));
  }
}

function stored(prefix) {
  try {
    const entries = Object.entries(localStorage).filter(([key]) => key.startsWith(prefix));
    return entries.map(([key, text]) => [key, JSON.parse(text)]);
  } catch {
    return []; // storage is turned off
  }
}
