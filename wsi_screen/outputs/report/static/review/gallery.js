// Cards of cells, with one current card and any number of ticked ones.
import { el } from "review/dom.js";
import { verdict } from "review/labels.js";
import { picture } from "review/picture.js";

export class Gallery extends EventTarget {
  #cards = new Map();
  #labelOf;
  /** The cell that the keys act on. In the viewer it may be one from the slide, which has no card. */
  current = null;
  ticked = new Set();

  /** Fires `current` when the current cell changes, `ticked` when the ticks do, and `edge` at either end. */
  constructor(labelOf) {
    super();
    this.#labelOf = labelOf;
  }

  get cells() {
    return [...this.#cards].filter(([, card]) => !card.closest("[hidden]")).map(([cell]) => cell);
  }

  /** What a decision would apply to. */
  get targets() {
    return this.ticked.size ? [...this.ticked] : [this.current].filter(Boolean);
  }

  /** The cards, for the caller to place. */
  add(cells, { caption = (cell) => cell.score.toFixed(2), note = () => "" } = {}) {
    const cards = cells.map((cell) => this.#card(cell, caption(cell), note(cell)));
    this.repaint();
    return cards;
  }

  clear() {
    this.#cards.clear();
    this.current = null;
    this.tick([]);
  }

  choose(cell, { quietly = false } = {}) {
    this.current = cell;
    this.repaint();
    if (!quietly) this.reveal();
    this.dispatchEvent(new CustomEvent("current", { detail: { quietly } }));
  }

  reveal() {
    const card = this.#cards.get(this.current);
    card?.focus({ preventScroll: true });
    card?.scrollIntoView({ block: "nearest" });
  }

  tick(cells) {
    this.ticked = new Set(cells);
    this.repaint();
    this.dispatchEvent(new Event("ticked"));
  }

  toggle(cell) {
    const others = [...this.ticked].filter((other) => other !== cell);
    this.tick(this.ticked.has(cell) ? others : [...others, cell]);
  }

  step(by, from = this.current) {
    const cells = this.cells;
    const place = cells.indexOf(from);
    if (place < 0 && from) return;
    if (cells[place + by]) this.choose(cells[place + by]);
    else this.dispatchEvent(new CustomEvent("edge", { detail: by }));
  }

  /** To the nearest card in the row above or below. */
  stepRow(by) {
    const from = this.#cards.get(this.current)?.getBoundingClientRect();
    if (!from) return;
    const distance = ({ top, left }) =>
      (top - from.top) * by > from.height / 2
        ? 1000 * Math.abs(top - from.top) + Math.abs(left - from.left)
        : Infinity;
    const ranked = this.cells.map((cell) => [distance(this.#cards.get(cell).getBoundingClientRect()), cell]);
    const [nearest, cell] = ranked.reduce((best, next) => (next[0] < best[0] ? next : best));
    if (nearest < Infinity) this.choose(cell);
  }

  /** Whether the middle of the cell's card can be seen: not scrolled away, nor under a toolbar. */
  isInSight(cell) {
    const card = this.#cards.get(cell);
    if (!card) return true;
    const { left, top, width, height } = card.getBoundingClientRect();
    return card.contains(document.elementFromPoint(left + width / 2, top + height / 2));
  }

  repaint() {
    const tabStop = this.#cards.has(this.current) ? this.current : this.#cards.keys().next().value;
    for (const [cell, card] of this.#cards) {
      const { state, words } = verdict(cell, this.#labelOf(cell));
      card.dataset.state = state;
      card.querySelector(".verdict").textContent = words;
      card.tabIndex = cell === tabStop ? 0 : -1;
      card.setAttribute("aria-current", cell === this.current);
      card.setAttribute("aria-pressed", this.ticked.has(cell));
    }
  }

  #card(cell, caption, note) {
    const card = el(
      "button.card",
      {
        type: "button",
        "data-id": cell.id,
        "--class": cell.color,
        onclick: (event) => this.#click(cell, event),
      },
      picture(cell, cell.thumbnailUm),
      el("span.tick", { title: "Tick, to decide several cells at once" }),
      cell.groupSize > 1 &&
        el("span.group-size", { title: "The size of its group" }, `${cell.groupSize} nuclei`),
      el("span.caption", el("b", caption), note && el("span", { title: note }, note)),
      el("span.verdict"),
    );
    card.classList.toggle("near-miss", cell.isNearMiss);
    this.#cards.set(cell, card);
    return card;
  }

  #click(cell, event) {
    const cells = this.cells;
    if (event.shiftKey && cells.includes(this.current)) {
      const [first, last] = [cells.indexOf(this.current), cells.indexOf(cell)].sort((a, b) => a - b);
      this.tick([...this.ticked, ...cells.slice(first, last + 1)]);
    } else if (event.ctrlKey || event.metaKey || event.target.matches(".tick")) {
      this.toggle(cell);
    } else {
      this.tick([]);
    }
    this.choose(cell);
  }
}
