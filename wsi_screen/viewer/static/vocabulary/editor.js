// Edit a class. Each edit makes a new version of the vocabulary, and the earlier ones can be restored.
import { listing, refresh } from "../address.js";
import { post } from "../api.js";
import { $, number } from "../dom.js";
import { otherTabs } from "../review/ledger.js";

const dialog = $("editor");
const form = dialog.querySelector("form");
const trouble = form.querySelector(".alert");
/** Text that was typed and not applied, by vocabulary and class. It is there when the class is next opened. */
const drafts = new Map();
/** What the editor was opened on. It writes there, whatever the page has gone on to show. */
let subject;

const lines = (text) => text.split("\n").filter((line) => line.trim());
const typed = () => Object.fromEntries(new FormData(form));
const draftKey = () => JSON.stringify([subject.vocab, subject.saved]);

/** With no name, the class is a new one. The dialog is not modal, so that the gallery can be watched. */
export function editClass(slide, { name = "", role = "", prompts = [], where = [] }) {
  const saved = { name, role, prompts: prompts.join("\n"), where: where.join("\n") };
  subject = { slide: slide.name, vocab: slide.origin, saved };
  show(drafts.get(draftKey()) ?? saved);
  $("criteria").hidden = !slide.isMeasured && !where.length;
  dialog.show();
  form.elements.prompts.setSelectionRange(0, 0);
  form.elements[name ? "prompts" : "name"].focus();
}

export function closeEditor() {
  if (dialog.contains(document.activeElement)) document.activeElement.blur(); // or it would keep the next key
  dialog.close();
}

function show(values, effect = "") {
  for (const [field, value] of Object.entries(values)) form.elements[field].value = value;
  const isNew = !subject.saved.name;
  form.elements.name.readOnly = !isNew; // decisions refer to a class by its name
  $("editor-title").textContent = isNew ? "New class" : "Edit class";
  $("remove-class").hidden = isNew;
  $("discard").hidden = !drafts.has(draftKey());
  $("edit-effect").textContent = drafts.has(draftKey()) ? "Not applied" : effect;
  trouble.hidden = true;
}

async function apply(isRemoved) {
  const { slide, vocab, saved } = subject;
  const values = typed();
  const edit = { ...values, prompts: lines(values.prompts), where: lines(values.where), is_new: !saved.name };
  try {
    const route = isRemoved ? "vocabulary/remove" : "vocabulary/edit";
    const { name, before, after } = await post(route, { slide, vocab, ...edit }, "Scoring the slide");
    drafts.delete(draftKey());
    subject.saved = { ...values, name };
    show(subject.saved, `${number(before)} → ${number(after)}`);
    if (isRemoved) closeEditor();
    otherTabs.postMessage("changed");
    refresh(isRemoved || dialog.open ? listing({ class: isRemoved ? null : name }) : {});
  } catch (error) {
    trouble.textContent = `Not saved. ${error.message}`;
    trouble.hidden = false;
  }
}

form.oninput = () => {
  drafts.set(draftKey(), typed());
  show({});
};
form.onsubmit = (event) => {
  event.preventDefault();
  apply(false);
};
dialog.onkeydown = (event) => {
  if (event.key === "Escape") closeEditor();
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  event.stopPropagation(); // no key pressed here decides a cell
};
$("remove-class").onclick = () => apply(true);
$("discard").onclick = () => {
  drafts.delete(draftKey());
  show(subject.saved);
};
