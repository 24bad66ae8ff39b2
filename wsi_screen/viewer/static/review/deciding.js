// Accept, reject, relabel and undo. A decision takes a deliberate act on a cell that can be seen.
import { $, counted, say } from "../dom.js";
import { gallery } from "../gallery/cards.js";
import { bindKeys } from "../keys.js";
import { NOT_A_FINDING, nounOf } from "./labels.js";
import { ledger } from "./ledger.js";
import { askForLabel } from "./relabel.js";

let queue = Promise.resolve();
/** Keys can come faster than the disk answers, and each must act on what the one before has left. */
const inTurn = (action) => () =>
  (queue = queue.then(action).catch((error) => say(error.message, { isError: true })));

function targets() {
  if (!gallery.targets.length) say("Choose a cell first.");
  else if (gallery.targets.some((cell) => gallery.isInSight(cell))) return gallery.targets;
  else {
    gallery.choose(gallery.targets[0]);
    say("That was out of sight, so nothing was decided. Here it is.");
  }
  return [];
}

const some = (cells) =>
  counted(cells.length, new Set(cells.map(nounOf)).size > 1 ? "object" : nounOf(cells[0]));

/** `labelFor` gives a cell's new label, or null to clear it. `remark` is said with the outcome. */
async function decide(cells, labelFor, { role, remark = "" } = {}) {
  if (!cells.length) return remark && say(remark);
  const changes = cells.map((cell) => ({ cell, label: labelFor(cell) }));
  const named = (labels) => [...new Set(labels)].join(", ");
  const replaced = changes.filter(({ cell, label }) => ![null, label].includes(ledger.labelOf(cell)));
  const was = replaced.length ? ` (was ${named(replaced.map(({ cell }) => ledger.labelOf(cell)))})` : "";
  const wasCurrent = gallery.current;
  await ledger.record(changes, role);
  say(`${some(cells)}: ${named(changes.map(({ label }) => label ?? "cleared"))}${was}. ${remark}`.trim());
  gallery.tick([]);
  if (changes[0].label !== null && gallery.current === wasCurrent) gallery.stepPast(cells.at(-1));
}

/** One key for many ticked cells never overwrites what was decided about one of them. */
function decideTheRest(labelFor) {
  const cells = targets();
  const isLabelled = (cell) => cells.length > 1 && ![null, labelFor(cell)].includes(ledger.labelOf(cell));
  const [labelled, classless] = [cells.filter(isLabelled), cells.filter((cell) => !labelFor(cell))];
  const remarks = [
    labelled.length && `Left as already labelled: ${some(labelled)}.`,
    classless.length && `No class to accept for ${some(classless)}. Use Relabel.`,
  ];
  const rest = cells.filter((cell) => labelFor(cell) && !isLabelled(cell));
  return decide(rest, labelFor, { remark: remarks.filter(Boolean).join(" ") });
}

const actions = {
  accept: inTurn(() => decideTheRest((cell) => cell.className)),
  reject: inTurn(() => decideTheRest(() => NOT_A_FINDING)),
  clear: inTurn(() => decide(targets().filter(ledger.labelOf), () => null)),
  relabel: inTurn(async () => {
    const cells = targets();
    const chosen = cells.length && (await askForLabel(ledger.choices, some(cells)));
    if (chosen) await decide(cells, () => chosen.name, { role: chosen.role });
  }),
  undo: inTurn(async () =>
    say((await ledger.undo()) ? "The last decision was taken back." : "Nothing to undo."),
  ),
};

for (const button of document.querySelectorAll("[data-action]")) {
  // The second click of a double click would decide the next cell, unseen.
  button.onclick = (event) => event.detail < 2 && actions[button.dataset.action]();
}

const nthClass = (place) =>
  inTurn(() => ledger.choices[place] && decide(targets(), () => ledger.choices[place].name));
const onSlide = (keys) =>
  Object.fromEntries(Object.entries(keys).map(([key, action]) => [key, () => $("slide").hidden || action()]));

bindKeys(
  onSlide({
    a: actions.accept,
    r: actions.reject,
    l: actions.relabel,
    c: actions.clear,
    x: inTurn(() => gallery.current && gallery.toggle(gallery.current)),
    escape: () => gallery.tick([]),
    ...Object.fromEntries([..."123456789"].map((key, place) => [key, nthClass(place)])),
    u: actions.undo,
  }),
);
bindKeys(
  onSlide({
    arrowleft: inTurn(() => gallery.step(-1)),
    arrowright: inTurn(() => gallery.step(1)),
    arrowup: inTurn(() => gallery.stepRow(-1)),
    arrowdown: inTurn(() => gallery.stepRow(1)),
  }),
  { repeats: true },
);
