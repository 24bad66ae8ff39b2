"""Small files for tests, and readers for our outputs."""

import csv
import gzip
import json
import math
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import shapely
import tifffile

from wsi_screen.networks.model import read_spec
from wsi_screen.paths import bundled
from wsi_screen.training.synthetic.canvas import Canvas, Look

DATA = Path(__file__).parent / "data"
COMMAND = [sys.executable, "-m", "wsi_screen"]


def cli(*arguments, **options):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=600, **options
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


@contextmanager
def started(command, **options):
    """A process that never outlives its test."""
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def write_slide(path, pixels, mpp="0.5", *, levels=(1, 4), metadata="", label=None, **options):
    """An Aperio-style pyramid."""
    path.parent.mkdir(parents=True, exist_ok=True)
    height, width = pixels.shape[:2]
    options = {"compression": "jpeg", "compressionargs": {"level": 92}} | options
    with tifffile.TiffWriter(path) as tiff:
        for shrink in levels:
            level = cv2.resize(pixels, (width // shrink, height // shrink), interpolation=cv2.INTER_AREA)
            description = f"Aperio Image Library v12\n{width}x{height}|AppMag = 20|MPP = {mpp}{metadata}"
            tiff.write(level, tile=(256, 256), description=description, metadata=None, **options)
            if shrink == 1:
                tiff.write(
                    pixels[::16, ::16], description="Aperio Image Library v12\nthumbnail", metadata=None
                )
        if label is not None:
            tiff.write(label, description="Aperio Image Library v12\nlabel", subfiletype=1, metadata=None)
    return path


def zero_tiles(path, numbers):
    with tifffile.TiffFile(path) as tiff:
        spans = [(tiff.pages[0].dataoffsets[n], tiff.pages[0].databytecounts[n]) for n in numbers]
    with path.open("r+b") as file:
        for offset, count in spans:
            file.seek(offset)
            file.write(bytes(count))


def small_tiled_model(folder):
    """lite with small tiles, so that a small slide has many blocks."""
    folder.mkdir()
    (folder / "weights.safetensors").write_bytes(
        (bundled("models") / "lite/weights.safetensors").read_bytes()
    )
    spec = replace(read_spec(bundled("models") / "lite"), tile=256)
    (folder / "model.json").write_text(json.dumps(spec.to_json()))
    return folder


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def centres_of(rows):
    boxes = np.array([[float(row[k]) for k in ("x1", "y1", "x2", "y2")] for row in rows]).reshape(-1, 4)
    return (boxes[:, :2] + boxes[:, 2:]) / 2


def share_near(points, others, radius):
    return (np.hypot(*(points[:, None] - others[None]).T).min(axis=0) <= radius).mean()


def annotation(geometry, label=None):
    properties = {"objectType": "annotation"} | ({"classification": {"name": label}} if label else {})
    return {
        "type": "Feature",
        "id": str(uuid.uuid4()),
        "geometry": geometry.__geo_interface__,
        "properties": properties,
    }


def write_features(path, features):
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path


def qupath_features(path):
    """The file's features, after asserting everything that QuPath needs to import them unchanged."""
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        document = json.load(file)
    assert document["type"] == "FeatureCollection"
    features, colours = document["features"], {}
    assert len({uuid.UUID(feature["id"]) for feature in features}) == len(features)
    for feature in features:
        properties = feature["properties"]
        for geometry in (feature[key] for key in ("geometry", "nucleusGeometry") if key in feature):
            [ring] = geometry["coordinates"]
            assert geometry["type"] == "Polygon" and ring[0] == ring[-1] and shapely.Polygon(ring).is_valid
        assert properties["objectType"] == ("cell" if "nucleusGeometry" in feature else "detection")
        assert None not in properties.values()
        assert properties.keys() <= {
            "objectType",
            "classification",
            "measurements",
            "metadata",
            "name",
            "isLocked",
        }
        name, colour = properties["classification"]["name"], properties["classification"]["color"]
        assert name.strip() and ":" not in name and "\n" not in name
        assert [type(value) for value in colour] == [int] * 3 and colours.setdefault(name, colour) == colour
        assert all(math.isfinite(value) for value in properties.get("measurements", {}).values())
        assert all(isinstance(value, str) for value in properties.get("metadata", {}).values())
    return features


def wait_until(condition, patience_s=90):
    deadline = time.monotonic() + patience_s
    while not condition():
        assert time.monotonic() < deadline, "the awaited state never came"
        time.sleep(0.01)


def blocks_written(store):
    return len([path for path in store.glob("tiles/c.*") if path.suffix != ".partial"])


def with_a_sheet(pixels):
    canvas = Canvas(160, 160, np.random.default_rng(0))
    for row, column in np.ndindex(4, 4):
        x, y = 42.0 + 22 * column + 11 * (row % 2), 50.0 + 20 * row
        canvas.cell(x, y, Look(8, (1.15, 1.2, 0.7), 1.3, 15, (1.5, 0.8, 0.65), 0.4))
    pixels = pixels.copy()
    pixels[-160:, :160] = canvas.pixels(blur_px=0.7)
    return pixels
