// Learn from the decisions, show what that changed, and list or withdraw what has been learned.
import { $, counted, el, fill, number } from "review/dom.js";
import { go, listing, pick, view } from "viewer/address.js";
import { get, post } from "viewer/api.js";
import { alert } from "viewer/parts.js";

const dialog = $("lessons");
const here = () => pick(view(), ["slide", "vocab"]);

function open(title, ...content) {
  $("lessons-title").textContent = title;
  fill(dialog.lastElementChild, content);
  if (!dialog.open) dialog.showModal();
}

function table(headings, rows) {
  const cells = (tag, values) =>
    el(
      "tr",
      values.map((value, place) => el(place ? `${tag}.number` : tag, value)),
    );
  return el(
    "table",
    el("thead", cells("th", headings)),
    el(
      "tbody",
      rows.map((row) => cells("td", row)),
    ),
  );
}

async function teach(route, body, title) {
  $("learn").disabled = true;
  const { vocab, since, moved, classes, notes } = await post(
    route,
    { ...here(), ...body },
    "Learning",
  ).finally(() => ($("learn").disabled = false));
  go({ vocab, ...listing(moved ? { set: "moved", since } : {}) });
  open(
    title,
    el(
      "p",
      el("b", `${counted(moved, "cell")} on this slide changed class.`),
      moved ? " The gallery shows them." : "",
    ),
    classes.length &&
      table(
        ["Class", "On examples left out, it", "Before", "Now"],
        classes.map((c) => [c.name, c.leftOut, number(c.before), el("b", number(c.after))]),
      ),
    notes.map((words) => alert({ words })),
    el("p.quiet", "Scores of a taught class are not calibrated. Back returns to the vocabulary as it was."),
  );
}

async function listLessons() {
  const lessons = await get("lessons", here());
  const withdraw = (label) =>
    el("button", { onclick: () => teach("withdraw", { label }, `Withdrew “${label}”`) }, "Withdraw");
  open(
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
