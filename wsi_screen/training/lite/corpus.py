"""A recipe's data, prepared once and then sampled as augmented crops."""

import logging
from collections import defaultdict

import numpy as np

from wsi_screen.errors import UsageError
from wsi_screen.networks.lite.network import LiteNetwork
from wsi_screen.training.datasets.classes import Classes
from wsi_screen.training.datasets.formats import read_dataset
from wsi_screen.training.datasets.images import LabelledImage
from wsi_screen.training.lite import augment, red_cells
from wsi_screen.training.lite.cells import TRAITS, UNLABELLED, Field, set_traits
from wsi_screen.training.lite.fields import drawn_field, random_fields, real_field
from wsi_screen.training.recipe import Recipe, Source

log = logging.getLogger(__name__)

_CALIBRATION_BLOCK = 3
"""Neighbouring images often come from one slide, so they are held out together."""


def calibration_slice(count: int, share: float) -> np.ndarray:
    """Which of `count` images are held out: evenly spread blocks."""
    block = np.arange(count) // (_CALIBRATION_BLOCK if count >= 60 else 1)
    return np.floor((block + 1) * share + 0.4) > np.floor(block * share + 0.4)


class _Pool:
    """The fields of one source. Rare classes are drawn more often than their share."""

    def __init__(self, fields: list[Field]) -> None:
        self.fields = fields
        self._by_label: dict[int, list[tuple[Field, int]]] = defaultdict(list)
        for field in fields:
            is_labelled = (field.cells["presence"] == 1) & (field.cells["label"] != UNLABELLED)
            for index in np.flatnonzero(is_labelled):
                self._by_label[int(field.cells["label"][index])].append((field, int(index)))
        self._odds = np.sqrt([len(cells) for cells in self._by_label.values()])

    @property
    def labels(self) -> list[int]:
        return list(self._by_label)

    def labelled_cell(self, rng: np.random.Generator) -> tuple[Field, int]:
        cells = self._by_label[rng.choice(self.labels, p=self._odds / self._odds.sum())]
        return cells[rng.integers(len(cells))]

    def crop(self, side: int, rng: np.random.Generator) -> Field:
        zoom = rng.lognormal(0, 0.07) if rng.random() < 0.9 else rng.uniform(0.6, 1.5)
        field = self.fields[rng.integers(len(self.fields))]
        if max(field.pixels.shape) < side / 2:
            return self._mosaic(side, zoom, rng)
        size = np.array(field.pixels.shape[1::-1])
        around = rng.uniform(0, 1, 2) * size
        if self.labels and rng.random() < 0.75:
            field, index = self.labelled_cell(rng)
            size = np.array(field.pixels.shape[1::-1])
            around = field.cells["centre"][index] + rng.uniform(-0.3, 0.3, 2) * side
        elif len(field.cells) and rng.random() < 0.6:
            around = field.cells["centre"][rng.integers(len(field.cells))]
        inset = np.minimum(0.4 * side / zoom, size / 2)
        return augment.cut(field, around.clip(inset, size - inset), side, zoom, rng)

    def _mosaic(self, side: int, zoom: float, rng: np.random.Generator) -> Field:
        """Images of one cell each, three by three."""
        step = -(-side // 3)
        pixels, cells = np.empty((3 * step, 3 * step, 3), np.uint8), []
        for row, column in np.ndindex(3, 3):
            field = self.fields[rng.integers(len(self.fields))]
            middle = np.array(field.pixels.shape[1::-1]) / 2 + rng.uniform(-6, 6, 2)
            part = augment.cut(field, middle, step, zoom * rng.lognormal(0, 0.04), rng)
            pixels[row * step : (row + 1) * step, column * step : (column + 1) * step] = part.pixels
            part.cells["centre"] += (column * step, row * step)
            cells.append(part.cells)
        return augment.doubt_the_edges(Field(pixels[:side, :side], np.concatenate(cells)))


class Corpus:
    def __init__(self, recipe: Recipe, classes: Classes, mpp: float, teacher: LiteNetwork | None) -> None:
        self._recipe, self._classes, self.crop_px = recipe, classes, recipe.crop
        self.hidden = [classes.index(name, "hide") for name in recipe.hide]
        self.held_out: list[tuple[LabelledImage, Source]] = []
        self.beliefs = np.full((len(recipe.data) + 1, len(classes)), np.nan, np.float32)
        """[source, class] for unlabelled cells. The last row believes nothing."""
        self._pools: list[_Pool] = []
        self._donors: list[_Pool] = []
        self._red_cells: list[list[np.ndarray]] = []
        self.image_count = 0
        for number, source in enumerate(recipe.data):
            images = self._training_images(source)
            fields = [self._field(image, number, mpp, teacher) for image in images]
            self._pools.append(pool := _Pool(fields))
            if pool.labels and all((image.boxes[:, 2] > image.boxes[:, 0]).all() for image in images):
                self._donors.append(pool)
            paler_than = source.red_cells_paler_than
            if paler_than and (sprites := [s for own in fields for s in red_cells.cut_out(own, paler_than)]):
                self._red_cells.append(sprites)
            for name, likelihood in source.unlabelled.items():
                self.beliefs[number, classes.index(name, "unlabelled")] = likelihood
            self.image_count += len(images)
            sure = sum(int((field.cells["presence"] == 1).sum()) for field in fields)
            log.info("%s: %d fields, %d cells", source.labels or source.images, len(fields), sure)
        self.labels = sorted({label for pool in self._pools for label in pool.labels})
        if not self.labels:
            raise UsageError("The recipe's data holds no labelled cell to learn from. Add `labels`.")

    @property
    def abnormal(self) -> list[int]:
        """Places in `labels`."""
        classes = self._classes.vocabulary.classes
        return [place for place, label in enumerate(self.labels) if classes[label].role == "abnormal"]

    def groups(self) -> list[list[int]]:
        """Of classes that shade into each other: the abnormal ones, and those of each source with any."""
        of_sources = [sorted(map(self.labels.index, pool.labels)) for pool in self._pools]
        return [group for group in (self.abnormal, *of_sources) if set(group) & set(self.abnormal)]

    def fields(self) -> list[tuple[int, Field]]:
        return [(source, field) for source, pool in enumerate(self._pools) for field in pool.fields]

    def crops(self, count: int, rng: np.random.Generator) -> list[Field]:
        return [self.crop(source, self.crop_px, rng) for source in self.sources(count, rng)]

    def sources(self, count: int, rng: np.random.Generator, *, drawn: bool = True) -> list[int]:
        """Sampled systematically, so batches have nearly the same make-up. The last is drawn cells."""
        shares = [*(source.weight for source in self._recipe.data), self._recipe.drawn_weight * drawn]
        weights = np.cumsum(shares)
        return np.searchsorted(weights, (np.arange(count) + rng.random()) / count * weights[-1]).tolist()

    def crop(self, choice: int, side: int, rng: np.random.Generator) -> Field:
        is_drawn = choice == len(self._pools)
        if is_drawn:
            field = augment.doubt_the_edges(drawn_field(side, rng))
        elif rng.random() < self._recipe.data[choice].stretched:
            field = augment.stretch([self._pools[choice].crop(side, rng) for _ in range(3)], rng)
        else:
            field = self._pools[choice].crop(side, rng)
        for _ in range(rng.integers(1, 5) if self._donors and rng.random() < 0.3 else 0):
            donor = self._donors[rng.integers(len(self._donors))]
            field = augment.paste(field, *donor.labelled_cell(rng), rng)
        bloody = self._recipe.drawn_bloody if is_drawn else self._recipe.data[choice].bloody
        if self._red_cells and rng.random() < bloody:
            field = red_cells.bleed(field, self._red_cells[rng.integers(len(self._red_cells))], rng)
        return augment.restain(field, rng)

    def _training_images(self, source: Source) -> list[LabelledImage]:
        if source.labels is None:
            if source.images is None:
                raise UsageError("A data set in the recipe has neither `labels` nor `images`. Give one.")
            return list(random_fields(source, np.random.default_rng(self._recipe.seed)))
        images = read_dataset(source.labels, images=source.images, mpp=source.mpp)
        held_out = calibration_slice(len(images), self._recipe.calibration_share)
        self.held_out += [(image, source) for image, held in zip(images, held_out, strict=True) if held]
        return [image for image, held in zip(images, held_out, strict=True) if not held]

    def _field(self, image: LabelledImage, number: int, mpp: float, teacher: LiteNetwork | None) -> Field:
        source = self._recipe.data[number]
        labels = self._classes.of(image, source.rename)
        labels[np.isin(labels, self.hidden)] = UNLABELLED
        field = real_field(image, labels, mpp, source, teacher)
        field.cells["source"][len(labels) :] = number  # a hidden cell stays out of these beliefs too
        for name, traits in source.typical.items():
            if unknown := traits.keys() - set(TRAITS):
                raise UsageError(f"typical: there is no trait {min(unknown)!r}. Use {', '.join(TRAITS)}.")
            for index in np.flatnonzero(labels == self._classes.index(name, "typical")).tolist():
                set_traits(field.cells, index, traits)
        return field
