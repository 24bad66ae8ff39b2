"""The `study` command, and what `requery --head` prints."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import wsi_screen
from wsi_screen.cli import display, options

if TYPE_CHECKING:
    from wsi_screen import SlideResult

log = logging.getLogger(__name__)


@options.with_flags("domain", "vocab", "table", "embedding", "out")
def study(
    labels: Annotated[
        Path, Argument(metavar="LABELS.csv", help="A table with `slide` or `case`, and `diagnosis`.")
    ],
    negative: Annotated[
        list[str] | None,
        Option(
            metavar="DIAGNOSIS", help="A negative diagnosis. NILM, benign and the like are known. Repeatable."
        ),
    ] = None,
    sensitivity: Annotated[float, Option(metavar="S", help="What the threshold must reach.")] = 0.95,
    name: Annotated[str, Option("--name", metavar="NAME", help="Its folder in OUT/studies.")] = "study",
    **flags: Any,
) -> None:
    """Measure the results against known diagnoses, and learn a model from them."""
    from wsi_screen.study.controls import CONTROLS

    with display.Bars() as bars:
        result = wsi_screen.study(
            labels,
            negative=negative or (),
            sensitivity=sensitivity,
            name=name,
            **options.arguments(flags),
            progress=bars,
        )
    summary = result.summary
    priority, model = summary["priority"], summary["model"]
    for caution in summary["cautions"]:
        display.say(caution)
    for notice in summary["notices"]:
        log.warning("%s", notice)
    counts = (
        f"{n} {name}" + " (negative)" * (name in summary["negative"])
        for name, n in summary["diagnoses"].items()
    )
    display.say(f"\n{summary['cases']} cases from {summary['patients']} patients: {', '.join(counts)}")
    rows = [("Priority", *_area(priority)), ("Learned model", *_area(model))]
    if elsewhere := model.get("leave_one_site_out"):
        rows.append(("Learned model, at a site left out", *_area(elsewhere)))
    rows += [
        (f"Control: {CONTROLS[key]}", *_area({"auroc": value})) for key, value in summary["controls"].items()
    ]
    display.table(["On cases left out", "AUROC", "95% interval"], rows, right=(1,))
    if "threshold" in priority:
        rates = (_rate(priority[key]) for key in ("sensitivity", "specificity"))
        display.say(
            "At a priority of {:g}: sensitivity {}, specificity {}.".format(priority["threshold"], *rates)
        )
        missed, alarms, spared = len(priority["missed"]), len(priority["false_alarms"]), priority["spared"]
        display.say(
            f"It spares {spared['value']:.0%} of the cases: {missed} missed, {alarms} false alarm(s)."
        )
    for label, kind in (("Report:", "report"), ("Head:  ", "head")):
        if kind in result.files:
            display.say(f"{label} {display.short(result.files[kind])}")


def show_predictions(results: Sequence["SlideResult"]) -> None:
    """A line for each case, or for each slide that has no case."""
    by_name = {}
    for result in results:
        if prediction := result.summary.get("prediction"):
            case = prediction["case"] or prediction
            by_name[case.get("name", result.name)] = case
    if not by_name:
        return
    display.say("")
    for caution in dict.fromkeys(caution for case in by_name.values() for caution in case["cautions"]):
        display.say(caution)
    rows = [
        (name, best, f"{case['probabilities'][best]:.2f}")
        if (best := case["predicted"])
        else (name, "not guessed", "")
        for name, case in by_name.items()
    ]
    display.table(["Case", "Predicted", "Probability"], rows, right=(2,))


def _area(figure: dict[str, Any]) -> tuple[str, str]:
    if figure["auroc"] is None:
        return "none", ""
    return f"{figure['auroc']:.2f}", "{:.2f} to {:.2f}".format(
        *figure["interval"]
    ) if "interval" in figure else ""


def _rate(figure: dict[str, Any]) -> str:
    return "{:.0%} ({:.0%} to {:.0%})".format(figure["value"], *figure["interval"])
