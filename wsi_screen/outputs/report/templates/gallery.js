// The galleries and the detail view. Text only ever enters the page as text nodes.
const $ = (id) => document.getElementById(id);
const cards = new Map();
let current = null;

function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}

function sizeUm({ box }) {
  return [(box[2] - box[0]) * data.mpp[0], (box[3] - box[1]) * data.mpp[1]];
}

/** The picture and the box, for a square that shows `sideUm` of the slide. */
function pictureParts(cell, sideUm) {
  const box = element("div", "box");
  [box.style.width, box.style.height] = sizeUm(cell).map((um) => `${(100 * um) / sideUm}%`);
  if (!cell.picture) return [box];
  const image = Object.assign(new Image(), { src: cell.picture, alt: "" });
  image.style.width = `${(100 * data.contextUm) / sideUm}%`;
  return [image, box];
}

function buildGalleries() {
  for (const section of document.querySelectorAll(".gallery")) {
    const own = data.cells.filter((cell) => cell.class === Number(section.dataset.class));
    const holder = section.querySelector(".cards");
    for (const cell of own) {
      if (cell === own.find((other) => other.nearMiss)) {
        holder.append(element("p", "quiet", "Not counted in this class, but the closest to it on the slide:"));
      }
      const card = element("button", "card", element("div", "picture", ...pictureParts(cell, data.thumbnailUm)), element("span", ""));
      card.dataset.id = cell.id;
      card.onfocus = () => (current = cell);
      card.onclick = () => show(cell);
      cards.set(cell, card);
      holder.append(card);
    }
    section.querySelector(".scale").hidden = !own.length || !data.overview;
  }
}

function verdict(cell) {
  const label = decisions.get(cell.id)?.label;
  const own = data.classes[cell.class].qupathName;
  if (!label) return ["", ""];
  if (label === own) return ["accepted", "✓ accepted"];
  return label === data.rejectedPrefix + own ? ["rejected", "✕ rejected"] : ["relabelled", `→ ${label}`];
}

function refresh() {
  for (const [cell, card] of cards) {
    const [state, words] = verdict(cell);
    card.className = `card ${state}${cell.nearMiss ? " near-miss" : ""}`;
    card.lastChild.textContent = card.title = `${cell.score.toFixed(2)} ${words}`;
  }
  $("save").disabled = !decisions.size;
  $("save").textContent = decisions.size ? `Save ${decisions.size} decision(s)` : "Save decisions";
  if ($("detail").open) show(current);
}

function show(cell) {
  current = cell;
  const { name, color, trust } = data.classes[cell.class];
  const sideUm = data.contextUm / Number($("detail-zoom").value);
  const ruler = element("div", "ruler", "10 µm");
  ruler.style.width = `${1000 / sideUm}%`;
  $("context").replaceChildren(...pictureParts(cell, sideUm), ruler);
  $("detail").style.setProperty("--class", color);
  $("detail-title").textContent = cell.nearMiss ? `Closest to ${name}, not counted` : name;
  $("detail-trust").replaceChildren(element("span", `badge ${trust}`, trust));
  const facts = [
    ["Decision", verdict(cell)[1] || "none yet"],
    ["Score", cell.score.toFixed(2) + (cell.objectness === null ? "" : ` (cell score ${cell.objectness.toFixed(2)})`)],
    [cell.nearMiss ? "Best other" : "Runner-up", cell.rival && `${data.classes[cell.rival[0]].name}, ${cell.rival[1].toFixed(2)}`],
    ["Best prompts", cell.prompts.join(" · ")],
    ["Logit terms", cell.terms.map(([term, value]) => `${term} ${value > 0 ? "+" : ""}${value.toFixed(2)}`).join(", ")],
    ["Box", `${sizeUm(cell).map((um) => um.toFixed(0)).join(" × ")} µm (not a nuclear measurement)`],
    ["Centre", `x ${centreOf(cell).map(Math.round).join(", y ")} px`],
    ["Id", element("code", "", cell.id)],
  ].filter(([, value]) => value);
  $("facts").replaceChildren(...facts.map((pair) => element("tr", "", ...pair.map((part) => element("td", "", part)))));
  drawMap($("locator"), "quality", cell);
  if (!$("detail").open) $("detail").showModal();
}

function move(steps) {
  const visible = [...cards.keys()].filter((cell) => !cards.get(cell).closest(".gallery").hidden);
  const next = visible[visible.indexOf(current) + steps];
  if (!next) return;
  if ($("detail").open) show(next);
  else cards.get(next).focus();
}

function judge(labelFor) {
  if (!current) return;
  const label = labelFor(data.classes[current.class].qupathName);
  decide(current, label);
  refresh();
  if (label !== null) move(1);
}

function showMap() {
  drawMap($("map"), $("map-layer").value);
  $("map-note").textContent = mapNote($("map-layer").value);
}

function filter(choice) {
  $("filter").value = choice;
  for (const section of document.querySelectorAll(".gallery")) {
    const isFlagged = ["abnormal", "organism"].includes(data.classes[section.dataset.class].role);
    section.hidden = !(choice === "all" || choice === section.dataset.class || (choice === "flagged" && isFlagged));
  }
  if (current && cards.get(current).closest(".gallery").hidden) current = null;
  $("map-layer").value = choice in data.classes ? choice : "quality";
  showMap();
}

const actions = {
  accept: () => judge((own) => own),
  reject: () => judge((own) => data.rejectedPrefix + own),
  undo: () => judge(() => null),
  close: () => $("detail").close(),
  save: saveDecisions,
};
const keys = { a: actions.accept, r: actions.reject, u: actions.undo, arrowleft: () => move(-1), arrowright: () => move(1) };
data.order.slice(0, 9).forEach((index, place) => (keys[place + 1] = () => judge(() => data.classes[index].qupathName)));

for (const [id, action] of Object.entries(actions)) $(id).onclick = action;
for (const link of document.querySelectorAll("[data-filter]")) link.onclick = () => filter(link.dataset.filter);
$("filter").onchange = () => filter($("filter").value);
$("map-layer").onchange = overview.onload = showMap;
$("zoom").oninput = () => document.body.style.setProperty("--card", `${112 * $("zoom").value}px`);
$("detail-zoom").oninput = () => show(current);
$("detail").onclose = () => cards.get(current)?.focus();
$("relabel").onchange = ({ target }) => {
  const typed = target.value === "new" && prompt("Name of the new class")?.trim().replaceAll(":", "\u2236");
  const label = typed || data.classes[target.value]?.qupathName;
  target.value = "";
  target.blur();
  if (label) judge(() => label);
};
document.onkeydown = (event) => {
  const action = keys[event.key.toLowerCase()];
  if (!action || event.ctrlKey || event.metaKey || event.altKey || event.target.matches("select, input")) return;
  event.preventDefault();
  action();
};

buildGalleries();
refresh();
showMap();
