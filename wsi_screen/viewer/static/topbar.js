// The bar over every screen: where you are, the question, and the vocabulary.
import { $, el, fill, say } from "review/dom.js";
import { bindKeys } from "review/keys.js";
import { go, linkTo, listing, pick, view } from "viewer/address.js";
import { get, post, url } from "viewer/api.js";
import { option } from "viewer/parts.js";

const { ask, scope } = $("ask").elements;
/** The names of the slides that can be opened, in the cohort's order. */
let order = [];

export function setOrder({ slides }) {
  order = slides.filter(({ error }) => !error).map(({ name }) => name);
  showSteps(view());
}

/** `opening` gives the slide on screen, if there is one, once it is known. */
export async function showTopbar(now, opening) {
  document.title = [now.slide, "wsi-screen"].filter(Boolean).join(" · ");
  $("title").textContent = now.slide ?? "";
  $("home").href = linkTo(pick(now, ["vocab"]));
  $("save").hidden = !now.slide;
  ask.value = now.ask ?? "";
  scope.value = now.slide ? (now.scope ?? "") : "all";
  scope.options[0].disabled = !now.slide;
  showSteps(now);
  const [groups, slide] = await Promise.all([
    get("vocabularies", pick(now, ["vocab"])),
    opening.catch(() => null),
  ]);
  const asScreened = slide && !now.vocab ? `${slide.vocabulary} (as run)` : "Each slide as run";
  const group = ({ label, entries }) =>
    entries.length &&
    el(
      "optgroup",
      { label },
      entries.map(([key, name]) => option(key, name)),
    );
  fill($("vocabulary"), option("", asScreened), groups.map(group)).value = view().vocab ?? "";
}

function showSteps({ slide, vocab }) {
  const place = order.indexOf(slide);
  const step = (by, rel, words, sign) =>
    el(
      "a",
      {
        rel,
        href: order[place + by] && linkTo({ slide: order[place + by], vocab }),
        "aria-label": words,
        title: words,
      },
      sign,
    );
  fill(
    $("steps"),
    place >= 0 &&
      order.length > 1 && [
        step(-1, "prev", "Previous slide", "‹"),
        `${place + 1} of ${order.length}`,
        step(1, "next", "Next slide", "›"),
      ],
  );
}

$("ask").onsubmit = (event) => {
  event.preventDefault();
  const words = ask.value.trim();
  const slide = view().slide ?? order[0];
  ask.blur();
  if (slide) go({ slide, ...listing(words ? { ask: words, scope: scope.value } : {}) });
};
$("vocabulary").onchange = () => go({ vocab: $("vocabulary").value, ...listing({}) });
$("save-vocabulary").onclick = async () => {
  const here = pick(view(), ["slide", "vocab"]);
  const { path } = await post("vocabulary/save", here);
  el("a", { href: url("vocabulary.yaml", here), download: true }).click();
  say(`Downloaded, and saved as ${path}. Give it to run or requery as --vocab.`);
};
$("save-menu").onclick = () => $("save-menu").hidePopover();
$("help-button").onclick = () => $("help").showModal();
for (const id of ["help", "lessons", "editor"]) $(id).querySelector(".close").onclick = () => $(id).close();
bindKeys({
  "/": () => ask.select(),
  "?": () => $("help").showModal(),
  "[": () => $("steps").querySelector("[rel=prev]")?.click(),
  "]": () => $("steps").querySelector("[rel=next]")?.click(),
});
