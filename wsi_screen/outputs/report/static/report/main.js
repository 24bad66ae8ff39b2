// The report of one slide.
import { startDeciding } from "review/deciding.js";
import { $, counted, el, fill } from "review/dom.js";
import { Gallery } from "review/gallery.js";
import { inspect } from "review/inspector.js";
import { picture } from "review/picture.js";
import { Ledger } from "report/ledger.js";
import { mapNote, slideMap } from "report/map.js";
import { linkToNeighbours } from "report/neighbours.js";

const data = JSON.parse($("data").textContent);
const sections = [...document.querySelectorAll(".gallery")];
const ledger = new Ledger(data, (cell) => {
  if (!gallery.cells.includes(cell)) filter("all");
  gallery.choose(cell);
});
const gallery = new Gallery(ledger.labelOf);

function buildGalleries() {
  for (const section of sections) {
    const own = data.cells.filter((cell) => cell.className === data.classes[section.dataset.class].name);
    const [members, nearMisses] = [false, true].map((wanted) =>
      own.filter((cell) => cell.isNearMiss === wanted),
    );
    fill(
      section.querySelector(".cards"),
      gallery.add(members),
      nearMisses.length && el("p.quiet", "Not counted in this class, but the closest to it on the slide:"),
      gallery.add(nearMisses),
    );
  }
}

function showCurrent() {
  const cell = gallery.current;
  inspect($("facts"), cell, { label: cell && ledger.labelOf(cell), normal: data.normal });
  fill($("context"), cell && [picture(cell, cell.pictureUm), slideMap(data, { cell })]);
}

function showDecisions() {
  gallery.repaint();
  showCurrent();
  const count = ledger.labels.length;
  $("save").disabled = !count;
  $("save").textContent = count ? `Save ${counted(count, "decision")}` : "Save decisions";
}

function showMap() {
  const cellClass = data.classes[$("map-layer").value];
  fill($("map"), slideMap(data, { cellClass }));
  $("map-note").textContent = mapNote(data, cellClass);
}

/** `choice` is "all", "flagged" or a class's place in the list. */
function filter(choice) {
  $("filter").value = choice;
  for (const section of sections) {
    const isFlagged = data.classes[section.dataset.class].isFlagged;
    section.hidden = !(
      choice === "all" ||
      choice === section.dataset.class ||
      (choice === "flagged" && isFlagged)
    );
  }
  gallery.tick([]);
  if (!gallery.cells.includes(gallery.current)) gallery.choose(gallery.cells[0] ?? null, { quietly: true });
  $("map-layer").value = data.classes[choice] ? choice : "quality";
  showMap();
}

function save() {
  const file = new Blob([ledger.toGeoJson()], { type: "application/geo+json" });
  el("a", { href: URL.createObjectURL(file), download: data.fileName }).click();
}

for (const link of document.querySelectorAll("[data-filter]"))
  link.onclick = () => filter(link.dataset.filter);
$("filter").onchange = () => filter($("filter").value);
$("map-layer").onchange = showMap;
$("zoom").oninput = () => {
  document.body.style.setProperty("--card", `${112 * $("zoom").value}px`);
  gallery.reveal();
};
$("save").onclick = save;
$("close").onclick = () => $("detail").classList.remove("open");
ledger.addEventListener("change", showDecisions);
gallery.addEventListener("current", ({ detail }) => {
  if (!detail.quietly) $("detail").classList.add("open");
  showCurrent();
});

buildGalleries();
filter("all");
showDecisions();
linkToNeighbours();
startDeciding(gallery, ledger, () => data.classes);
