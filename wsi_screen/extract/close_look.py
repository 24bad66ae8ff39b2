"""Everything that morph notes of the cells in one tile: outlines, measurements, atypia and the embedding."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from wsi_screen.extract.measuring import Outlines, glass_of, stain_traits, with_grain
from wsi_screen.heads.atypia import LOGIT_SCALE, Judge, logit
from wsi_screen.heads.concepts import (
    ABUNDANT_NC_RATIO,
    SEEN_TRAITS,
    concept_values,
    is_standard,
    relative_darkness,
    shape_traits,
)
from wsi_screen.heads.matcher import sigmoid
from wsi_screen.networks.morph import rays
from wsi_screen.networks.morph.crops import crops_at
from wsi_screen.networks.morph.runtime import Network

CONTEXT_CHANNELS = 128
"""The last of lite's feature, which no label has shaped. They see a group that is wider than the crop."""
_NEIGHBOURS, _CROWD_PX = 7, 15 / rays.MPP
_SURE = 0.5
_NOT_A_CELL = -1.5
"""How false every concept is of a red cell or of debris."""
_SIMILAR_SIZE = 0.6


@dataclass(frozen=True)
class CloseLook:
    outliner: Network
    encoder: Network
    tensors: dict[str, np.ndarray]
    options: dict[str, Any]

    @cached_property
    def judge(self) -> Judge:
        return Judge(
            np.isin(self.options["classes"], self.options["abnormal_classes"]), self.options["atypia_bias"]
        )

    def __call__(
        self,
        pixels: np.ndarray,
        origins_px: np.ndarray,
        cell_score: np.ndarray,
        context: np.ndarray,
        shown_px: np.ndarray,
        um_per_px: float = rays.MPP,
    ) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Embeddings and columns for the nuclei at `origins_px`. `context` is the detector's view of each."""
        # Beyond the image, the tile is filled with grey. Tinted glass would end there like a pale cell.
        left, top, right, bottom = np.round(shown_px).astype(int)
        shown = pixels[top : max(bottom, top + 1), left : max(right, left + 1)]
        samples = rays.around(with_grain(shown), origins_px - (left, top))
        outlines = Outlines.of(origins_px, *self.outliner(samples[..., :3]))
        outputs, description = self.encoder(crops_at(pixels, outlines.nucleus.centre_px))
        logits, seen = np.hsplit(outputs, [len(self.options["classes"])])
        atypia = self.judge.atypia(
            logits, outlines.nucleus.area_um2, origins_px * rays.MPP, outlines.nucleus_trust
        )
        chances = self.judge.chances(logits, atypia)
        distances, neighbours = _nearest(origins_px, cell_score > _SURE)

        traits = dict(zip(SEEN_TRAITS, sigmoid(seen.T), strict=True))
        traits |= shape_traits(outlines, traits["abundant"]) | stain_traits(
            samples, glass_of(shown), outlines
        )
        darkness = traits["darkness"]
        traits["darkness"] = relative_darkness(
            darkness, is_standard(outlines.nucleus.area_um2, atypia, cell_score)
        )
        traits["halo"] = np.where(traits["nc_ratio"] < 0.25, traits["halo"], -0.3)
        traits["crowding"], traits["atypia"] = (distances < _CROWD_PX).sum(axis=1), logit(atypia)
        concepts = concept_values(traits, self.options["traits"], self.tensors["ranges"])
        not_a_cell = chances[:, np.isin(self.options["classes"], self.options["not_cells"])].sum(axis=1)
        concepts += not_a_cell[:, None] * (_NOT_A_CELL - concepts)
        general = description @ self.tensors["projection"]
        parts = [logit(chances) / LOGIT_SCALE, concepts, general, context[:, -CONTEXT_CHANNELS:]]

        has_nucleus = (
            outlines.has_nucleus & _within(outlines.nucleus.points_px, shown_px) & (not_a_cell < _SURE)
        )
        has_cell = has_nucleus & outlines.has_cell & _within(outlines.cell.points_px, shown_px)
        has_cell &= ~_shares_outline(outlines, origins_px, distances, neighbours)
        # Where the two networks disagree, the outline has probably stopped at a fold or a halo.
        has_cell &= (traits["abundant"] < _SURE) | (outlines.nc_ratio < 2 * ABUNDANT_NC_RATIO)
        columns = _reported(outlines, darkness, has_nucleus, has_cell, (um_per_px / rays.MPP) ** 2)
        x, y = np.where(has_nucleus[:, None], outlines.nucleus.centre_px, origins_px).T
        return np.hstack(parts, dtype=np.float32), columns | {"x": x, "y": y, "atypia": atypia * cell_score}


def _reported(
    outlines: Outlines, darkness: np.ndarray, has_nucleus: np.ndarray, has_cell: np.ndarray, area_scale: float
) -> dict[str, np.ndarray]:
    nucleus, cell = outlines.nucleus, outlines.cell
    of_nucleus = {
        "nucleus": nucleus.points_px,
        "nucleus_area_um2": nucleus.area_um2 * area_scale,
        "nucleus_darkness": darkness,
        "nucleus_irregularity": nucleus.irregularity,
        "nucleus_elongation": nucleus.elongation,
    }
    of_cell = {
        "cytoplasm": cell.points_px,
        "cell_area_um2": cell.area_um2 * area_scale,
        "nc_ratio": outlines.nc_ratio,
    }
    return {
        name: np.where(is_known, values.T, np.nan).T
        for is_known, columns in ((has_nucleus, of_nucleus), (has_cell, of_cell))
        for name, values in columns.items()
    }


def _nearest(points_px: np.ndarray, is_sure: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Distances to the nearest sure cells, infinite where there are no more, and their rows."""
    from scipy.spatial import KDTree

    distances, found = KDTree(points_px[is_sure]).query(points_px, _NEIGHBOURS)
    return np.where(distances > 0, distances, np.inf), np.append(np.flatnonzero(is_sure), 0)[found]


def _within(outlines_px: np.ndarray, box_px: np.ndarray) -> np.ndarray:
    return ((outlines_px > box_px[:2] + 1) & (outlines_px < box_px[2:] - 1)).all(axis=(1, 2))


def _shares_outline(
    outlines: Outlines, origins_px: np.ndarray, distances: np.ndarray, neighbours: np.ndarray
) -> np.ndarray:
    """Whether a cell's outline holds a second nucleus of its kind, and so may be that of two cells."""
    dx, dy = (origins_px[neighbours] - origins_px[:, None]).transpose(2, 0, 1)
    ray = np.round(np.arctan2(dy, dx) / (2 * np.pi) * rays.RAYS).astype(int) % rays.RAYS
    inner, outer = (np.take_along_axis(s.lengths_px, ray, axis=1) for s in (outlines.nucleus, outlines.cell))
    area = outlines.nucleus.area_um2
    is_alike = area[neighbours] > _SIMILAR_SIZE * area[:, None]
    return ((distances > inner) & (distances < outer) & is_alike).any(axis=1)
