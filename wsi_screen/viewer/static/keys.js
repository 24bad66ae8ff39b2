// Single keys, which work wherever the focus is unless that control has its own use for them.

const USES_LETTERS = "select, textarea, input:not([type=range], [type=checkbox], [type=radio])";
const USES_ARROWS = `${USES_LETTERS}, input, [data-own-arrows]`;

/** Many keyboards need AltGr, which is reported as Ctrl and Alt, or Option to type a sign such as `]`. */
function isBrowserShortcut({ key, ctrlKey, altKey, metaKey }) {
  return metaKey || (altKey ? /^\w/.test(key) : ctrlKey);
}

/** A held key acts once, unless `repeats`. */
export function bindKeys(actions, { repeats = false } = {}) {
  document.addEventListener("keydown", (event) => {
    const key = event.key.toLowerCase();
    // The focus can stay in a dialog that has closed until the page is next drawn.
    const target = event.target.closest("dialog:not([open])") ?? event.target;
    const isTaken = target.closest(key.startsWith("arrow") ? USES_ARROWS : USES_LETTERS);
    const isCovered = document.querySelector("dialog:modal");
    if (!Object.hasOwn(actions, key) || isTaken || isCovered || isBrowserShortcut(event)) return;
    if (key !== "escape") event.preventDefault();
    if (repeats || !event.repeat) actions[key]();
  });
}

/** Whether the keys are going into a field or a menu, from which the focus must then not be taken. */
export const isTyping = () => document.activeElement.matches(USES_LETTERS);

// A menu that was worked with the mouse gives the keys back. One worked with the keys keeps them.
let pointedAt = null;
document.addEventListener("pointerdown", ({ target }) => (pointedAt = target.closest("select") ?? pointedAt));
document.addEventListener("keydown", () => (pointedAt = null));
document.addEventListener("change", ({ target }) => target === pointedAt && !target.form && target.blur());
