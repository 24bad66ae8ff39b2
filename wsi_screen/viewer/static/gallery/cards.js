// Cards of cells, groups and patches, with one current card and any number of ticked ones.
import { el } from "../dom.js";
import { isTyping } from "../keys.js";
import { verdict } from "../review/labels.js";
import { ledger } from "../review/ledger.js";
import { picture } from "./picture.js";

/** Copies of one slide share their ids. */
export const keyOf = (cell) => cell && `${cell.slide}/${cell.id}`;

/** Fires `current` when the current cell changes, `ticked` when the ticks do, and `edge` at either end. */
class Gallery extends EventTarget {
  #cards = new Map();
  /** Ticks outlast the page that they were made on. */
  #ticked = new Map();
  /** The last current cell that had a card, from which the arrows go on. */
  #anchor = null;
  cells = [];
  /** The cell that the keys act on. It may be one from the slide, which has no card. */
  current = null;

  get ticked() {
    return [...this.#ticked.values()];
  }

  /** What a decision would apply to. */
  get targets() {
    return this.#ticked.size ? this.ticked : [this.current].filter(Boolean);
  }

  has = (cell) => this.#cards.has(keyOf(cell));

  isTicked = (cell) => this.#ticked.has(keyOf(cell));

  /** Gives the cards, for the caller to place. */
  show(cells) {
    [this.cells, this.current, this.#anchor] = [cells, null, null];
    this.#cards = new Map(cells.map((cell) => [keyOf(cell), this.#card(cell)]));
    this.tick(this.ticked);
    return [...this.#cards.values()];
  }

  choose(cell, { quietly = false } = {}) {
    this.current = this.cells[this.#place(cell)] ?? cell;
    if (this.has(cell)) this.#anchor = this.current;
    this.repaint();
    if (!quietly) this.reveal();
    this.dispatchEvent(new CustomEvent("current", { detail: { quietly } }));
  }

  reveal() {
    const card = this.#cards.get(keyOf(this.current));
    if (!isTyping() && !document.querySelector("dialog[open]")) card?.focus({ preventScroll: true });
    card?.scrollIntoView({ block: "nearest" });
  }

  tick(cells) {
    this.#ticked = new Map(cells.map((cell) => [keyOf(cell), cell]));
    this.repaint();
    this.dispatchEvent(new Event("ticked"));
  }

  toggle(cell) {
    const others = this.ticked.filter((other) => keyOf(other) !== keyOf(cell));
    this.tick(this.isTicked(cell) ? others : [...others, cell]);
  }

  step(by) {
    if (this.has(this.current)) this.stepPast(this.current, by);
    else if (this.cells.length) this.choose(this.#anchor ?? this.cells[0]);
  }

  stepPast(cell, by = 1) {
    if (!this.has(cell)) return;
    const next = this.cells[this.#place(cell) + by];
    if (next) this.choose(next);
    else this.dispatchEvent(new CustomEvent("edge", { detail: by }));
  }

  /** To the nearest card in the row above or below. */
  stepRow(by) {
    if (!this.has(this.current)) return this.step(by);
    const boxOf = (cell) => this.#cards.get(keyOf(cell)).getBoundingClientRect();
    const from = boxOf(this.current);
    const distance = ({ top, left }) =>
      (top - from.top) * by > from.height / 2
        ? 1000 * Math.abs(top - from.top) + Math.abs(left - from.left)
        : Infinity;
    const ranked = this.cells.map((cell) => [distance(boxOf(cell)), cell]);
    const [nearest, cell] = ranked.reduce((best, next) => (next[0] < best[0] ? next : best));
    if (nearest < Infinity) this.choose(cell);
  }

  /** Whether the middle of its card can be seen. One that has no card is seen when it is the current one. */
  isInSight(cell) {
    const card = this.#cards.get(keyOf(cell));
    if (!card) return keyOf(cell) === keyOf(this.current);
    const { left, top, width, height } = card.getBoundingClientRect();
    return card.contains(document.elementFromPoint(left + width / 2, top + height / 2));
  }

  repaint() {
    for (const cell of this.cells) {
      const [card, label] = [this.#cards.get(keyOf(cell)), ledger.labelOf(cell)];
      const { state, words } = verdict(cell, label);
      card.dataset.state = state;
      card.style.setProperty("--label", ledger.colorOf(label) ?? "transparent");
      card.querySelector(".verdict").textContent = words;
      card.tabIndex = cell === (this.#anchor ?? this.cells[0]) ? 0 : -1;
      card.ariaCurrent = cell === this.current;
      card.ariaPressed = this.isTicked(cell);
    }
  }

  #place = (cell) => this.cells.findIndex((other) => keyOf(other) === keyOf(cell));

  #card(cell) {
    const attributes = {
      type: "button",
      "data-id": cell.id,
      "data-table": cell.table,
      "--class": cell.color,
      onclick: (event) => this.#click(cell, event),
    };
    return el(
      cell.isNearMiss ? "button.card.near-miss" : "button.card",
      attributes,
      picture(cell),
      el("span.tick", { title: "Tick, to decide several at once" }),
      cell.table === "groups" && el("span.group-size", `group of ${cell.groupSize}`),
      el("span.caption", el("b", cell.caption), cell.note && el("span", { title: cell.note }, cell.note)),
      el("span.verdict"),
    );
  }

  #click(cell, event) {
    if (event.shiftKey && this.has(this.current)) {
      const [first, last] = [this.#place(this.current), this.#place(cell)].sort((a, b) => a - b);
      this.tick([...this.ticked, ...this.cells.slice(first, last + 1)]);
    } else if (event.ctrlKey || event.metaKey || event.target.matches(".tick")) {
      this.toggle(cell);
    } else {
      this.tick([]);
    }
    this.choose(cell);
  }
}

export const gallery = new Gallery();
