// Learn from the decisions, show what that changed, and list or withdraw what has been learned.
import { here, listing, refresh } from "../address.js";
import { get, post } from "../api.js";
import { $, counted, el, number } from "../dom.js";
import { alert, showSheet, table } from "../parts.js";
import { otherTabs } from "../review/ledger.js";

async function teach(route, body, title) {
  $("learn").disabled = true;
  const asking = post(route, { ...here(), ...body }, "Learning");
  const { since, moved, classes, notes } = await asking.finally(() => ($("learn").disabled = false));
  otherTabs.postMessage("changed");
  refresh(listing(moved ? { set: "moved", since } : {}));
  showSheet(
    title,
    el("p", el("b", `${counted(moved, "cell")} here changed class.`), moved && " The gallery shows them."),
    classes.length &&
      table(
        ["Class", "On examples left out, it", "Before", "Now"],
        classes.map((c) => [c.name, c.leftOut, number(c.before), el("b", number(c.after))]),
      ),
    notes.map((words) => alert({ words })),
    el("p.quiet", "Scores of a taught class are not calibrated. Versions restores the vocabulary as it was."),
  );
}

async function listLessons() {
  const lessons = await get("lessons", here());
  const withdraw = (label) =>
    el("button", { onclick: () => teach("withdraw", { label }, `Withdrew “${label}”`) }, "Withdraw");
  showSheet(
    "What this vocabulary has learned",
    lessons.length
      ? table(
          ["Label", "Cells", "Slides", ""],
          lessons.map(({ label, cells, slides }) => [label, number(cells), number(slides), withdraw(label)]),
        )
      : el("p.empty", "Nothing yet. Accept, reject or relabel some cells, then press Learn."),
  );
}

$("learn").onclick = () => teach("learn", {}, "Learned from your decisions");
$("lessons-button").onclick = listLessons;
