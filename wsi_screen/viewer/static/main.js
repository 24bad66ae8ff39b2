// Every change of view goes through the address, and this shows the screen that the address names.
import { pick, view } from "./address.js";
import { get, getSlowly, url } from "./api.js";
import { showAsk } from "./ask.js";
import { $, el, fill, say } from "./dom.js";
import { alert } from "./parts.js";
import "./review/conclusion.js";
import { forgetShown, leaveSlide, showSlide } from "./slide/screen.js";
import { showSteps, showTopbar } from "./topbar.js";
import "./vocabulary/teaching.js";
import "./vocabulary/versions.js";
import { loadOrder, showWorklist } from "./worklist.js";

const REMEMBER_AFTER_MS = 500;
let showing = new AbortController();
let remembering;

function only(screen) {
  for (const id of ["cohort", "slide", "trouble"]) $(id).hidden = id !== screen;
  leaveSlide();
}

async function show() {
  showing.abort();
  const { signal } = (showing = new AbortController());
  const now = view();
  try {
    const screen = now.slide ? slideScreen(now, signal) : cohortScreen(now, signal);
    const opened = screen.catch(() => null);
    await Promise.all([screen, showTopbar(now, opened), showAsk(now, opened)]);
    rememberPlace();
  } catch (error) {
    if (signal.aborted) return;
    only("trouble");
    fill(
      $("trouble"),
      alert({ words: error.message, isGrave: true }),
      el("p", el("a", { href: "#" }, "Back to the worklist")),
    );
  }
}

function slideScreen(now, signal) {
  $("cohort").hidden = $("trouble").hidden = true;
  return showSlide(now, signal);
}

async function cohortScreen(now, signal) {
  only(null);
  showWorklist(await getSlowly("cohort", pick(now, ["vocab"]), "Scoring the cohort", signal));
  only("cohort");
}

/** The server keeps the place, since its port, and with it the browser's storage, changes at every start. */
function rememberPlace() {
  clearTimeout(remembering);
  const body = new Blob([JSON.stringify({ address: location.hash })], { type: "application/json" });
  remembering = setTimeout(() => navigator.sendBeacon(url("place"), body), REMEMBER_AFTER_MS);
}

addEventListener("hashchange", show);
addEventListener("refresh", () => {
  forgetShown();
  show();
});
addEventListener("noted", rememberPlace);
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  say(event.reason.message, { isError: true });
});
for (const dialog of document.querySelectorAll("dialog"))
  dialog.querySelector(".close").onclick = () => dialog.close("");

if (!location.href.includes("#")) history.replaceState(null, "", (await get("place")).address || "#");
await show();
if (view().slide) await loadOrder().then(showSteps);
