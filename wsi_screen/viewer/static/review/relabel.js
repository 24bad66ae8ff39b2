// Asking for a label. It is a list of buttons, since a menu would commit at the first arrow key.
import { $, dot, el, fill } from "../dom.js";

const dialog = $("relabel");
const form = dialog.querySelector("form");
const [box, list, roles] = [form.elements.label, dialog.querySelector(".choices"), $("new-label")];

/** Resolves to one of `choices`, to `{ name, role }` for a new label, or to null if cancelled. */
export function askForLabel(choices, what) {
  let chosen = null;
  const finish = (choice) => {
    chosen = choice;
    dialog.close();
  };
  const button = (choice, place) =>
    el(
      "button",
      { type: "button", onclick: (event) => event.detail < 2 && finish({ name: choice.name }) },
      dot(choice.color),
      el("span", choice.name),
      place < 9 && !box.value && el("kbd", `${place + 1}`),
    );
  const typed = () => box.value.trim().toLowerCase();
  const exact = () => choices.find(({ name }) => name.toLowerCase() === typed());

  box.oninput = () => {
    fill(list, choices.filter(({ name }) => name.toLowerCase().includes(typed())).map(button));
    roles.hidden = roles.disabled = !typed() || Boolean(exact());
    roles.querySelector("legend b").textContent = box.value.trim();
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    finish(exact() ? { name: exact().name } : { name: box.value.trim(), role: form.elements.role.value });
  };
  dialog.onkeydown = (event) => {
    if (!dialog.open) return;
    event.stopPropagation(); // or the digit that closes the dialog would also label the next cell
    if (roles.contains(event.target)) return;
    const [stops, step] = [[box, ...list.children], { ArrowDown: 1, ArrowUp: -1 }[event.key]];
    if (step) stops[stops.indexOf(event.target) + step]?.focus();
    else if (/^[1-9]$/.test(event.key) && !box.value) list.children[event.key - 1]?.click();
    else if (event.key === "Enter" && event.target === box)
      form.requestSubmit(); // its button may be disabled
    else return;
    event.preventDefault();
  };
  $("relabel-title").textContent = `Relabel ${what} as`;
  form.reset();
  box.oninput();
  dialog.showModal();
  (matchMedia("(pointer: coarse)").matches ? list.firstChild : box).focus(); // a tablet's keyboard would cover it
  return new Promise((resolve) => (dialog.onclose = () => resolve(chosen)));
}
