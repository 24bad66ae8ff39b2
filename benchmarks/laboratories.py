"""How morph fares on other laboratories' cells and on negative slides. docs/accuracy.md has the method.

python -m benchmarks.laboratories [--model morph] [MEASURE...]
python -m benchmarks.laboratories --other-fold runs/morph-other-fold priority
"""

import argparse
import json
import logging
import tempfile
from collections import defaultdict
from csv import DictReader
from functools import cache, cached_property
from pathlib import Path

import cv2
import numpy as np
import tifffile
from scipy.spatial import KDTree
from sklearn.metrics import roc_auc_score

import wsi_screen
from benchmarks.harness import data
from wsi_screen.query.rules import UNEXPLAINED
from wsi_screen.slides.readers.base import GLASS
from wsi_screen.vocabulary.loading import load_vocabulary

BANKS = ("cervical", "thyroid", "urinary", "serous", "respiratory")
HIT_UM = 8
LBC_MPP, FIELDS_ACROSS, GAP_PX = 0.45, 4, 32
SQUAMOUS, COLUMNAR = ("superficial", "intermediate"), "columnar"
COLUMNS = ["slide", "id", "x", "y", "cell_score", "atypia", "nucleus_area_um2", "nc_ratio", "class"]


class Measures:
    def __init__(self, model: str, other_fold: str | None, scratch: Path) -> None:
        self._model, self._other_fold, self._scratch = model, other_fold, scratch
        self._screen_lbc = cache(self._screen_lbc)

    def herlev(self) -> None:
        truth, (cells, rows) = self._herlev_truth, self._herlev_cells
        is_abnormal, is_found = ~np.isin(truth["label"], [*SQUAMOUS, COLUMNAR]), rows >= 0
        flagged = _flagged(cells, "cervical")[rows] & is_found
        auroc = roc_auc_score(is_abnormal, cells["atypia"][rows] * is_found)
        print(f"Herlev: {is_found.sum()} of {len(rows)} cells found, AUROC of atypia {auroc:.3f}")
        for name, own in (
            ("abnormal", is_abnormal),
            ("normal squamous", np.isin(truth["label"], SQUAMOUS)),
            ("normal columnar", truth["label"] == COLUMNAR),
        ):
            print(f"Herlev, {name} cells flagged: {flagged[own].mean():.1%} of {own.sum()}")
        area, ratio = (np.where(is_found, cells[c][rows], np.nan) for c in ("nucleus_area_um2", "nc_ratio"))
        for name, error in (
            ("nuclear area, relative", np.abs(area / truth["nucleus_area_um2"] - 1)),
            ("N:C ratio", np.abs(ratio - truth["nc_ratio"])),
        ):
            print(
                f"Herlev, {name} error: {np.nanmedian(error):.3f}, given for {np.isfinite(error).mean():.1%}"
            )

    def negatives(self) -> None:
        out, _ = self._screen_lbc(self._model, "val")
        for bank in BANKS:
            cells = _cells(out, bank)
            is_negative = np.char.startswith(cells["slide"].astype(str), "NILM")
            flagged, is_sure = _flagged(cells, bank)[is_negative], cells["cell_score"][is_negative] >= 0.5
            slides = cells["slide"][is_negative]
            print(f"{len(set(slides[flagged]))} of {len(set(slides))} negative slides have a flag.")
            print(
                f"lbc val, negative slides, {bank}: {flagged.mean():.2%} of {len(flagged)} cells flagged; "
                f"{flagged[is_sure].mean():.2%} of the {is_sure.sum()} with a cell_score of 0.5 or more"
            )

    def priority(self) -> None:
        priorities = self._screen_lbc(self._model, "val")[1]
        _print_ranking("lbc val", priorities)
        if self._other_fold:
            others = self._screen_lbc(self._other_fold, "train")[1]
            _print_ranking("lbc train, by the other fold's model", others)
            _print_ranking("all of lbc, cross-validated", priorities | others)

    @cached_property
    def _herlev_truth(self) -> dict[str, np.ndarray]:
        labels = json.loads((data() / "measure-only/herlev/cells.json").read_bytes())
        names = ("label", "x", "y", "nucleus_area_um2", "cell_area_um2")
        truth = {name: np.array([cell[name] for cell in labels["cells"]]) for name in names}
        return truth | {"nc_ratio": truth["nucleus_area_um2"] / truth["cell_area_um2"], "mpp": labels["mpp"]}

    @cached_property
    def _herlev_cells(self) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """The table, and the row nearest to each labelled nucleus, or -1."""
        out, truth = self._scratch / "herlev", self._herlev_truth
        _run(data() / "measure-only/herlev/cells.svs", self._model, out)
        cells = _cells(out, "cervical")
        gaps, rows = KDTree(np.c_[cells["x"], cells["y"]]).query(np.c_[truth["x"], truth["y"]])
        return cells, np.where(gaps * truth["mpp"] <= HIT_UM, rows, -1)

    def _screen_lbc(self, model: str, split: str) -> tuple[Path, dict[str, float]]:
        """Each slide's fields, laid side by side on glass. Returns the results and each slide's priority."""
        fields, folder, out = defaultdict(list), self._scratch / split, self._scratch / f"{split}-results"
        with (data() / "train/lbc/fields.csv").open(encoding="utf-8") as table:
            for row in (row for row in DictReader(table) if row["split"] == split):
                fields[row["slide"]].append(
                    cv2.imread(data() / "train/lbc" / row["image"], cv2.IMREAD_COLOR_RGB)
                )
        folder.mkdir()
        for slide, own in fields.items():
            tifffile.imwrite(folder / f"{slide}.tif", side_by_side(own), tile=(256, 256))
        return out, {r.name: r.summary["priority"] for r in _run(folder, model, out, mpp=LBC_MPP)}


def side_by_side(fields: list[np.ndarray]) -> np.ndarray:
    step = max(max(field.shape) for field in fields) + GAP_PX
    pixels = np.full((-(-len(fields) // FIELDS_ACROSS) * step, FIELDS_ACROSS * step, 3), GLASS, np.uint8)
    for number, field in enumerate(fields):
        top, left = np.multiply(divmod(number, FIELDS_ACROSS), step) + GAP_PX // 2
        pixels[top : top + field.shape[0], left : left + field.shape[1]] = field
    return pixels


def _run(slides: Path, model: str, out: Path, **options: float) -> list[wsi_screen.SlideResult]:
    results = wsi_screen.run(slides, domain="cervical", model=model, out=out, report=False, **options)
    if errors := [result.error for result in results if result.error]:
        raise SystemExit(errors[0])
    return results


def _cells(out: Path, bank: str) -> dict[str, np.ndarray]:
    table = wsi_screen.cells(out=out, domain=bank, columns=COLUMNS)
    return {name: table[name].to_numpy() for name in COLUMNS}


def _flagged(cells: dict[str, np.ndarray], bank: str) -> np.ndarray:
    classes = (*load_vocabulary(bank).classes, UNEXPLAINED)
    return np.isin(
        cells["class"].astype(str), [c.name for c in classes if c.role in ("abnormal", "organism")]
    )


def _print_ranking(name: str, priorities: dict[str, float]) -> None:
    is_abnormal = [not slide.startswith("NILM") for slide in priorities]
    auroc = roc_auc_score(is_abnormal, list(priorities.values()))
    print(f"{name}: AUROC of priority {auroc:.3f} ({sum(is_abnormal)} of {len(priorities)} slides abnormal)")
    print(" ", ", ".join(f"{s} {priorities[s]:.2f}" for s in sorted(priorities, key=priorities.get)[::-1]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="morph")
    parser.add_argument("--other-fold", help="A model that learned from lbc's val slides alone.")
    parser.add_argument("measures", nargs="*", default=["herlev", "negatives", "priority"])
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch:
        measures = Measures(arguments.model, arguments.other_fold, Path(scratch))
        for name in arguments.measures:
            getattr(measures, name)()


if __name__ == "__main__":
    main()
