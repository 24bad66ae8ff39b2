// A cell or group has at most one label: a class's name, or a rejection.

export const NOT_A_FINDING = "Not a finding";

/** "Not CLASS" rejects a cell from that class alone. */
const isRejection = (label) => label.startsWith("Not ");

/** What a label means for a card. The words always name the label, since a cell can be in two galleries. */
export function verdict(cell, label) {
  if (!label) return { state: "undecided", words: "" };
  if (label === cell.className) return { state: "accepted", words: `✓ ${label}` };
  if (isRejection(label)) return { state: "rejected", words: `✕ ${label}` };
  return { state: "relabelled", words: `→ ${label}` };
}

const NOUNS = { groups: "group", patches: "patch" };

export const nounOf = ({ table }) => NOUNS[table] ?? "cell";

export const nameOf = (cell) => cell.className ?? (cell.table === "patches" ? "Patch" : "Unclassified");
