// Single keys, which work wherever the focus is unless that control has its own use for them.

const TEXT_FIELD = "textarea, input:not([type=range], [type=checkbox], [type=radio])";
const USES_ARROWS = "select, input, [data-own-arrows]";

/** A held key acts once, unless `repeats`. */
export function bindKeys(actions, { repeats = false } = {}) {
  document.addEventListener("keydown", (event) => {
    const key = event.key.toLowerCase();
    // The focus can stay in a dialog that has closed until the page is next drawn.
    const target = event.target.closest("dialog:not([open])") ?? event.target;
    const isTaken = target.closest(key.startsWith("arrow") ? `${TEXT_FIELD}, ${USES_ARROWS}` : TEXT_FIELD);
    const isCovered = document.querySelector("dialog:modal");
    if (
      !Object.hasOwn(actions, key) ||
      isTaken ||
      isCovered ||
      event.ctrlKey ||
      event.metaKey ||
      event.altKey
    )
      return;
    if (key !== "escape") event.preventDefault();
    if (repeats || !event.repeat) actions[key]();
  });
}
