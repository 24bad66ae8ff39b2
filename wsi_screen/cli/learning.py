"""The `train` and `eval` commands."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

import wsi_screen
from wsi_screen.cli import display, options
from wsi_screen.errors import UsageError


def train(
    recipe: Annotated[str, Argument(metavar="RECIPE", help="A YAML file, or the name of one in pipelines/.")],
    device: options.Device = None,
    changes: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Override a setting.")
    ] = None,
) -> None:
    """Train a model. Repeat the command to resume."""
    folder = wsi_screen.train(recipe, device=device or "auto", settings=dict(map(_setting, changes or [])))
    display.say(f"Use it with --model {folder}")


def _setting(change: str) -> tuple[str, Any]:
    import yaml

    key, equals, value = change.partition("=")
    try:
        if equals:
            return key, yaml.safe_load(value)
    except yaml.YAMLError:
        pass
    raise UsageError(f"--set {change}: write it as KEY=VALUE, for example steps=500.")


def evaluate(
    context: Context,
    labels: Annotated[
        Path, Argument(metavar="LABELS", help="COCO .json, YOLO .yaml, point .csv or QuPath .geojson.")
    ],
    vocab: Annotated[
        list[str] | None, Option(metavar="FILE", help="A vocabulary or bank; repeat it for several domains.")
    ] = None,
    domain: options.Domain = None,
    novel_labels: Annotated[Path | None, Option(metavar="LABELS", help="The novel split.")] = None,
    novel_vocab: Annotated[list[str] | None, Option(metavar="FILE", help="Its vocabularies.")] = None,
    images: Annotated[
        Path | None, Option(metavar="PATH", help="The images' folder or, for GeoJSON, the slide.")
    ] = None,
    model: options.Model = None,
    mpp: options.Mpp = None,
    letterbox: Annotated[
        bool, Option("--letterbox", help="Shrink each image to one tile, as the paper does.")
    ] = False,
    hit_um: Annotated[
        float | None, Option(metavar="X", help="Match centres within X µm. Default for points: 8.")
    ] = None,
    terms: Annotated[str, Option(help="The terms of the score to use.")] = "name,prototype,max",
    top_p: Annotated[float | None, Option(help="Override Top-P.")] = None,
    top_q: Annotated[float | None, Option(help="Override Top-Q.")] = None,
    device: options.Device = None,
    as_json: options.Json = False,
) -> None:
    """Measure a model on labelled images."""
    given = {name: value for name, value in context.params.items() if value is not None and name != "as_json"}
    given["terms"] = [term.strip() for term in terms.split(",")]
    figures = wsi_screen.evaluate(**given)
    if as_json:
        print(json.dumps(figures, indent=2))
        return
    for split in (name for name in ("base", "novel") if name in figures):
        part = figures[split]
        metrics = list(part["mean"])
        display.say(f"\n{split}: {part['images']} images, {part['matching']}")
        entries = [*part["classes"].items(), *part["groups"].items(), ("Mean over classes", part["mean"])]
        rows = [
            (name, entry.get("cells", ""), *(f"{entry[metric]:.3f}" for metric in metrics))
            for name, entry in entries
        ]
        display.table(["Class", "Cells", *metrics], rows, right=range(1, 5))
    if "average" in figures:
        averages = ", ".join(f"{metric} {value:.3f}" for metric, value in figures["average"].items())
        display.say(f"\nAverage of base and novel: {averages}")
