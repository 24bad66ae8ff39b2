"""Whether the cells give away a wrongly stated pixel size. docs/accuracy.md has the method.

python -m benchmarks.pixel_size [--model morph] [--out DIR] [--factors 1,0.5,2] [MEASURE...]

The measures are `open`, `measure-only`, `files` and `suggestions`.
Each specimen is real fields laid side by side, in a file that states the true size times a factor.
"""

import argparse
import json
import logging
import math
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from csv import DictReader
from pathlib import Path

import cv2
import numpy as np
import tifffile

import wsi_screen
from benchmarks.harness import data
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.scale import FEWEST_NUCLEI, check_scale, rulers
from wsi_screen.store.layout import STORE_NAME

FACTORS = (1, 0.5, 2, 0.667, 1.5)
GAP_PX = 16
Specimen = tuple[str, np.ndarray, float]


def open_specimens() -> Iterator[Specimen]:
    cric = sorted({row["image"] for row in _rows("train/cric/val.csv")})
    for first in (0, 11, 22):
        yield f"cric-{first}", _laid_out([data() / "train/cric" / name for name in cric[first:][:4]]), 0.247
    fields = [row for row in _rows("train/lbc/fields.csv") if row["split"] == "val"]
    for slide in sorted({row["slide"] for row in fields})[::2]:
        paths = [data() / "train/lbc" / row["image"] for row in fields if row["slide"] == slide]
        yield f"lbc-{slide}", _laid_out(paths[:25]), 0.45
    yield "blood", _laid_out(_pictures("train/blood-pbc/images")[::8][:256], side_px=160), 0.25
    yield "lavage", _laid_out(_pictures("train/bal-equine/images")[:9]), 0.25
    yield "csf-pap", _part("csf-breast-pap", 12000, 12000, 3600), 0.2528
    yield "csf-mgg", _part("csf-sparse-mgg", 5500, 5500, 3600), 0.5056
    yield "smear", _part("smear-giemsa", 1500, 1300, 900), 0.5044


def measure_only_specimens() -> Iterator[Specimen]:
    for first in (0, 30):
        yield f"cytocrowd-{first}", _laid_out(_pictures("measure-only/cytocrowd/images")[first:][:4]), 0.25
    folder = data() / "measure-only/thyroid-fna"
    fields = json.loads((folder / "nuclei.json").read_bytes())["images"]  # a few are at another scale
    paths = sorted(folder / field["file_name"] for field in fields if field["mpp"] == 0.32)
    yield "thyroid-fna", _laid_out(paths[:4]), 0.32
    yield "thyroid-pap", _laid_out(_pictures("measure-only/thyroid-pap")[:9]), 0.25
    yield "herlev", tifffile.imread(data() / "measure-only/herlev/cells.svs"), 0.201


def _rows(name: str) -> list[dict[str, str]]:
    with (data() / name).open(encoding="utf-8") as table:
        return list(DictReader(table))


def _pictures(folder: str) -> list[Path]:
    return sorted((data() / folder).glob("*.jpg"))


def _part(slide: str, left: int, top: int, side: int) -> np.ndarray:
    return tifffile.imread(
        data() / f"slides/{slide}.svs", selection=np.s_[top : top + side, left : left + side]
    )


def _laid_out(paths: list[Path], side_px: int | None = None) -> np.ndarray:
    """`side_px` keeps only the middle of each field."""
    fields = [cv2.imread(path, cv2.IMREAD_COLOR_RGB) for path in paths]
    if side_px:
        fields = [
            cv2.getRectSubPix(f, (side_px, side_px), (f.shape[1] // 2, f.shape[0] // 2)) for f in fields
        ]
    across, step = math.ceil(len(fields) ** 0.5), np.max([f.shape[:2] for f in fields], axis=0) + GAP_PX
    pixels = np.full((*(step * (math.ceil(len(fields) / across), across)), 3), 240, np.uint8)
    for number, field in enumerate(fields):
        top, left = step * divmod(number, across)
        pixels[top : top + field.shape[0], left : left + field.shape[1]] = field
    return pixels


def _encoded(slide: Path, model: str, out: Path) -> EncodedSlide | None:
    if not list(out.glob(f"*/{STORE_NAME}")):
        wsi_screen.run(slide, domain="cervical", model=model, out=out, report=False)
    return next(map(EncodedSlide, out.glob(f"*/{STORE_NAME}")), None)


def stated_wrongly(
    specimens: Iterator[Specimen], factors: list[float], model: str, out: Path
) -> Iterator[tuple[str, float, EncodedSlide | None]]:
    for name, pixels, mpp in specimens:
        for factor in factors:
            path, per_cm = out / f"{name}.tif", 1e4 / (mpp * factor)
            tifffile.imwrite(
                path, pixels, tile=(256, 256), resolution=(per_cm, per_cm), resolutionunit="CENTIMETER"
            )
            yield name, factor, _encoded(path, model, out / f"{name}-{factor:g}")
            path.unlink()


def caught(specimens: Iterator[Specimen], factors: list[float], model: str, out: Path) -> None:
    stopped, missed = defaultdict(list), defaultdict(list)
    for name, factor, encoded in stated_wrongly(specimens, factors, model, out):
        if encoded and (encoded.rows("cells").objectness >= 0.3).sum() >= FEWEST_NUCLEI:
            (stopped if check_scale(encoded) else missed)[factor].append(name)
    for factor in factors:
        named = f"stopped: {stopped[factor]}" if factor == 1 else f"missed: {missed[factor]}"
        count = len(stopped[factor]) + len(missed[factor])
        print(
            f"stated x {factor:g}: {len(stopped[factor])} of {count} with enough cells are stopped; {named}"
        )


def files(model: str, out: Path, whole_slides: bool) -> None:
    """Files as they are. Only the two that `reported/mpp` misstates should be stopped."""
    paths = [
        "slides/csf-breast-pap-small.svs",
        "formats/same-cells/reference.svs",
        "formats/same-cells/scanned-at-20x.svs",
    ]
    paths += [
        "slides/csf-breast-pap.svs",
        "slides/csf-sparse-mgg.svs",
        "slides/smear-giemsa.svs",
    ] * whole_slides
    others = [*(data() / "formats/foreign").iterdir(), *(data() / "reported").rglob("*.svs")]
    for path in [*map(data().joinpath, paths), *others, *(data() / "reported/mpp").glob("*.tif")]:
        with suppress(wsi_screen.WsiScreenError):  # a file that is refused
            if encoded := _encoded(path, model, out / path.name):
                sizes = ", ".join(f"{ruler.size_um:.1f}" for ruler in rulers(encoded))
                print(
                    f"{path.name}: {'STOPPED' if check_scale(encoded) else 'passed'} ({sizes or 'few cells'})"
                )


def suggestions(out: Path) -> None:
    """What `inspect` makes of single fields, the finer ones shrunk in turn. Most true sizes are estimates."""
    sets = {"red-cells": 0.38, "packed-blood": 0.48, "cric": 0.247, "lbc": 0.45}
    for name, mpp in sets.items():
        paths, ratios = sorted((data() / "train" / name).rglob("*.jpg")), []
        for number, path in enumerate(paths[:: len(paths) // 6][:6]):
            zoom = 0.7 if number % 2 and mpp < 0.4 else 1
            pixels = cv2.resize(cv2.imread(path), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
            cv2.imwrite(out / "field.png", pixels)
            suggested = wsi_screen.inspect(out / "field.png")["suggested_mpp"]
            ratios.append(f"{suggested * zoom / mpp:.2f}" if suggested else "none")
        print(f"{name}, suggested over true: {', '.join(ratios)}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--model", default="morph")
    parser.add_argument("--out", type=Path, help="Keep the stores here, and reuse them. One folder a model.")
    parser.add_argument("--factors", type=lambda text: [*map(float, text.split(","))], default=FACTORS)
    parser.add_argument("--whole-slides", action="store_true", help="Screen the three large slides too.")
    parser.add_argument("measures", nargs="*", default=["open", "measure-only", "files", "suggestions"])
    arguments = parser.parse_args()
    logging.disable(logging.ERROR)
    with tempfile.TemporaryDirectory() as scratch:
        (out := arguments.out or Path(scratch)).mkdir(parents=True, exist_ok=True)
        for name in arguments.measures:
            print(f"== {name}")
            if name == "files":
                files(arguments.model, out, arguments.whole_slides)
            elif name == "suggestions":
                suggestions(out)
            else:
                specimens = {"open": open_specimens, "measure-only": measure_only_specimens}[name]()
                caught(specimens, arguments.factors, arguments.model, out)


if __name__ == "__main__":
    main()
