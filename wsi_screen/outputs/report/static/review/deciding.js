// Accept, reject, relabel and undo. A decision takes a deliberate act on a cell that can be seen.
import { $, counted, say } from "review/dom.js";
import { bindKeys } from "review/keys.js";
import { isRejection, rejection } from "review/labels.js";
import { askForLabel } from "review/relabel.js";

/**
 * `ledger` keeps the labels: `labels`, `labelOf(cell)`, `record([{ cell, label }])`, and `undo()`, which also
 * shows the cell again and says whether there was anything to take back. `classes()` lists `{ name, color }`.
 */
export function startDeciding(gallery, ledger, classes) {
  let queue = Promise.resolve();
  /** Keys can come faster than the disk answers, and each must act on what the one before has left. */
  const inTurn = (action) => () =>
    (queue = queue.then(action).catch((error) => say(error.message, { isError: true })));

  /** The classes, and then the labels that the reviewer made up and has not taught yet. */
  function choices() {
    const isNew = (label) => !isRejection(label) && !classes().some(({ name }) => name === label);
    const own = [...new Set(ledger.labels)].filter(isNew).sort();
    return [...classes(), ...own.map((name) => ({ name, color: "var(--accent)" }))];
  }

  function targets() {
    if (!gallery.targets.length) say("Choose a cell first.");
    else if (gallery.targets.some((cell) => gallery.isInSight(cell))) return gallery.targets;
    else {
      gallery.choose(gallery.targets[0]);
      say("That cell was out of sight, so nothing was decided. Here it is.");
    }
    return [];
  }

  /** `labelFor` gives a cell's new label, null to clear it, or undefined to leave it. */
  async function decide(labelFor, cells = targets()) {
    const changes = cells
      .map((cell) => ({ cell, label: labelFor(cell) }))
      .filter(({ label }) => label !== undefined);
    if (!changes.length) return;
    const words = describe(changes, ledger);
    const wasCurrent = gallery.current;
    await ledger.record(changes);
    say(words);
    gallery.tick([]);
    if (changes[0].label !== null && gallery.current === wasCurrent) gallery.step(1, cells.at(-1));
  }

  const ownClass = (cell) =>
    cell.className ?? say("An unclassified cell has no class to accept or reject. Relabel it.");

  function rejected(cell) {
    const label = ledger.labelOf(cell);
    if (!label || label === cell.className || isRejection(label))
      return ownClass(cell) && rejection(cell.className);
    return say(`That cell is already labelled ${label}, which says more. It stays so.`);
  }

  const actions = {
    accept: inTurn(() => decide(ownClass)),
    reject: inTurn(() => decide(rejected)),
    clear: inTurn(() => decide((cell) => (ledger.labelOf(cell) ? null : undefined))),
    relabel: inTurn(async () => {
      const cells = targets();
      const label = cells.length && (await askForLabel(choices(), cells.length));
      if (label) await decide(() => label, cells);
    }),
    undo: inTurn(async () =>
      say((await ledger.undo()) ? "The last decision was taken back." : "Nothing to undo."),
    ),
  };

  for (const button of document.querySelectorAll("[data-action]")) {
    // The second click of a double click would decide the next cell, unseen.
    button.onclick = (event) => event.detail < 2 && actions[button.dataset.action]();
  }
  gallery.addEventListener("ticked", () => {
    $("ticked").textContent = gallery.ticked.size ? `${gallery.ticked.size} ticked` : "";
  });

  const nthClass = (place) => inTurn(() => choices()[place] && decide(() => choices()[place].name));
  bindKeys({
    a: actions.accept,
    r: actions.reject,
    l: actions.relabel,
    c: actions.clear,
    u: actions.undo,
    x: inTurn(() => gallery.cells.includes(gallery.current) && gallery.toggle(gallery.current)),
    escape: () => gallery.tick([]),
    o: () => document.body.classList.toggle("no-outlines"),
    ...Object.fromEntries([..."123456789"].map((key, place) => [key, nthClass(place)])),
  });
  bindKeys(
    {
      arrowleft: inTurn(() => gallery.step(-1)),
      arrowright: inTurn(() => gallery.step(1)),
      arrowup: inTurn(() => gallery.stepRow(-1)),
      arrowdown: inTurn(() => gallery.stepRow(1)),
    },
    { repeats: true },
  );
}

function describe(changes, ledger) {
  const labels = [...new Set(changes.map(({ label }) => label ?? "cleared"))].join(", ");
  const before = changes.length === 1 && ledger.labelOf(changes[0].cell);
  return `${counted(changes.length, "cell")}: ${labels}${before && before !== labels ? ` (was ${before})` : ""}`;
}
