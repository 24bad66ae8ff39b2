"""The `embed` command."""

import shlex
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

import wsi_screen
from wsi_screen.cli import display, options


@options.with_flags("out", "device", "workers", "scheduler")
def embed(
    stores: Annotated[
        list[Path] | None, Argument(metavar="[STORE_OR_FOLDER...]", help="Default: all under --out.")
    ] = None,
    *,
    encoder: Annotated[
        str, Option(metavar="MODEL", help="timm:NAME, hf:NAME, open_clip:NAME or a model's folder.")
    ],
    table: Annotated[str, Option("--table", metavar="TABLE", help="cells, groups or patches.")] = "cells",
    crop_um: Annotated[
        float | None,
        Option(
            metavar="N", help="The width of a crop. Default: 56 for cells, 112 for patches, a whole group."
        ),
    ] = None,
    name: Annotated[
        str | None, Option("--name", metavar="NAME", help="For --embedding. Default: the encoder's.")
    ] = None,
    batch_size: Annotated[int | None, Option(metavar="N", help="Default: by the device.")] = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace another embedding that has this name.")
    ] = False,
    trust_remote_code: Annotated[
        bool, Option("--trust-remote-code", help="Run the Python code in a transformers model's repository.")
    ] = False,
    **flags: Any,
) -> None:
    """Add another encoder's embedding to stores. Repeat the command to resume."""
    with display.Bars() as bars:
        results = wsi_screen.embed(
            stores or (),
            encoder=encoder,
            table=table,
            crop_um=crop_um,
            name=name,
            batch_size=batch_size,
            overwrite=overwrite,
            trust_remote_code=trust_remote_code,
            progress=bars,
            **options.arguments(flags),
        )
    if done := [result for result in results if not result.error]:
        rows, usage = sum(result.rows for result in done), ["--table", table] * (table != "cells")
        display.say(
            f"{rows:,} {table} of {len(done):,} slide(s) are embedded in {done[0].channels} channels."
        )
        display.say(f"Use them with {shlex.join([*usage, '--embedding', done[0].name])}")
    if len(done) < len(results):
        raise Exit(1)
