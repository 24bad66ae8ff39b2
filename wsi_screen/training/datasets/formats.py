"""COCO, YOLO, point CSV and QuPath GeoJSON."""

import json
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import yaml
from PIL import Image

from wsi_screen.errors import UsageError
from wsi_screen.files import read_text, tidy
from wsi_screen.qupath import read_objects
from wsi_screen.sheets import parse_number, read_sheet
from wsi_screen.training.datasets.images import LabelledImage

_IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff")
_FIELD_UM = 320


def read_dataset(
    path: Path, *, images: Path | None = None, mpp: float | None = None, split: str = "train"
) -> list[LabelledImage]:
    """`images` is the folder that file names start from or, for GeoJSON, the slide."""
    suffix = path.name.lower().removesuffix(".gz").rpartition(".")[2]
    try:
        if suffix in ("csv", "tsv"):
            found = _points(path, images or path.parent)
        elif suffix == "json":
            found = _coco(path, images)
        elif suffix in ("yaml", "yml"):
            found = _yolo(path, split)
        elif suffix == "geojson" and images:
            found = _qupath(path, images, mpp)
        else:
            raise UsageError(
                f"{path}: not a known kind of labels. Give COCO .json, YOLO .yaml, a .csv of points, or a "
                "QuPath .geojson together with its slide as `images`."
            )
    except (ValueError, KeyError, TypeError, IndexError, OSError, yaml.YAMLError) as cause:
        raise UsageError(f"{path}: these labels are malformed ({cause!r}). Export them again.") from None
    if not any(image.labels for image in found):
        raise UsageError(f"{path}: it labels no cells. Check that it is the right file.")
    return [replace(image, mpp=mpp or image.mpp) for image in found]


def _image(path: Path, cells: list[tuple[list[float], str]]) -> LabelledImage:
    boxes = np.array([box for box, _ in cells], np.float64).reshape(-1, 4)
    return LabelledImage(path, boxes, tuple(tidy(label) for _, label in cells))


def _relative(name: str) -> str:
    return name.strip().replace("\\", "/")


def _points(path: Path, root: Path) -> list[LabelledImage]:
    columns = {
        "image": ["file", "filename", "file name", "path"],
        "x": [],
        "y": [],
        "label": ["class", "category"],
    }
    cells = defaultdict(list)
    for row in read_sheet(path, columns, list(columns)):
        if not row["image"] or not row["label"]:
            raise UsageError(f"{row.where}: the image or the label is empty. Fill it in, or remove the row.")
        cells[_relative(row["image"])].append(([row.number("x"), row.number("y")] * 2, row["label"]))
    return [_image(root / name, points) for name, points in cells.items()]


def _coco(path: Path, root: Path | None) -> list[LabelledImage]:
    document = json.loads(read_text(path, max_mb=2000))
    names = {category["id"]: str(category["name"]) for category in document["categories"]}
    cells: dict[object, list[tuple[list[float], str]]] = defaultdict(list)
    crowds = defaultdict(list)
    for annotation in document["annotations"]:
        x, y, width, height = map(float, annotation["bbox"])
        if annotation.get("iscrowd"):
            crowds[annotation["image_id"]].append(len(cells[annotation["image_id"]]))
        cells[annotation["image_id"]].append(
            ([x, y, x + width, y + height], names[annotation["category_id"]])
        )
    if root is None:  # annotations commonly sit in a folder of their own, beside the images'
        first = _relative(document["images"][0]["file_name"])
        bases = [base / folder for base in (path.parent, path.parent.parent) for folder in ("", "images")]
        root = next((base for base in bases if (base / first).exists()), path.parent)
    return [
        replace(
            _image(root / _relative(entry["file_name"]), cells[entry["id"]]),
            mpp=float(entry["mpp"]) if entry.get("mpp") else None,
            crowd=tuple(crowds[entry["id"]]),
        )
        for entry in document["images"]
    ]


def _yolo(path: Path, split: str) -> list[LabelledImage]:
    config = yaml.load(read_text(path, max_mb=8), yaml.BaseLoader)  # every value stays text
    names = config["names"]
    names = (
        {int(key): name for key, name in names.items()} if isinstance(names, dict) else dict(enumerate(names))
    )
    root = path.parent / config.get("path", "")
    files: list[Path] = []
    for entry in [config[split]] if isinstance(config[split], str) else config[split]:
        if (root / entry).is_file():
            files += [
                root / _relative(line) for line in read_text(root / entry, max_mb=200).splitlines() if line
            ]
        else:
            files += sorted(
                file for file in (root / entry).rglob("*") if file.suffix.lower() in _IMAGE_SUFFIXES
            )
    return [_yolo_image(file, names) for file in files]


def _yolo_image(file: Path, names: dict[int, str]) -> LabelledImage:
    labels = Path(
        "/labels/".join(f"./{file.as_posix()}".rsplit("/images/", 1)).removeprefix("./")
    ).with_suffix(".txt")
    with Image.open(file) as image:
        size = np.array(image.size)
    cells = []
    for number, line in enumerate(read_text(labels, max_mb=200).splitlines() if labels.exists() else [], 1):
        values = np.array([parse_number(word) for word in line.split()], np.float64)
        if not len(values):
            continue
        if len(values) < 5 or len(values) % 2 == 0 or np.isnan(values).any() or values[0] not in names:
            raise UsageError(f"{labels}, line {number}: write a known class number, then x y width height.")
        points = values[1:].reshape(-1, 2) * size
        if len(points) == 2:  # a centre and a size; more points are an outline
            points = np.stack([points[0] - points[1] / 2, points[0] + points[1] / 2])
        cells.append(([*points.min(axis=0), *points.max(axis=0)], names[int(values[0])]))
    return _image(file, cells)


def _qupath(path: Path, slide_path: Path, mpp: float | None) -> list[LabelledImage]:
    """The slide is cut into overlapping fields wherever there are classified objects."""
    import shapely

    from wsi_screen.slides.opening import open_slide

    with open_slide(slide_path, mpp=mpp) as slide:
        mpp = slide.pixel_size.x_um
        if abs(slide.pixel_size.y_um / mpp - 1) > 0.02:
            raise UsageError(f"{slide_path}: training needs square pixels. Export the slide resampled.")
    cells = [
        (list(part.bounds), item.label)
        for item in read_objects(path)
        if item.label
        for part in shapely.get_parts(item.geometry)
    ]
    whole, side = _image(slide_path, cells), round(_FIELD_UM / mpp)
    fields = []
    for column, row in np.unique(whole.centres // side, axis=0).astype(int).tolist():
        left, top = column * side - side // 10, row * side - side // 10
        right, bottom = left + side * 6 // 5, top + side * 6 // 5
        inside = np.flatnonzero(
            ((whole.centres >= (left, top)) & (whole.centres < (right, bottom))).all(axis=1)
        )
        boxes, labels = whole.boxes[inside] - [left, top] * 2, tuple(whole.labels[i] for i in inside)
        fields.append(LabelledImage(slide_path, boxes, labels, mpp, (left, top, right, bottom)))
    return fields
