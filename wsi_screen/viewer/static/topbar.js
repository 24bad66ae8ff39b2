// The bar over every screen: where you are, the vocabulary, and what can be saved.
import { go, here, linkTo, listing, pick, view } from "./address.js";
import { get, post, url } from "./api.js";
import { $, el, fill, say } from "./dom.js";
import { bindKeys } from "./keys.js";
import { option } from "./parts.js";
import { linkToCase, order } from "./worklist.js";

/** `opening` gives the slide on screen, if there is one, once it is known. */
export async function showTopbar(now, opening) {
  $("home").href = linkTo(pick(now, ["vocab"]));
  $("save").hidden = $("versions-button").hidden = !now.slide;
  $("export").href = url("decisions.geojson", here());
  $("report").href = url("report.html", here());
  showSteps();
  const [headings, slide] = await Promise.all([get("vocabularies"), opening]);
  const name = slide?.case ?? view().slide;
  document.title = [name, "wsi-screen"].filter(Boolean).join(" · ");
  $("title").textContent = name ?? "";
  const group = ({ label, names }) =>
    names.length &&
    el(
      "optgroup",
      { label },
      names.map((key) => option(key, slide && key === now.vocab ? slide.vocabulary : key)),
    );
  const first = option("", slide && !now.vocab ? slide.vocabulary : "Each slide's own");
  fill($("vocabulary"), first, headings.map(group)).value = view().vocab ?? "";
}

export function showSteps() {
  const place = order.findIndex(({ slides }) => slides.includes(view().slide));
  const step = (by, rel, words, sign) => {
    const href = order[place + by] && linkToCase(order[place + by]);
    return el("a", { rel, href, "aria-label": words, title: words }, sign);
  };
  fill(
    $("steps"),
    place >= 0 &&
      order.length > 1 && [
        step(-1, "prev", "The case before", "‹"),
        `${place + 1} of ${order.length}`,
        step(1, "next", "The case after", "›"),
      ],
  );
}

$("vocabulary").onchange = () => go({ vocab: $("vocabulary").value, ...listing({}) });
$("save-vocabulary").onclick = async () => {
  const { path } = await post("vocabulary/save", here());
  el("a", { href: url("vocabulary.yaml", here()), download: true }).click();
  say(`Downloaded, and saved as ${path}. Give it to run or requery as --vocab.`);
};
$("save-menu").onclick = () => $("save-menu").hidePopover();
$("help-button").onclick = () => $("help").showModal();
bindKeys({
  "?": () => $("help").showModal(),
  "[": () => $("steps").querySelector("[rel=prev]")?.click(),
  "]": () => $("steps").querySelector("[rel=next]")?.click(),
});
