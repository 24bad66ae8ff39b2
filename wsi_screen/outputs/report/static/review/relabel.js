// Asking for a label. It is a list of buttons, since a menu would commit at the first arrow key.
import { $, counted, dot, el, fill } from "review/dom.js";

/** Resolves to the name of one of `choices` or of a new class, or to "" if cancelled. */
export function askForLabel(choices, cellCount) {
  const dialog = $("relabel");
  const form = dialog.querySelector("form");
  const buttons = choices.map(({ name, color }, place) =>
    el(
      "button",
      { type: "button", onclick: (event) => event.detail < 2 && dialog.close(name) },
      dot(color),
      el("span", name),
      place < 9 && el("kbd", `${place + 1}`),
    ),
  );
  dialog.querySelector("h2").textContent = `Relabel ${counted(cellCount, "cell")} as`;
  fill(dialog.querySelector(".choices"), buttons);
  form.reset();
  form.onsubmit = (event) => {
    event.preventDefault();
    dialog.close(form.elements.label.value.trim());
  };
  dialog.onkeydown = (event) => {
    if (!dialog.open) return;
    event.stopPropagation(); // or the digit that closes the dialog would also label the next cell
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) buttons[buttons.indexOf(event.target) + step]?.focus();
    else if (/^[1-9]$/.test(event.key) && !form.contains(event.target)) buttons[event.key - 1]?.click();
  };
  dialog.querySelector(".close").onclick = () => dialog.close("");
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue)));
}
