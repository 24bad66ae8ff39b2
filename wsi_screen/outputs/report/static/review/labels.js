// A cell has at most one label: a class's name, or "Not NAME", which says only what the cell is not.

const REJECTED_PREFIX = "Not ";

export const rejection = (className) => REJECTED_PREFIX + className;
export const isRejection = (label) => label.startsWith(REJECTED_PREFIX);

/** What a label means for a card. The words always name the label, since a cell can be in two galleries. */
export function verdict(cell, label) {
  if (!label) return { state: "undecided", words: "" };
  if (label === cell.className) return { state: "accepted", words: `✓ ${label}` };
  if (label === rejection(cell.className)) return { state: "rejected", words: `✕ ${label}` };
  return isRejection(label) ? { state: "noted", words: label } : { state: "relabelled", words: `→ ${label}` };
}
