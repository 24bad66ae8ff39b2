"""Notices, progress and tables. Users' text is never read as markup."""

import logging
import re
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self

from rich.console import Console

if TYPE_CHECKING:
    from rich.progress import TaskID

    from wsi_screen.outputs.results import SlideResult

stdout = Console(markup=False, highlight=False, emoji=False)
stderr = Console(markup=False, highlight=False, emoji=False, stderr=True, soft_wrap=True)

NOT_SCREENED = "not screened for"
_LOG_EVERY_S = 15
_TRUST_STYLES = {
    "trained": "green",
    "transferred": "yellow",
    "examples": "blue",
    "criteria": "cyan",
    "text-only": "yellow",
}

_NOT_SCREENED_AREAS = {
    "blank": "blank",
    "outside_roi": "outside the region",
    "unreadable": "unreadable",
    "blurred": "too blurred",
    "thick": "too thick",
    "not_specimen": "not specimen",
}
_CAUTIONS = {
    "transferred": "the model learned this class on another type of specimen. Check its cells.",
    "text-only": "the model never saw this class. It is a ranking to look through, not a count to believe.",
}


def printable(text: object) -> str:
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "?", str(text))


def say(text: object) -> None:
    stdout.print(printable(text), soft_wrap=True)


def short(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


class Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        marks = {logging.WARNING: ("Warning: ", "yellow"), logging.ERROR: ("Error: ", "red")}
        prefix, style = marks.get(record.levelno, ("", ""))
        stderr.print(prefix + printable(self.format(record)), style=style)


class Bars:
    """A bar per slide on a terminal, and an occasional line in a log."""

    def __init__(self) -> None:
        from rich import progress

        self._bars = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeRemainingColumn(),
            progress.TextColumn("left"),
            console=stderr,
            transient=True,
            refresh_per_second=2,
            redirect_stdout=False,
            disable=not stderr.is_terminal,
        )
        self._tasks: dict[str, TaskID] = {}
        self._logged_at = time.monotonic()

    def __enter__(self) -> Self:
        self._bars.start()
        return self

    def __exit__(self, *_: object) -> None:
        if stderr.is_terminal:
            self._bars.stop()

    def begin(self, slide: str, tiles: int) -> None:
        self._tasks[slide] = self._bars.add_task(printable(slide), total=tiles)

    def advance(self, slide: str, tiles: int) -> None:
        self._bars.advance(self._tasks[slide], tiles)
        if not stderr.is_terminal and time.monotonic() - self._logged_at > _LOG_EVERY_S:
            self._logged_at = time.monotonic()
            task = next(task for task in self._bars.tasks if task.id == self._tasks[slide])
            left = "" if task.time_remaining is None else f", {task.time_remaining:.0f} s left"
            stderr.print(f"{task.description}: {task.completed:.0f} of {task.total:.0f}{left}")

    def end(self, slide: str) -> None:
        if slide in self._tasks:
            self._bars.remove_task(self._tasks.pop(slide))


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], right: Sequence[int] = ()) -> None:
    from rich import box
    from rich.table import Table
    from rich.text import Text

    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, show_header=any(headings))
    for index, heading in enumerate(headings):
        grid.add_column(Text(heading), justify="right" if index in right else "left", overflow="fold")
    for row in rows:
        grid.add_row(*(Text(printable(cell), _TRUST_STYLES.get(str(cell), "")) for cell in row))
    # A pipe has no width to fit, and folded ids and paths could not be copied.
    (stdout if stdout.is_terminal else Console(width=1000, markup=False, highlight=False)).print(grid)


def show_slide(result: "SlideResult") -> None:
    summary = result.summary
    area, calibration = summary["area_mm2"], "" if summary["min_score_is_calibrated"] else ", uncalibrated"
    say(f"\n{result.name}: {summary['vocabulary']['name']} with {summary['provenance']['model']}")
    rows = [
        (c["name"], c["role"], NOT_SCREENED, "", "")
        if c["count"] is None
        else (c["name"], c["role"], f"{c['count']:,}", f"{c['top_score']:.2f}", c["trust"])
        for c in summary["classes"]
    ]
    label = f"Unclassified (below {summary['min_score']:g}{calibration})"
    rows.append((label, "", f"{summary['unclassified']:,}", "", ""))
    table(["Class", "Role", "Count", "Top score", "Trust"], rows, right=(2, 3))
    _explain_trust([result])
    if groups := summary.get("groups"):
        say(f"Groups: {groups['count']:,}, of which {groups['flagged']:,} flagged.")
    if summary.get("priority") is not None:
        say(f"Priority {summary['priority']:.2f}: an order for review, not a probability.")
    elif "priority" in summary:
        say("No priority: see the warning above.")
    left_out = "".join(
        f"; {area[key]:.3g} {words}" for key, words in _NOT_SCREENED_AREAS.items() if area[key]
    )
    say(f"Screened {area['screened']:.2f} of {area['slide']:.2f} mm²{left_out}.")
    for label, kind in (("Report:", "report"), ("QuPath:", "geojson")):
        if kind in result.files:
            say(f"{label} {short(result.files[kind])}")


def show_cohort(results: Sequence["SlideResult"]) -> None:
    totals: dict[tuple[str, str, str], int] = {}
    for entry in (entry for result in results for entry in result.summary.get("classes", [])):
        key = (entry["name"], entry["role"], "" if entry["count"] is None else entry["trust"])
        totals[key] = totals.get(key, 0) + (entry["count"] or 0)
    failed = [result for result in results if result.error]
    say(f"\n{len(results) - len(failed)} of {len(results)} slides done")
    if totals:
        rows = [(n, r, f"{k:,}" if t else NOT_SCREENED, t) for (n, r, t), k in totals.items()]
        table(["Class", "Role", "Count", "Trust"], rows, right=(2,))
    _explain_trust(results)
    if failed:
        table(["Failed", "Cause"], [(result.name, result.error) for result in failed])


def _explain_trust(results: Sequence["SlideResult"]) -> None:
    entries = (entry for result in results for entry in result.summary.get("classes", []))
    shown = {entry["trust"] for entry in entries if entry["count"] is not None}
    for trust, caution in _CAUTIONS.items():
        if trust in shown:
            say(f"{trust}: {caution}")
