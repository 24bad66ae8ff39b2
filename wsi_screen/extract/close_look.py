"""Everything that morph notes of the cells in one tile: outlines, measurements and the embedding."""

from dataclasses import dataclass

import numpy as np

from wsi_screen.extract.measuring import Outlines, glass_of, stain_traits, with_grain
from wsi_screen.networks.morph import rays
from wsi_screen.networks.morph.crops import crops_at
from wsi_screen.networks.morph.runtime import Network

CONTEXT_CHANNELS = 128
"""The last of lite's feature, which no label has shaped. They see a group that is wider than the crop."""
_NEIGHBOURS, _CROWD_PX = 7, 15 / rays.MPP
_SURE = 0.5
_SIMILAR_SIZE = 0.6


@dataclass(frozen=True)
class CloseLook:
    outliner: Network
    encoder: Network
    context_channels: int
    """How many of the detector's last channels end the embedding. Only old fine-tuned models have any."""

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
        [embedding] = self.encoder(crops_at(pixels, outlines.nucleus.centre_px))
        embedding = np.hstack([embedding, context[:, context.shape[1] - self.context_channels :]])
        distances, neighbours = _nearest(origins_px, cell_score > _SURE)
        area_scale = (um_per_px / rays.MPP) ** 2
        traits = _shape_traits(outlines) | stain_traits(samples, glass_of(shown), outlines)
        traits["crowding"] = (distances < _CROWD_PX).sum(axis=1)

        has_nucleus = outlines.has_nucleus & _within(outlines.nucleus.points_px, shown_px)
        has_cell = has_nucleus & outlines.has_cell & _within(outlines.cell.points_px, shown_px)
        has_cell &= ~_shares_outline(outlines, origins_px, distances, neighbours)
        columns = _reported(outlines, traits["darkness"], has_nucleus, has_cell, area_scale)
        x, y = np.where(has_nucleus[:, None], outlines.nucleus.centre_px, origins_px).T
        return embedding, columns | {"x": x, "y": y} | {f"trait.{k}": v for k, v in traits.items()}


def _shape_traits(outlines: Outlines) -> dict[str, np.ndarray]:
    """Of every outline, however unsure. Heads say how far to trust them."""
    nucleus, cell = outlines.nucleus, outlines.cell
    return {
        "nucleus_um2": nucleus.area_um2,
        "elongation": nucleus.elongation,
        "irregularity": nucleus.irregularity,
        "nucleus_trust": outlines.nucleus_trust,
        "cell_um2": cell.area_um2,
        "cell_elongation": cell.elongation,
        "cell_irregularity": cell.irregularity,
        "has_cell": outlines.has_cell,
        "offset": np.linalg.norm(nucleus.centre_px - cell.centre_px, axis=1) / cell.lengths_px.mean(axis=1),
    }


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
