// Every version that the vocabulary has had, any of which can be made the one in use again.
import { here, listing, refresh } from "../address.js";
import { get, post } from "../api.js";
import { $, el, say } from "../dom.js";
import { showSheet, table, when } from "../parts.js";
import { otherTabs } from "../review/ledger.js";

async function restore({ key, note }) {
  await post("vocabulary/restore", { ...here(), key }, "Scoring the slide");
  otherTabs.postMessage("changed");
  refresh(listing({}));
  $("sheet").close();
  say(`Restored: ${note}`);
}

$("versions-button").onclick = async () => {
  const { origin, versions } = await get("vocabulary/versions", here());
  const row = (version) => [
    version.note,
    version.at && when(version.at),
    version.isCurrent ? el("b", "In use") : el("button", { onclick: () => restore(version) }, "Restore"),
  ];
  showSheet(
    `Versions of ${origin}`,
    table(["Change", "When", ""], versions.map(row)),
    el("p.quiet", "Restoring one loses none of the others, and changes no decision."),
  );
};
