"""Cells that the user classified, found again in the store and turned into a taught vocabulary."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import shapely

from wsi_screen.errors import UsageError
from wsi_screen.geometry.boxes import centres, iou
from wsi_screen.models.head import ModelSpec
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.scoring import Scorer
from wsi_screen.query.teach.lessons import learn
from wsi_screen.qupath import QuPathObject, class_key, read_objects
from wsi_screen.store.regions import Regions
from wsi_screen.vocabulary.schema import REJECTED_PREFIX, CellClass, Lesson, Vocabulary

log = logging.getLogger(__name__)

_MAX_UNTOUCHED = 200
"""Beyond this, detections that still have their predicted class were exported wholesale, not confirmed."""
_MAX_PER_CLASS = 1000
_BACKGROUND_REGIONS = 3000
_BACKGROUND_TILES = 48
_POINT_REACH_UM = 8
_LARGEST_CELL_UM = 80
_SOUND_OBJECTNESS = 0.4


@dataclass(frozen=True)
class _Example:
    label: str
    embedding: np.ndarray
    logits: np.ndarray


def teach(
    stores: Sequence[Path], vocabulary: Vocabulary, path: Path, *, uncropped: bool = False
) -> Vocabulary:
    objects = _deliberate([item for item in read_objects(path) if item.label], path)
    homes = _homes(stores, objects, path)
    first = next(iter(homes))
    if len({encoded.head.sha256 for encoded in homes}) > 1:
        raise UsageError(
            f"{path}: its cells come from stores of different models. Teach one model at a time."
        )
    if vocabulary.taught_with:
        Scorer(first.head, vocabulary)  # refuses another model's
    vocabulary = vocabulary.for_architecture(first.spec.architecture)
    described = len(vocabulary.classes)
    for label in dict.fromkeys(str(item.label) for item in objects):
        if _meaning(label, vocabulary) is None:
            log.info("%r is not in the vocabulary, so it is learned from its examples alone.", label)
            vocabulary = replace(vocabulary, classes=(*vocabulary.classes, _new_class(label, first.spec)))
    scorer = Scorer(first.head, vocabulary)
    examples = [e for encoded, own in homes.items() for e in _find_examples(encoded, scorer, own, uncropped)]
    if not examples:
        raise UsageError(
            f"{path}: none of its objects lies on a stored cell. Check that it is of this slide."
        )

    targets = np.full((len(examples), len(vocabulary.classes)), np.nan)
    for row, example in enumerate(examples):
        index, is_one = _meaning(example.label, vocabulary) or (0, False)
        targets[row] = 0 if is_one else np.nan
        targets[row, index] = is_one
    kinds = [
        "trained"
        if known or (c.lesson and c.lesson.count)
        else "described"
        if c.prompts or c.text
        else "unknown"
        for c, known in zip(vocabulary.classes, scorer.is_trained, strict=True)
    ]
    embeddings, logits = np.stack([e.embedding for e in examples]), np.stack([e.logits for e in examples])
    background = _background(list(homes), scorer)
    lessons = learn(embeddings, logits, targets, *background, kinds, first.spec.group_channels)
    classes = tuple(
        replace(c, lesson=c.lesson.then(lesson) if c.lesson else lesson)
        for index, (c, lesson) in enumerate(zip(vocabulary.classes, lessons, strict=True))
        if index < described or lesson.count
    )
    log.info(
        "Learned from %s.",
        ", ".join(f"{n} × {label}" for label, n in Counter(e.label for e in examples).items()),
    )
    return replace(vocabulary, classes=classes, taught_with=first.head.sha256)


def _new_class(label: str, spec: ModelSpec) -> CellClass:
    is_ignored = label.endswith("*")  # QuPath's mark for classes such as Ignore*
    blank_slate = (
        None if spec.was_trained_on(label) else Lesson(0, 0.0, 0.0, (0.0,) * spec.embedding_channels)
    )
    return CellClass(label, role="background" if is_ignored else "abnormal", lesson=blank_slate)


def _meaning(label: str, vocabulary: Vocabulary) -> tuple[int, bool] | None:
    """The class that a label speaks of, and whether it says that the cell is one."""
    if (index := vocabulary.index_of(label)) is not None:
        return index, True
    rejected = label.casefold().startswith(REJECTED_PREFIX.casefold())
    if rejected and (index := vocabulary.index_of(label[len(REJECTED_PREFIX) :])) is not None:
        return index, False
    return None


def _deliberate(objects: list[QuPathObject], path: Path) -> list[QuPathObject]:
    def is_untouched(item: QuPathObject) -> bool:
        return not item.is_locked and class_key(item.predicted or "") == class_key(item.label or "")

    if (untouched := sum(map(is_untouched, objects))) > _MAX_UNTOUCHED:
        log.warning(
            "%s: %d detections still have their predicted class and are not taken as examples.",
            path.name,
            untouched,
        )
        objects = [item for item in objects if not is_untouched(item)]
    if not objects:
        raise UsageError(
            f"{path}: it holds no cell that you classified. Set or lock some classes and export again."
        )
    by_label = defaultdict(list)
    for item in objects:
        by_label[item.label].append(item)
    for label, members in by_label.items():
        if len(members) > _MAX_PER_CLASS:
            log.warning(
                "%s: using %d of the %d objects of %r.", path.name, _MAX_PER_CLASS, len(members), label
            )
            by_label[label] = [
                members[i] for i in np.linspace(0, len(members) - 1, _MAX_PER_CLASS, dtype=int)
            ]
    return [item for members in by_label.values() for item in members]


def _homes(
    stores: Sequence[Path], objects: list[QuPathObject], path: Path
) -> dict[EncodedSlide, list[QuPathObject]]:
    """An id names its store. Drawn objects name none, so there must be only one that they can mean."""
    homes: dict[EncodedSlide, list[QuPathObject]] = {}
    drawn = objects
    for encoded in map(EncodedSlide, stores):
        if own := [item for item in drawn if encoded.locate(item.id or "")]:
            homes[encoded] = own
            drawn = [item for item in drawn if not encoded.locate(item.id or "")]
    if drawn:
        named = [
            store for store in stores if store.parent.name in (path.name.partition(".")[0], path.parent.name)
        ]
        candidates = list(homes) or [EncodedSlide(store) for store in (named or stores)[:2]]
        if len(candidates) != 1:
            raise UsageError(
                f"{path}: it does not say which slide it was drawn on. Requery that slide's store alone; the "
                "vocabulary that is saved can then be used on the others."
            )
        homes.setdefault(candidates[0], []).extend(drawn)
    return homes


def _find_examples(
    encoded: EncodedSlide, scorer: Scorer, objects: list[QuPathObject], uncropped: bool
) -> Iterator[_Example]:
    grid, offset = encoded.grid, encoded.offset_px(uncropped)
    cores = shapely.STRtree(shapely.box(*grid.core_px(np.arange(len(grid))).T))
    by_tile: dict[int, list[tuple[int, str, int | shapely.Geometry]]] = defaultdict(list)
    for number, item in enumerate(objects):
        if place := encoded.locate(item.id or ""):
            by_tile[place[0]].append((number, str(item.label), place[1]))
            continue
        for part in shapely.get_parts(shapely.transform(item.geometry, lambda points: points - offset)):
            for tile in cores.query(part) if _is_region(part, encoded) else cores.query(part.centroid)[:1]:
                by_tile[int(tile)].append((number, str(item.label), part))
    found = set()
    encoded.store.finished_records()
    for tile, regions in encoded.store.read(by_tile):
        logits = scorer.logits(regions)
        for number, label, where in by_tile[tile]:
            if isinstance(where, int):
                rows = np.flatnonzero(regions.location == where)
            else:
                rows = _rows_under(where, tile, regions, encoded)
            for row, embedding in zip(
                rows, encoded.head.embedding(regions[rows].features(), regions.level[rows]), strict=True
            ):
                found.add(number)
                yield _Example(label, embedding, logits[row])
    if 0 < len(found) < len(objects):
        log.warning(
            "%d of %d example(s) lie on no stored cell and were left out.",
            len(objects) - len(found),
            len(objects),
        )


def _is_region(shape: shapely.Geometry, encoded: EncodedSlide) -> bool:
    """Too large to be one cell."""
    return encoded.table is not None and shape.area * encoded.mpp.prod() > _LARGEST_CELL_UM**2


def _rows_under(shape: shapely.Geometry, tile: int, regions: Regions, encoded: EncodedSlide) -> np.ndarray:
    middle, sizes = centres(regions.box), regions.box[:, 2:] - regions.box[:, :2]
    gaps = middle - shapely.get_coordinates(shape.centroid)[0]
    distance_um = np.hypot(*(gaps * encoded.mpp).T)
    if encoded.table is None and shape.area:
        overlap = iou(regions.box, np.array(shape.bounds))
        return np.flatnonzero((overlap == overlap.max()) & (overlap > 0.1))[:1]
    inside = shapely.intersects_xy(shape, *middle.T)
    sound = inside & (regions.objectness >= _SOUND_OBJECTNESS)
    if _is_region(shape, encoded):
        return np.flatnonzero(sound & encoded.grid.owns(tile, regions.box, 0))
    if sound.sum() > 2 and sizes[sound].prod(axis=1).sum() > 0.4 * shape.area:  # an outline round a group
        return np.flatnonzero(sound)
    near = (
        inside if inside.any() else (distance_um < _POINT_REACH_UM) | (np.abs(gaps) < sizes / 2).all(axis=1)
    )
    cost = np.where(near, (distance_um + 2) / regions.objectness, np.inf)
    return np.array([cost.argmin()] if near.any() else [], int)


def _background(slides: list[EncodedSlide], scorer: Scorer) -> tuple[np.ndarray, np.ndarray]:
    rng, embeddings, logits = np.random.default_rng(0), [], []
    for encoded in slides:
        tiles = rng.permutation(np.flatnonzero(encoded.store.records()["rows"]))[:_BACKGROUND_TILES]
        for _, regions in encoded.store.read(tiles):
            rows = rng.permutation(len(regions))[: _BACKGROUND_REGIONS // len(tiles)]
            embeddings.append(encoded.head.embedding(regions[rows].features(), regions.level[rows]))
            logits.append(scorer.logits(regions)[rows])
    return np.concatenate(embeddings), np.concatenate(logits)
