"""Options, declared once. The flags, the presets and the signature of `run` follow from these."""

# ruff: noqa: RUF009 (`option` makes a dataclass field)

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from functools import update_wrapper
from inspect import signature
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

PathLike = str | Path
Paths = PathLike | Iterable[PathLike]
DEFAULT_OUT = "wsi-screen-out"
TABLES = ("cells", "groups", "patches")

P = ParamSpec("P")
T = TypeVar("T")


def option(default: Any, metavar: str, help: str, *, flag: str = "", **preset: Any) -> Any:
    """A switch has no metavar, and its flag turns the default round.

    `preset=True` lets a file in `pipelines/` set it, within any limits that follow, such as `gt=0`.
    """
    return field(default=default, metadata={"metavar": metavar, "help": help, "flag": flag, "preset": preset})


@dataclass(frozen=True, kw_only=True)
class EncodeSettings:
    """What decides the features."""

    mpp: float | None = option(None, "X", "The slide's pixel size in µm, if the file lacks it or is wrong.")
    model_mpp: float | None = option(
        None, "X", "The pixel size that cytospm or lite is fed.", preset=True, gt=0
    )
    roi: PathLike | None = option(None, "FILE.geojson", "Screen only inside these QuPath annotations.")
    plane: int | None = option(None, "N", "A focal plane, from 0. Default: the sharpest.", preset=True, ge=0)
    icc: bool = option(True, "", "Ignore the slide's colour profile.", preset=True)
    lossless: bool = option(
        False, "", "Store features as float32, at up to four times the size.", preset=True
    )


@dataclass(frozen=True, kw_only=True)
class OutputSettings:
    min_score: float | None = option(
        None, "S", "Cells below it are unclassified. Default: the model's.", preset=True, ge=0, le=1
    )
    report: bool = option(True, "", "Write no HTML report.", preset=True)
    gzip: bool = option(False, "", "Compress the full GeoJSON; QuPath reads it as it is.", preset=True)
    uncropped: bool = option(False, "", "Use the coordinates of QuPath's --no-crop.", flag="--no-crop")


@dataclass(frozen=True, kw_only=True)
class RunOptions(OutputSettings, EncodeSettings):
    slides: Paths = field(kw_only=False)
    domain: str | None = option(None, "NAME", "cervical, urinary, respiratory, serous or thyroid.")
    vocab: PathLike | None = option(
        None, "FILE", "A vocabulary (YAML, JSON or CSV), or a built-in bank's name."
    )
    out: PathLike = option(DEFAULT_OUT, "DIR", "Where results go, a folder for each slide.")
    model: PathLike | None = option(
        None, "NAME_OR_PATH", "auto (the default), a name from `models list`, or a path.", preset=True
    )
    device: str | None = option(None, "D", "auto (the default), cpu, cuda or cuda:N.", preset=True)
    pipeline: PathLike | None = option(None, "FILE", "A preset: laptop, server, slurm, or your own.")
    workers: int | None = option(None, "N", "Start a local cluster of N workers.", preset=True, gt=0)
    scheduler: str | None = option(None, "ADDRESS", "A Dask cluster that shares these files.", preset=True)
    name: str | None = option(None, "NAME", "Name of the result files. Default: the vocabulary's.")
    overwrite: bool = option(False, "", "Replace a store of another slide, model or setting.")
    cases: bool = option(False, "", "Take each subfolder as one case, with one row in the table of cases.")
    progress: Any = None
    """An object with the methods of `cohort.tasks.Progress`."""


@dataclass(frozen=True, kw_only=True)
class Rows:
    """What the commands that read a store look at."""

    table: str = option("cells", "TABLE", "cells (the default), groups or patches.")
    embedding: str | None = option(None, "NAME", "One that `embed` added. Default: the model's own.")


RUN_OPTIONS = [declared.name for declared in fields(RunOptions) if declared.metadata]
OPTIONS = {declared.name: declared for declared in (*fields(RunOptions), *fields(Rows)) if declared.metadata}


def takes(options: Callable[P, Any]) -> Callable[[Callable[[dict[str, Any]], T]], Callable[P, T]]:
    """Give a function the arguments of a dataclass. It receives a dict of those that were given."""
    declared = signature(options)
    # None leaves a choice to the preset.
    presettable = {name for name, declared in OPTIONS.items() if declared.metadata["preset"]}
    parameters = [
        p.replace(default=None) if p.name in presettable else p for p in declared.parameters.values()
    ]

    def decorate(function: Callable[[dict[str, Any]], T]) -> Callable[P, T]:
        def public(*args: P.args, **kwargs: P.kwargs) -> T:
            return function(
                {k: v for k, v in declared.bind(*args, **kwargs).arguments.items() if v is not None}
            )

        vars(public)["__signature__"] = signature(function).replace(parameters=parameters)
        return update_wrapper(public, function)

    return decorate


def picked(kind: Any, options: Mapping[str, Any]) -> Any:
    """The dataclass `kind`, from those of `options` that it has."""
    return kind(**{each.name: options[each.name] for each in fields(kind) if each.name in options})
