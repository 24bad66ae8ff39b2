"""Any file of cell labels. COCO, YOLO and points are read here."""

import logging
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import yaml
from PIL import Image
from pydantic import BaseModel, ConfigDict, NonNegativeFloat, ValidationError

from wsi_screen.errors import SlideError, UsageError
from wsi_screen.files import read_text, tidy
from wsi_screen.sheets import parse_number, read_sheet
from wsi_screen.slides.formats import PICTURE_SUFFIXES
from wsi_screen.slides.opening import open_slide
from wsi_screen.training.datasets.images import LabelledImage, marked, orientation_of, upright_size
from wsi_screen.training.datasets.slides import from_decisions, from_qupath

log = logging.getLogger(__name__)

_IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff")
_POINT_COLUMNS = {
    "image": ("file", "filename", "file name", "path"),
    "x": (),
    "y": (),
    "label": ("class", "category"),
}
_DECISION_COLUMNS = (
    "slide",
    "fingerprint",
    "mpp",
    "table",
    "id",
    "x1",
    "y1",
    "x2",
    "y2",
    "role",
    "domain",
    "at",
)
_LARGEST_SHARE = 2
"""A YOLO box may reach a little past its image."""


def read_dataset(
    path: Path, *, images: Path | None = None, mpp: float | None = None, split: str = "train"
) -> list[LabelledImage]:
    """`images` is the folder that file names start from or, for GeoJSON, the slide."""
    suffix = path.name.lower().removesuffix(".gz").rpartition(".")[2]
    try:
        if suffix in ("csv", "tsv"):
            found = _sheet(path, images, mpp)
        elif suffix == "json":
            found = _coco(path, images)
        elif suffix in ("yaml", "yml"):
            found = _yolo(path, split)
        elif suffix == "geojson" and images:
            found = from_qupath(path, images, mpp)
        else:
            raise UsageError(
                f"{path}: not a known kind of labels. Give COCO .json, YOLO .yaml, a .csv of points or "
                "of decisions, or a QuPath .geojson together with its slide as `images`."
            )
    except (ValueError, KeyError, TypeError, IndexError, AttributeError, OSError, yaml.YAMLError) as cause:
        said = f"it lacks {cause}" if isinstance(cause, KeyError) else tidy(str(cause))
        raise UsageError(f"{path}: these labels are malformed ({said}). Export them again.") from None
    if not any(image.labels for image in found):
        raise UsageError(f"{path}: it labels no cells. Check that it is the right file.")
    return [replace(image, mpp=mpp or image.mpp or _stated_mpp(image.path)) for image in found]


def _stated_mpp(path: Path) -> float | None:
    """A camera's picture never states a true one, but a TIFF may."""
    if path.suffix.lower() not in PICTURE_SUFFIXES:
        with suppress(SlideError), open_slide(path) as slide:
            return slide.pixel_size.x_um
    return None


def _relative(name: str) -> str:
    return name.strip().replace("\\", "/")


def _sheet(path: Path, images: Path | None, mpp: float | None) -> list[LabelledImage]:
    """Points, or the decisions of a review."""
    rows = read_sheet(path, _POINT_COLUMNS | dict.fromkeys(_DECISION_COLUMNS, ()), list(_POINT_COLUMNS))
    for row in rows:
        if not row["image"] or not row["label"]:
            raise UsageError(f"{row.where}: the image or the label is empty. Fill it in, or remove the row.")
    if any(row["fingerprint"] for row in rows):
        return from_decisions(rows, images, mpp)
    points = defaultdict(list)
    for row in rows:
        points[_relative(row["image"])].append(([row.number("x"), row.number("y")] * 2, row["label"]))
    return [marked((images or path.parent) / name, marks) for name, marks in points.items()]


class _Entry(BaseModel):
    """Exporters differ on whether ids and flags are numbers or text, so `"0"` must mean what `0` does."""

    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)


class _Category(_Entry):
    id: str
    name: str


class _Image(_Entry):
    id: str
    file_name: str
    width: NonNegativeFloat | None = None
    height: NonNegativeFloat | None = None
    mpp: NonNegativeFloat | None = None


class _Annotation(_Entry):
    image_id: str
    category_id: str
    bbox: tuple[float, float, float, float]
    iscrowd: bool | None = None


class _Coco(_Entry):
    categories: list[_Category]
    images: list[_Image]
    annotations: list[_Annotation]


def _coco(path: Path, root: Path | None) -> list[LabelledImage]:
    try:
        document = _Coco.model_validate_json(read_text(path, max_mb=2000))
    except ValidationError as error:
        first = error.errors()[0]
        raise ValueError(f"{'.'.join(map(str, first['loc'])) or 'the file'}: {first['msg']}") from None
    names = {category.id: category.name for category in document.categories}
    annotated = defaultdict(list)
    for annotation in document.annotations:
        annotated[annotation.image_id].append(annotation)
    if strays := annotated.keys() - {entry.id for entry in document.images}:
        log.warning("%s: ignoring the cells of %d image(s) that `images` does not list.", path, len(strays))
    if root is None:  # annotations commonly sit in a folder of their own, beside the images'
        name = _relative(document.images[0].file_name)
        bases = [base / folder for base in (path.parent, path.parent.parent) for folder in ("", "images")]
        root = next((base for base in bases if (base / name).exists()), path.parent)
    found = []
    for entry in document.images:
        annotations = annotated[entry.id]
        cells = [([*a.bbox[:2], *np.add(a.bbox[:2], a.bbox[2:])], names[a.category_id]) for a in annotations]
        crowd = tuple(index for index, annotation in enumerate(annotations) if annotation.iscrowd)
        size = (round(entry.width), round(entry.height)) if entry.width and entry.height else None
        image = marked(root / _relative(entry.file_name), cells)
        found.append(replace(image, mpp=entry.mpp or None, crowd=crowd, size_px=size))
    return found


def _yolo(path: Path, split: str) -> list[LabelledImage]:
    config = yaml.load(read_text(path, max_mb=8), yaml.BaseLoader)  # every value stays text
    names = config["names"]
    names = dict(names.items() if isinstance(names, dict) else enumerate(names))
    names = {int(number): name for number, name in names.items()}
    splits = {key.casefold(): value for key, value in config.items()}
    root, entries = path.parent / config.get("path", ""), splits[split]
    files: list[Path] = []
    for entry in [entries] if isinstance(entries, str) else entries:
        if (root / entry).is_file():
            lines = read_text(root / entry, max_mb=200).splitlines()
            files += [root / _relative(line) for line in lines if line]
        else:
            files += sorted(
                file for file in (root / entry).rglob("*") if file.suffix.lower() in _IMAGE_SUFFIXES
            )
    return [_yolo_image(file, names) for file in files]


def _yolo_image(file: Path, names: dict[int, str]) -> LabelledImage:
    twin = "/labels/".join(f"./{file.as_posix()}".rsplit("/images/", 1))
    labels = Path(twin.removeprefix("./")).with_suffix(".txt")
    with Image.open(file) as image:
        size = upright_size(image.size, orientation_of(file))
    cells = []
    for number, line in enumerate(read_text(labels, max_mb=200).splitlines() if labels.exists() else [], 1):
        values = np.array([parse_number(word) for word in line.split()], np.float64)
        if not len(values):
            continue
        if len(values) < 5 or len(values) % 2 == 0 or np.isnan(values).any() or values[0] not in names:
            raise UsageError(f"{labels}, line {number}: write a known class number, then x y width height.")
        if values[1:].max() > _LARGEST_SHARE:
            raise UsageError(f"{labels}, line {number}: give shares of the image from 0 to 1, not pixels.")
        points = values[1:].reshape(-1, 2) * size
        if len(points) == 2:  # a centre and a size; more points are an outline
            points = np.stack([points[0] - points[1] / 2, points[0] + points[1] / 2])
        cells.append(([*points.min(axis=0), *points.max(axis=0)], names[int(values[0])]))
    return replace(marked(file, cells), size_px=size)
