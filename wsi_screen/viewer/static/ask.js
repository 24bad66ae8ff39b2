// The question box, which suggests the terms that the slide's model can read.
import { go, here, listing, view } from "./address.js";
import { get } from "./api.js";
import { $, el, fill } from "./dom.js";
import { bindKeys } from "./keys.js";
import { order } from "./worklist.js";

const { ask, scope } = $("ask").elements;
const list = $("suggestions");
let terms = [];
let marked = -1;

const askedSlide = () => view().slide ?? order[0]?.opens;

export async function showAsk(now, opening) {
  if (document.activeElement !== ask) ask.value = now.ask ?? "";
  scope.value = now.slide ? (now.scope ?? "") : "all";
  scope.options[0].disabled = !now.slide;
  scope.options[0].text = (await opening)?.slides.length > 1 ? "This case" : "This slide";
}

/** What has been typed, as the finished phrases and the one under way. */
const typed = () => ask.value.match(/^(.*[,;])?\s*(.*)$/).slice(1);

function suggest() {
  const begun = typed()[1].toLowerCase().split(/\s+/);
  const fits = (text) => begun.every((start) => ` ${text.toLowerCase()}`.includes(` ${start}`));
  const entry = ({ text, meaning }, place) =>
    el(
      "li",
      { id: `term-${place}`, role: "option", "data-term": text, onclick: () => take(text) },
      el("span", text),
      meaning !== text && el("span.quiet.clipped", meaning),
    );
  const [named, described] = [true, false].map((isNamed) =>
    terms.filter(({ text, meaning }) => (isNamed ? fits(text) : !fits(text) && fits(meaning))),
  );
  fill(list, [...named, ...described].map(entry));
  open(list.children.length > 0 && document.activeElement === ask);
}

function open(isOpen) {
  list.hidden = !isOpen;
  ask.ariaExpanded = isOpen;
  mark(-1);
}

function mark(place) {
  marked = Math.max(-1, Math.min(place, list.children.length - 1));
  [...list.children].forEach((entry, index) => (entry.ariaSelected = index === marked));
  list.children[marked]?.scrollIntoView({ block: "nearest" });
  ask.setAttribute("aria-activedescendant", list.children[marked]?.id ?? "");
}

function take(text) {
  ask.value = [typed()[0], text].filter(Boolean).join(" ");
  open(false);
}

ask.onfocus = async () => {
  if (askedSlide()) terms = await get("terms", { ...here(), slide: askedSlide() });
  suggest();
};
ask.oninput = suggest;
ask.onblur = () => open(false);
ask.onkeydown = (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) list.hidden ? suggest() : mark(marked + step);
  else if (event.key === "Enter" && marked >= 0) take(list.children[marked].dataset.term);
  else if (event.key === "Escape") list.hidden ? ask.blur() : open(false);
  else return;
  event.preventDefault();
};
list.onmousedown = (event) => event.preventDefault(); // the box keeps the focus
$("ask").onsubmit = (event) => {
  event.preventDefault();
  const words = ask.value.trim();
  document.activeElement.blur();
  if (askedSlide()) go({ slide: askedSlide(), ...listing(words ? { ask: words, scope: scope.value } : {}) });
};
bindKeys({ "/": () => ask.select() });
