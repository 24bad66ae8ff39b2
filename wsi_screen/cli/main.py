"""The entry point: every command, and how failures reach the user."""

import gc
import io
import logging
import os
import sys
from typing import Annotated

import typer

from wsi_screen import __version__
from wsi_screen.cli import (
    banks,
    decisions,
    display,
    embed,
    export,
    inspect,
    learning,
    lessons,
    run,
    search,
    study,
    view,
)
from wsi_screen.errors import WsiScreenError

app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)
for command in (
    run.demo,
    run.run,
    run.requery,
    view.view,
    search.search,
    search.index,
    embed.embed,
    study.study,
    export.export,
    inspect.inspect,
    learning.train,
):
    app.command()(command)
app.command("eval")(learning.evaluate)
app.add_typer(banks.vocab, name="vocab")
app.add_typer(lessons.lessons, name="lessons")
app.add_typer(decisions.decisions, name="decisions")
app.add_typer(banks.models, name="models")

_INTERRUPTED = 130
_OBJECTS_PER_COLLECTION = 100_000
"""At Python's own rate, looking for garbage among the imports takes a tenth of a requery."""


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"wsi-screen {__version__}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Encode a cytology slide once, then ask it anything. Research software, not a diagnostic device."""


def main() -> None:
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8")  # a redirected vocabulary must not depend on the locale
    log = logging.getLogger("wsi_screen")
    log.handlers, log.propagate = [display.Notices()], False
    log.setLevel(logging.DEBUG if os.environ.get("WSI_SCREEN_DEBUG") else logging.INFO)
    try:
        app(prog_name="wsi-screen")
    except WsiScreenError as error:
        log.error("%s", error)
        sys.exit(error.exit_status)
    except SystemExit as ending:
        if ending.code == _INTERRUPTED:
            log.warning("Stopped. Finished work is kept: repeat the same command to resume.")
        raise
    finally:
        gc.freeze()  # or the exit would look for garbage in every library
