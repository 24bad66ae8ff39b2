// The reviewer's decisions. The server has each one on disk before the page shows it.
import { go, here, view } from "../address.js";
import { get, post } from "../api.js";

export const otherTabs = new BroadcastChannel("wsi-screen");

// Each tab takes back only its own decisions, also after a reload. A duplicated tab starts with a copy of the
// session's storage, so the tab's identity lies there only while its page is away.
const STORED = import.meta.url;
const tab = JSON.parse(sessionStorage.getItem(STORED)) ?? { id: crypto.randomUUID(), views: [] };
sessionStorage.removeItem(STORED);
addEventListener("pageshow", () => sessionStorage.removeItem(STORED));
addEventListener("pagehide", () => sessionStorage.setItem(STORED, JSON.stringify(tab)));

/** Fires `change` when labels may have. */
class Ledger extends EventTarget {
  #bySlide = new Map();
  #loads = 0;
  /** Of the case on screen: its tally, standing and classes. */
  progress = null;

  labelOf = (cell) => this.#bySlide.get(cell.slide)?.[cell.id] ?? null;

  /** The vocabulary's classes, and then the labels that the reviewer made up. */
  get choices() {
    return this.progress?.classes ?? [];
  }

  colorOf = (label) => this.choices.find(({ name }) => name === label)?.color;

  async load(slides = this.#bySlide.keys()) {
    if (!view().slide) return;
    const turn = ++this.#loads;
    const names = [...new Set([view().slide, ...slides])];
    for (const name of names) this.#bySlide.set(name, this.#bySlide.get(name));
    const asking = names.map((slide) => get("labels", { ...here(), slide }));
    const [progress, ...answers] = await Promise.all([get("progress", here()), ...asking]);
    if (turn !== this.#loads) return;
    this.#bySlide = new Map(names.map((name, place) => [name, answers[place]]));
    this.progress = progress;
    this.dispatchEvent(new Event("change"));
  }

  /** `role` is for a label that is new. */
  async record(changes, role) {
    const decisions = changes.map(({ cell: { slide, id }, label }) => ({ slide, id, label, role }));
    const before = view();
    await post("decisions", { vocab: before.vocab, tab: tab.id, decisions });
    tab.views = [...tab.views.slice(-500), before];
    await this.#announce();
  }

  /** Shows what was taken back, in the list where it was decided. False if there was nothing. */
  async undo() {
    const [undone] = await post("undo", { tab: tab.id });
    if (!undone) return false;
    await this.#announce();
    const cleared = Object.fromEntries(Object.keys(view()).map((key) => [key, null]));
    go({ ...cleared, ...tab.views.pop(), slide: undone.slide, cell: undone.id, at: null, from: null });
    return true;
  }

  #announce() {
    otherTabs.postMessage("changed");
    return this.load();
  }
}

export const ledger = new Ledger();
otherTabs.onmessage = () => ledger.load();
addEventListener("focus", () => ledger.load()); // another browser may have decided meanwhile
