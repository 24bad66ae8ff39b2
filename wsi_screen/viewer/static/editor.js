// Edit a class. Each edit makes a new vocabulary with an address of its own, so Back undoes it.
import { $, number } from "review/dom.js";
import { go, listing, view } from "viewer/address.js";
import { post } from "viewer/api.js";

const dialog = $("editor");
const form = dialog.querySelector("form");
const trouble = form.querySelector(".alert");
const lines = (text) =>
  text
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean);

/** With no name, the class is a new one. The dialog is not modal, so that the gallery can be watched. */
export function editClass(slide, { name = "", role = "abnormal", prompts = [], where = [] }) {
  const values = { name, role, prompts: prompts.join("\n"), where: where.join("\n") };
  for (const [field, value] of Object.entries(values)) form.elements[field].value = value;
  setIsNew(!name);
  $("criteria").hidden = !slide.isMeasured && !where.length;
  $("edit-effect").textContent = "";
  trouble.hidden = true;
  dialog.show();
  form.elements.prompts.setSelectionRange(0, 0);
  form.elements[name ? "prompts" : "name"].focus();
}

function setIsNew(isNew) {
  form.elements.name.readOnly = !isNew; // decisions refer to a class by its name
  $("editor-title").textContent = isNew ? "New class" : "Edit class";
  $("remove-class").hidden = isNew;
}

async function apply(isRemoved) {
  const { name, role, prompts, where } = Object.fromEntries(new FormData(form));
  const { slide, vocab } = view();
  const edit = {
    name,
    role,
    prompts: lines(prompts),
    where: lines(where),
    is_new: !form.elements.name.readOnly,
    is_removed: isRemoved,
  };
  try {
    const edited = await post("vocabulary/edit", { slide, vocab, ...edit }, "Scoring the slide");
    trouble.hidden = true;
    setIsNew(false);
    $("edit-effect").textContent = `${number(edited.before)} → ${number(edited.after)} cells`;
    if (isRemoved) dialog.close();
    go({ vocab: edited.vocab, ...listing({ class: isRemoved ? null : edited.name }) });
  } catch (error) {
    trouble.textContent = error.message;
    trouble.hidden = false;
  }
}

form.onsubmit = (event) => {
  event.preventDefault();
  apply(false);
};
dialog.onkeydown = (event) => {
  if (event.key === "Escape") {
    dialog.close();
    event.target.blur(); // or the hidden dialog would keep the next key
  }
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  event.stopPropagation(); // no key pressed here decides a cell
};
$("remove-class").onclick = () => apply(true);
