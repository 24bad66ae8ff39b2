"""The `run`, `requery` and `demo` commands."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

import wsi_screen
from wsi_screen.cli import display, options

if TYPE_CHECKING:
    from wsi_screen import SlideResult


def demo(out: options.Out = Path("wsi-screen-demo")) -> None:
    """Draw a synthetic slide, screen it and requery it, offline."""
    with display.Bars() as bars:
        results = wsi_screen.demo(out, progress=bars)
    for result in results:
        _conclude([result])
    display.say(f"\nEverything is in {out}. The slide is synthetic; open a report in a browser.")


def run(
    slides: Annotated[
        list[Path], Argument(metavar="SLIDE_OR_FOLDER...", help="Slides, folders or a CSV manifest.")
    ],
    domain: options.Domain = None,
    vocab: options.Vocab = None,
    out: options.Out = options.OUT,
    model: options.Model = None,
    mpp: options.Mpp = None,
    model_mpp: options.ModelMpp = None,
    roi: options.Roi = None,
    plane: Annotated[
        int | None, Option(metavar="N", help="A focal plane, from 0. Default: each tile's sharpest.")
    ] = None,
    no_icc: Annotated[bool, Option("--no-icc", help="Ignore the slide's colour profile.")] = False,
    lossless: Annotated[
        bool, Option("--lossless", help="Store features as float32, at up to four times the size.")
    ] = False,
    min_score: options.MinScore = None,
    device: options.Device = None,
    pipeline: Annotated[
        str | None, Option(metavar="FILE", help="A preset: laptop, server, slurm, or your own.")
    ] = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    name: options.Name = None,
    no_report: options.NoReport = False,
    gzip: options.Gzip = False,
    no_crop: options.NoCrop = False,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace a store of another slide, model or setting.")
    ] = False,
) -> None:
    """Encode slides and score them. Repeat the command to resume."""
    with display.Bars() as bars:
        results = wsi_screen.run(
            slides,
            domain=domain,
            vocab=vocab,
            out=out,
            model=model,
            mpp=mpp,
            model_mpp=model_mpp,
            roi=roi,
            min_score=min_score,
            device=device,
            pipeline=pipeline,
            workers=workers,
            scheduler=scheduler,
            name=name,
            report=False if no_report else None,
            overwrite=overwrite,
            plane=plane,
            icc=False if no_icc else None,
            lossless=lossless or None,
            gzip=gzip or None,
            uncropped=no_crop,
            progress=bars,
        )
    _conclude(results)


def requery(
    stores: Annotated[
        list[Path] | None, Argument(metavar="[STORE_OR_FOLDER...]", help="Default: all under --out.")
    ] = None,
    vocab: options.Vocab = None,
    domain: options.Domain = None,
    examples: Annotated[
        Path | None, Option(metavar="FILE.geojson", help="Cells you classified, to learn from.")
    ] = None,
    out: options.Out = options.OUT,
    min_score: options.MinScore = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    name: options.Name = None,
    no_report: options.NoReport = False,
    gzip: options.Gzip = False,
    no_crop: options.NoCrop = False,
) -> None:
    """Score stored features against another vocabulary."""
    with display.Bars() as bars:
        results = wsi_screen.requery(
            stores or (),
            vocab=vocab,
            domain=domain,
            examples=examples,
            out=out,
            min_score=min_score,
            name=name,
            report=not no_report,
            gzip=gzip,
            uncropped=no_crop,
            workers=workers,
            scheduler=scheduler,
            progress=bars,
        )
    _conclude(results)


def _conclude(results: Sequence["SlideResult"]) -> None:
    if len(results) > 1:
        display.show_cohort(results)
    elif not results[0].error:
        display.show_slide(results[0])
    if any(result.error for result in results):
        raise Exit(1)
