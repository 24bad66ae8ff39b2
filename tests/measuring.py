"""A third model made from the interface alone: lite, with outlines and measurements drawn from its boxes."""

import json
from dataclasses import replace

import numpy as np

from wsi_screen.extract import groups
from wsi_screen.extract.stage_one import STAGES
from wsi_screen.geometry.boxes import centres
from wsi_screen.networks.catalog import ARCHITECTURES
from wsi_screen.networks.lite import Lite
from wsi_screen.networks.model import WEIGHTS_FILE, read_spec
from wsi_screen.networks.runtime.detector import Detector
from wsi_screen.paths import bundled
from wsi_screen.store.regions import Regions

ATYPIA_THRESHOLD = 0.7
ANGLES = np.linspace(0, 2 * np.pi, 32, endpoint=False)
CIRCLE = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])


class Measuring(Lite):
    """A nucleus is a circle half as wide as its box. Only cells at an even location have a cytoplasm."""

    name = "measuring"
    columns = {  # noqa: RUF012
        **dict.fromkeys(
            ("x", "y", "nucleus_area_um2", "cell_area_um2", "nc_ratio", "atypia", "nucleus_darkness"), ()
        ),
        **dict.fromkeys(("nucleus", "cytoplasm"), (32, 2)),
    }


def stage_one(*settings):
    detector = Detector(*settings)
    detect = detector.encode
    detector.encode = lambda tiles, frames: list(map(measure, detect(tiles), frames))
    return detector


def install(patch):
    patch.setitem(ARCHITECTURES, "measuring", Measuring())
    patch.setitem(STAGES, "measuring", stage_one)
    patch.setattr("wsi_screen.heads.cells.is_standard", lambda area, *_: area > 0)
    patch.setattr(
        groups, "_reach_um", lambda cells, reach=groups._reach_um: 4 * reach(cells)
    )  # cells lie apart


def measure(regions, frame):
    found = regions[frame.holds(regions.box)]
    centre, radius = centres(found.box), (found.box[:, 2] - found.box[:, 0]) / 4
    circle, scale = radius[:, None, None] * CIRCLE, np.where(found.location % 2, np.nan, 2)
    area = np.pi * radius**2 * frame.mpp.prod()
    columns = {
        "x": centre[:, 0],
        "y": centre[:, 1],
        "nucleus": centre[:, None] + circle,
        "cytoplasm": centre[:, None] + circle * scale[:, None, None],
        "nucleus_area_um2": area,
        "cell_area_um2": area * scale**2,
        "nucleus_darkness": area,
        "nc_ratio": 1 / scale**2,
        "atypia": (found.location % 97 + 0.5) / 100,
    }
    return Regions.pack(found.box, found.objectness, found.location, found.features(), "int16", columns)


def write_model(folder, **changes):
    folder.mkdir()
    (folder / WEIGHTS_FILE).symlink_to(bundled("models") / "lite" / WEIGHTS_FILE)
    own = {
        "name": "measuring",
        "architecture": "measuring",
        "detector_sha256": "0" * 64,
        "options": {"atypia_threshold": ATYPIA_THRESHOLD},
    }
    spec = replace(read_spec(bundled("models") / "lite"), **own | changes)
    (folder / "model.json").write_text(json.dumps(spec.to_json()))
    return folder
