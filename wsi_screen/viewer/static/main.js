// Every change of view goes through the address, and this shows the screen that the address names.
import { $, el, fill, say } from "review/dom.js";
import { pick, view } from "viewer/address.js";
import { getSlowly } from "viewer/api.js";
import { showCohort } from "viewer/cohort.js";
import { alert } from "viewer/parts.js";
import { leaveSlide, showSlide } from "viewer/slide.js";
import "viewer/teaching.js";
import { setOrder, showTopbar } from "viewer/topbar.js";

let showing = new AbortController();

function only(screen) {
  for (const id of ["cohort", "slide", "trouble"]) $(id).hidden = id !== screen;
  if (screen !== "slide") leaveSlide();
}

async function show() {
  showing.abort();
  const { signal } = (showing = new AbortController());
  const now = view();
  try {
    const screen = now.slide ? slideScreen(now, signal) : cohortScreen(now, signal);
    await Promise.all([screen, showTopbar(now, screen)]);
  } catch (error) {
    if (signal.aborted) return;
    only("trouble");
    fill(
      $("trouble"),
      alert({ words: error.message, isGrave: true }),
      el("p", el("a", { href: "#" }, "Back to the cohort")),
    );
  }
}

function slideScreen(now, signal) {
  $("cohort").hidden = $("trouble").hidden = true;
  return showSlide(now, signal);
}

async function cohortScreen(now, signal) {
  only(null);
  const cohort = await getSlowly("cohort", pick(now, ["vocab"]), "Scoring the cohort", signal);
  setOrder(cohort);
  showCohort(cohort);
  only("cohort");
}

addEventListener("hashchange", show);
addEventListener("unhandledrejection", (event) => say(event.reason.message, { isError: true }));
await show();
if (view().slide) setOrder(await getSlowly("cohort", { reviews: false }, "Listing the slides"));
