"""The `view` command."""

import gc
import logging
import webbrowser
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Annotated

from typer import Argument, Option

from wsi_screen.options import DEFAULT_OUT

log = logging.getLogger(__name__)


def view(
    out: Annotated[Path, Argument(help="The --out folder of a run.")] = Path(DEFAULT_OUT),
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="Default: any that is free.")] = 0,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
) -> None:
    """Look at the slides, ask for cells, decide and teach, in the browser."""
    from wsi_screen.viewer.server import Viewer

    gc.freeze()  # a large slide's old scores are collected at each edit, which need not search the libraries
    viewer = Viewer(out, port)
    print(viewer.address, flush=True)
    log.info("Whoever has that address on this machine can see the slides. Ctrl-C stops the viewer.")
    if not no_browser:
        Thread(target=webbrowser.open, args=[viewer.address], daemon=True).start()  # some browsers block
    with suppress(KeyboardInterrupt):  # the usual way to end, with every decision already on disk
        viewer.serve()
