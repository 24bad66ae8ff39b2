"""Whether words find what they name: the share of a search's top 20 that labelled truth bears out.

python -m benchmarks.words [--model morph] [--keep FOLDER] [cric] [blood] [herlev] [cytocrowd]

An unlabelled cell counts as wrong. The lexicon is tuned on `cric` and `blood`, so those figures are reported
apart from the other laboratories'. The terms and their truth were fixed before any was tuned.
Two terms are refused because they failed here. The errors on `cytocrowd` were looked at, which changed some
descriptions.
"""

import argparse
import json
import logging
import tempfile
from collections.abc import Callable, Mapping
from csv import DictReader
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import tifffile

import wsi_screen
from benchmarks.harness import data
from wsi_screen.slides.readers.base import GLASS

TOP, HIT_UM, GAP_PX = 20, 8, 32
TUNED_ON = ("cric", "blood")

_HIGH_GRADE, _LOW_GRADE = ("ASC-H", "HSIL", "SCC"), ("ASC-US", "LSIL")
_ABNORMAL = (*_HIGH_GRADE, *_LOW_GRADE)
TERMS: dict[str, dict[str, tuple[str, ...]]] = {
    "cric": {
        "koilocytes": ("LSIL",),
        "LSIL": ("LSIL",),
        "high-grade cells": _HIGH_GRADE,
        "atypical cells": _ABNORMAL,
        "normal squamous cells": ("NILM",),
        "large dark nucleus": _ABNORMAL,
        "high N:C ratio": _HIGH_GRADE,
    },
    "blood": {
        "bilobed nucleus": ("nucleus_shape:segmented-bilobed",),
        "multilobed nucleus": ("nucleus_shape:segmented-multilobed",),
        "band-shaped nucleus": ("nucleus_shape:unsegmented-band",),
        "kidney-shaped nucleus": ("nucleus_shape:unsegmented-indented",),
        "round nucleus": ("nucleus_shape:unsegmented-round",),
        "vacuolated cytoplasm": ("cytoplasm_vacuole:yes",),
        "scant cytoplasm": ("nuclear_cytoplasmic_ratio:high",),
        "open chromatin": ("chromatin_density:loosely",),
        "coarse granules": ("granule_type:coarse",),
        "red granules": ("granule_colour:red",),
        "neutrophils": ("neutrophil",),
        "monocytes": ("monocyte",),
    },
    "herlev": {
        "columnar cells": ("columnar",),
        "superficial cells": ("superficial",),
        "intermediate cells": ("intermediate",),
        "mild dysplasia": ("mild dysplasia",),
        "severe dysplasia": ("severe dysplasia", "carcinoma in situ"),
        "enlarged nucleus": ("largest third of nuclei",),
        "very high N:C ratio": ("highest third of ratios",),
        "abundant cytoplasm": ("lowest third of ratios",),
    },
    "cytocrowd": {
        "endocervical cells": ("endocervical cell",),
        "metaplastic cells": ("metaplastic cell",),
        "dyskaryotic cells": _ABNORMAL,
        "mature squamous cells": ("other normal cell",),
    },
}


@dataclass(frozen=True)
class Labelled:
    """A slide, and the boxes of its labelled cells. A point is a box without a size."""

    slide: Path
    mpp: float
    boxes_px: np.ndarray
    labels: list[set[str]]

    def labels_at(self, point_px: np.ndarray) -> set[str]:
        """Those of every box that holds the point, or else of the nearest point in reach."""
        low, high = self.boxes_px[:, :2], self.boxes_px[:, 2:]
        gaps_um = np.hypot(*np.maximum(low - point_px, point_px - high).clip(0).T) * self.mpp
        is_near = (low == high).all(axis=1) & (gaps_um == gaps_um.min()) & (gaps_um <= HIT_UM)
        return set().union(*(self.labels[row] for row in np.flatnonzero((gaps_um == 0) | is_near)))


Marks = Mapping[Path, list[tuple[list[float], set[str]]]]
"""For each picture, its boxes and their labels."""


def cric(folder: Path, split: str = "val") -> Labelled:
    home, marks = data() / "train/cric", {}
    for row in _rows(home / f"{split}.csv"):
        point = [float(row["x"]), float(row["y"])]
        marks.setdefault(home / row["image"], []).append((point * 2, {row["label"]}))
    return _side_by_side(marks, folder / "cric.tif", 0.247)


def blood(folder: Path) -> Labelled:
    """The val cells that have attributes."""
    home = data() / "train/blood-pbc"
    attributes = {home / row.pop("image"): row for row in _rows(home / "attributes.csv")}
    marks = {
        image: [(box, labels | {f"{k}:{v}" for k, v in attributes[image].items()}) for box, labels in boxes]
        for image, boxes in _coco(home / "val.json").items()
        if image in attributes
    }
    return _side_by_side(marks, folder / "blood.tif", 0.25)


def herlev(folder: Path) -> Labelled:
    home = data() / "measure-only/herlev"
    document = json.loads((home / "cells.json").read_bytes())
    cells = document["cells"]
    area = np.array([cell["nucleus_area_um2"] for cell in cells])
    ratio = area / [cell["cell_area_um2"] for cell in cells]
    thirds = {
        "largest third of nuclei": area,
        "highest third of ratios": ratio,
        "lowest third of ratios": -ratio,
    }
    labels = [
        {cell["label"], *(name for name, values in thirds.items() if values[n] >= np.quantile(values, 2 / 3))}
        for n, cell in enumerate(cells)
    ]
    return Labelled(
        home / "cells.svs", document["mpp"], np.array([[c["x"], c["y"]] * 2 for c in cells]), labels
    )


def cytocrowd(folder: Path) -> Labelled:
    return _side_by_side(_coco(data() / "measure-only/cytocrowd/cells.json"), folder / "cytocrowd.tif", 0.25)


SETS: dict[str, Callable[[Path], Labelled]] = {
    read.__name__: read for read in (cric, blood, herlev, cytocrowd)
}


def screened(labelled: Labelled, model: str, out: Path) -> Path:
    options = {"domain": "cervical", "model": model, "mpp": labelled.mpp, "report": False}
    [result] = wsi_screen.run(labelled.slide, out=out, **options)
    if result.error:
        raise SystemExit(result.error)
    return out


def share_that_fits(term: str, truth: tuple[str, ...], labelled: Labelled, out: Path) -> float:
    """NaN if the term is refused."""
    if not (matches := wsi_screen.search(term, out=out, top=TOP).matches):
        return np.nan
    centres = (np.reshape(match.box_px, (2, 2)).mean(axis=0) for match in matches)
    return sum(bool(labelled.labels_at(centre) & {*truth}) for centre in centres) / TOP


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8") as table:
        return list(DictReader(table))


def _coco(path: Path) -> Marks:
    document = json.loads(path.read_bytes())
    names = {category["id"]: category["name"] for category in document["categories"]}
    images = {image["id"]: path.parent / image["file_name"] for image in document["images"]}
    marks: dict[Path, list] = {image: [] for image in images.values()}
    for mark in document["annotations"]:
        x, y, width, height = mark["bbox"]
        marks[images[mark["image_id"]]].append(([x, y, x + width, y + height], {names[mark["category_id"]]}))
    return marks


def _side_by_side(marks: Marks, slide: Path, mpp: float) -> Labelled:
    pictures = [cv2.imread(image, cv2.IMREAD_COLOR_RGB) for image in marks]
    height, width = np.max([picture.shape[:2] for picture in pictures], axis=0) + GAP_PX
    across = int(np.ceil(np.sqrt(len(pictures))))
    pixels = np.full((-(-len(pictures) // across) * height, across * width, 3), GLASS, np.uint8)
    boxes, labels = [], []
    for number, (picture, marked) in enumerate(zip(pictures, marks.values(), strict=True)):
        top, left = np.multiply(divmod(number, across), (height, width)) + GAP_PX // 2
        pixels[top : top + picture.shape[0], left : left + picture.shape[1]] = picture
        boxes += [np.add(box, [left, top] * 2) for box, _ in marked]
        labels += [names for _, names in marked]
    if not slide.exists():
        tifffile.imwrite(slide, pixels, tile=(256, 256))
    return Labelled(slide, mpp, np.array(boxes), labels)


def _summarise(title: str, shares: list[float]) -> None:
    if answered := [share for share in shares if not np.isnan(share)]:
        print(
            f"{title}: {np.mean(answered):.2f} over {len(answered)} terms, least {min(answered):.2f}; "
            f"{len(shares) - len(answered)} refused"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="morph")
    parser.add_argument("--keep", type=Path, help="Where to keep the slides and stores, for the next run.")
    parser.add_argument("sets", nargs="*", default=list(SETS))
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    shares: dict[str, list[float]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        (folder := arguments.keep or Path(scratch)).mkdir(exist_ok=True)
        for name in arguments.sets:
            labelled = SETS[name](folder)
            out = screened(labelled, arguments.model, folder / name)
            for term, truth in TERMS[name].items():
                share = share_that_fits(term, truth, labelled, out)
                shares.setdefault(name, []).append(share)
                count = sum(bool(labels & {*truth}) for labels in labelled.labels)
                print(f"{name}, {term!r}: {'refused' if np.isnan(share) else f'{share:.2f}'} ({count} fit)")
    _summarise("Tuned on", [share for name in shares if name in TUNED_ON for share in shares[name]])
    _summarise(
        "Other laboratories", [share for name in shares if name not in TUNED_ON for share in shares[name]]
    )
    _summarise("All", [share for of_set in shares.values() for share in of_set])


if __name__ == "__main__":
    main()
