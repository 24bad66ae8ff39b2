"""A picture to train the detector on, in optical density, with what is known of every place in it."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from wsi_screen.networks.morph.rays import MPP
from wsi_screen.training.augment import density_of, turning
from wsi_screen.training.blobs import find_blobs, glass_of
from wsi_screen.training.morph.fields import Field
from wsi_screen.training.morph.recipe import MorphSource

UNKNOWN = 128
"""In a raster whose other values are 0 for no and 255 for yes."""
_SURE, _SURE_IF_PURPLE = 0.5, 0.25
_CLEAR_BLOB = 0.11
_POINT_PX = 10 / MPP
"""The size of a marked nucleus that the teacher missed."""
_NEIGHBOUR_PX = 15 / MPP
_LEUKOCYTE_PX = 15
_DARK = 1.1
_CROWDING_LABELS = ("HSIL", "ASC-H", "SCC")


@dataclass
class Scene:
    density: np.ndarray
    ignored: np.ndarray
    """255 where there may be a nucleus that `cells` lacks, so that nothing is taught as background."""
    sheet: np.ndarray
    """Whether epithelial cells crowd here."""
    cells: np.ndarray = field(default_factory=lambda: np.empty((0, 5), np.float32))
    """Rows of x, y, width, height, and the weight of the label."""

    @classmethod
    def of_glass(cls, side: int) -> "Scene":
        return cls(np.zeros((side, side, 3), np.float32), *np.zeros((2, side, side), np.uint8))

    def add(self, cells: np.ndarray) -> None:
        self.cells = np.concatenate([self.cells, cells], dtype=np.float32)


@dataclass(frozen=True)
class LabelledField:
    """A real field. All but its marks and masks is model-labelled, by a teacher and by classical cues."""

    source: int
    pixels: np.ndarray
    glass: np.ndarray
    rasters: np.ndarray
    """[y, x, 2]: the maps `ignored` and `sheet`."""
    cells: np.ndarray

    def cut(self, side: int, zoom: float, rng: np.random.Generator) -> Scene:
        size = np.array(self.pixels.shape[1::-1])
        margin = np.minimum(0.4 * side / zoom, 0.45 * size)
        linear = turning(rng, zoom, 0.05)
        shift = side / 2 - linear @ rng.uniform(margin, size - margin)
        matrix = np.column_stack([linear, shift + linear.sum(axis=1) / 2 - 0.5])
        glass = self.glass.tolist()
        pixels = cv2.warpAffine(self.pixels, matrix, (side, side), flags=cv2.INTER_CUBIC, borderValue=glass)
        rasters = cv2.warpAffine(self.rasters, matrix, (side, side), flags=cv2.INTER_NEAREST)
        cells = self.cells.copy()
        cells[:, :2] = cells[:, :2] @ linear.T + shift
        cells[:, 2:4] = np.sqrt(cells[:, 2:4] ** 2 @ (linear**2).T)  # the box of the turned ellipse
        tint = density_of(self.glass[None, None].astype(np.uint8)) * np.float32(rng.random() < 0.7)
        is_near = (np.abs(cells[:, :2] - side / 2) < side / 2 + 6).all(axis=1)
        return Scene(
            density_of(pixels) - tint, rasters[..., 0].copy(), rasters[..., 1].copy(), cells[is_near]
        )


def label_field(field: Field, source: MorphSource) -> LabelledField:
    """`field` holds the teacher's detections."""
    glass = glass_of(field.pixels, at_least=0 if source.blood else 200)
    density = cv2.blur(density_of(field.pixels) - density_of(glass[None, None].astype(np.uint8)), (5, 5))
    marked, ignored = len(field.labels), np.zeros(density.shape[:2], np.uint8)
    sizes = field.boxes[:, 2:] - field.boxes[:, :2]
    sizes = np.where(sizes > 0, sizes, np.where(field.sizes[:marked] > 0, field.sizes[:marked], _POINT_PX))
    cells = np.column_stack([field.marks, sizes, np.full(marked, 2)])
    if field.nuclei is not None:
        cells = _masked_cells(field.nuclei)
    if not source.complete:
        found = np.column_stack([field.centres, field.sizes, np.ones(len(field.sizes))])[marked:]
        is_sure = field.objectness[marked:] > _SURE
        if source.purple_above:
            # A Romanowsky stain makes chromatin purple and red cells grey, however dark they are.
            is_purple = density[..., 1] - density[..., 2] > source.purple_above
            is_sure = (
                _at(is_purple, found) & (field.objectness[marked:] > _SURE_IF_PURPLE) & (not source.blood)
            )
            is_purple = density[..., 1] - density[..., 2] > 0.8 * source.purple_above
            ignored[cv2.dilate(is_purple.astype(np.uint8), np.ones((5, 5))) > 0] = 255
        else:
            blobs = find_blobs(field.pixels, MPP, _CLEAR_BLOB)
            _discs(ignored, found[~is_sure], 0.5 * found[~is_sure, 2], 255)
            _discs(ignored, blobs, 0.5 * blobs[:, 2], 255)
        for cell in found[is_sure][np.argsort(-field.objectness[marked:][is_sure])]:
            gaps = np.linalg.norm(cells[:, :2] - cell[:2], axis=1)
            if (gaps > np.maximum(4 / MPP, 0.42 * cells[:, 2:4].mean(axis=1))).all():
                cells = np.vstack([cells, cell])
        # Round a known nucleus there is no second one, or it would be counted twice.
        _discs(ignored, cells, 0.4 * cells[:, 2:4].min(axis=1), 0)
    sheet = _sheet(field, source, cells, density.mean(axis=2))
    return LabelledField(
        field.source, field.pixels, glass, np.dstack([ignored, sheet]), cells.astype(np.float32)
    )


def _masked_cells(nuclei: np.ndarray) -> np.ndarray:
    rows = []
    for number in np.unique(nuclei[nuclei > 0]):
        ys, xs = np.nonzero(nuclei == number)
        rows.append([xs.mean() + 0.5, ys.mean() + 0.5, np.ptp(xs) + 5, np.ptp(ys) + 5, 1.5])
    return np.array(rows).reshape(-1, 5)


def _sheet(field: Field, source: MorphSource, cells: np.ndarray, density: np.ndarray) -> np.ndarray:
    sheet = np.zeros(density.shape, np.uint8)
    if source.blood or (source.air_dried and not source.tumour_above_um2):
        return sheet
    is_large = cells[:, 2:4].mean(axis=1) > _LEUKOCYTE_PX
    gaps = np.linalg.norm(cells[:, None, :2] - cells[is_large, :2], axis=2)
    is_crowded = is_large & ((gaps < _NEIGHBOUR_PX).sum(axis=1) > 2)
    is_lesion, is_mature = np.zeros((2, len(cells)), bool)
    is_lesion[: len(field.labels)] = np.isin(field.labels, _CROWDING_LABELS)
    is_mature[: len(field.labels)] = ~is_lesion[: len(field.labels)]
    sheet[cv2.blur(density, (21, 21)) > _DARK] = UNKNOWN
    _discs(sheet, cells[is_mature], 18 / MPP, 0)  # a heap of squames is dark, but no sheet
    _discs(sheet, cells[is_crowded & ~is_mature], _NEIGHBOUR_PX, UNKNOWN)
    if source.tumour_above_um2:
        is_lesion = (gaps < _NEIGHBOUR_PX).sum(axis=1) > 3
    _discs(sheet, cells[is_crowded & is_lesion], 7 / MPP, 255)
    return sheet


def _at(raster: np.ndarray, cells: np.ndarray) -> np.ndarray:
    return raster[tuple(cells[:, :2].astype(int).T[::-1])]


def _discs(raster: np.ndarray, cells: np.ndarray, radii_px: np.ndarray | float, value: int) -> None:
    for (x, y), radius in zip(cells[:, :2].tolist(), np.broadcast_to(radii_px, len(cells)), strict=True):
        cv2.circle(raster, (int(x), int(y)), max(round(radius), 4), value, -1)
