// Finishing a slide or a case. The form shows what the review found, and chooses nothing for the reviewer.
import { here } from "../address.js";
import { get, post, url } from "../api.js";
import { $, el, fill } from "../dom.js";
import { alert, option, tally, when } from "../parts.js";
import { openNextCase } from "../worklist.js";
import { ledger, otherTabs } from "./ledger.js";

const dialog = $("conclusion");
const form = dialog.querySelector("form");
const trouble = form.querySelector(".alert");
/** What the form was last drawn for. Closing it to look at a cell loses nothing that was typed. */
let drawnFor;

const radio = (name) => (value) =>
  el("label", el("input", { type: "radio", name, value, required: true }), value);

function drawForm({ system, categories, adequacies, reviewer }) {
  const free = el("input", { name: "category", required: true, maxlength: 200, "aria-label": "Category" });
  form.reset();
  fill(
    $("categories"),
    el("legend", system ?? "Category"),
    categories.length ? categories.map(radio("category")) : free,
  );
  fill($("adequacies"), el("legend", "Adequacy"), adequacies.map(radio("adequacy")));
  fill($("reviewers"), reviewer && option(reviewer, reviewer));
}

function record({ category, adequacy, comment, reviewer, at, isOutdated }, place) {
  return el(
    place ? "div.record.earlier" : "div.record",
    el("p", el("b", category), place && el("span.quiet", " (replaced)")),
    el("p", adequacy),
    comment && el("p.comment", comment),
    el("p.quiet", `${reviewer}, ${when(at)}`),
    !place && isOutdated && alert({ words: "Decisions have changed since this was recorded." }),
  );
}

function showForm(isShown) {
  form.hidden = !isShown;
  $("concluded").hidden = isShown;
  (isShown ? dialog.querySelector(".close") : $("next-case")).focus();
}

async function open() {
  const [asked] = await Promise.all([get("conclusions", here()), ledger.load()]);
  const { progress } = ledger;
  const subject = JSON.stringify([asked.name, asked.categories, asked.history.length]);
  if (subject !== drawnFor) drawForm(asked);
  drawnFor = subject;
  trouble.hidden = true;
  $("conclusion-title").textContent = `Conclusion for ${asked.name}`;
  $("conclusion-report").href = url("report.html", here());
  const confirmed = progress.classes.filter((entry) => entry.isFlagged && entry.confirmed);
  fill(
    $("basis"),
    tally(progress),
    confirmed.length && el("p", `Confirmed: ${confirmed.map((c) => `${c.confirmed} ${c.name}`).join("; ")}.`),
    progress.undecided && alert({ words: "Some flags are undecided. The report will list them as such." }),
    asked.alerts.map(alert),
  );
  fill($("records"), asked.history.map(record));
  if (!dialog.open) dialog.showModal();
  showForm(!asked.history.length);
}

form.onsubmit = async (event) => {
  event.preventDefault();
  form.inert = true; // a second click would record it twice
  try {
    await post("conclusions", { ...here(), ...Object.fromEntries(new FormData(form)) });
    otherTabs.postMessage("changed");
    await open();
  } catch (error) {
    trouble.textContent = `Not recorded. ${error.message}`;
    trouble.hidden = false;
  } finally {
    form.inert = false;
  }
};
$("conclude").onclick = open;
$("amend").onclick = () => showForm(true);
$("next-case").onclick = () => {
  dialog.close();
  openNextCase();
};
