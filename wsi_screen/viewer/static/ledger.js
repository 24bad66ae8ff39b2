// The reviewer's decisions. The server has each one on disk before the page shows it.
import { linkTo, view } from "viewer/address.js";
import { get, post } from "viewer/api.js";

const otherTabs = new BroadcastChannel("wsi-screen decisions");

/** Fires `change` when labels do. */
class Ledger extends EventTarget {
  #bySlide = new Map();

  get labels() {
    return [...this.#bySlide.values()].flatMap(Object.values);
  }

  labelOf = (cell) => this.#bySlide.get(cell.slide)?.[cell.id] ?? null;

  async load(slides = this.#bySlide.keys()) {
    const { vocab } = view();
    const loading = [...new Set(slides)].map(async (slide) => [slide, await get("labels", { slide, vocab })]);
    this.#bySlide = new Map(await Promise.all(loading));
    this.dispatchEvent(new Event("change"));
  }

  async record(changes) {
    const place = linkTo({ ...view(), slide: changes[0].cell.slide, cell: changes[0].cell.id, at: null });
    const decisions = changes.map(({ cell: { slide, id }, label }) => ({ slide, id, label }));
    const { act } = await post("decisions", { vocab: view().vocab, decisions });
    this.#history = [...this.#history, { act, place }];
    await this.#announce();
  }

  async undo() {
    const last = this.#history.at(-1);
    if (!last) return false;
    await post("undo", { act: last.act });
    this.#history = this.#history.slice(0, -1);
    await this.#announce();
    location.hash = last.place;
    return true;
  }

  #announce() {
    otherTabs.postMessage("changed");
    return this.load();
  }

  /** Each tab takes back only its own decisions, and remembers them over a reload. */
  get #history() {
    return JSON.parse(sessionStorage.getItem(import.meta.url)) ?? [];
  }

  set #history(acts) {
    sessionStorage.setItem(import.meta.url, JSON.stringify(acts.slice(-500)));
  }
}

export const ledger = new Ledger();
otherTabs.onmessage = () => ledger.load();
addEventListener("focus", () => ledger.load()); // another browser may have decided meanwhile
