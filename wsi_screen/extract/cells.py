"""Everything that morph notes of the cells in a batch of tiles: outlines, measurements and the embedding."""

from collections.abc import Callable, Iterator

import numpy as np
from array_api_compat import array_namespace

from wsi_screen.extract.measuring import Array, Outlines, holds_a_neighbour, shape_traits, stain_traits
from wsi_screen.extract.sampling import Sampler
from wsi_screen.networks.morph.rays import MPP

Network = Callable[[Array], list[Array]]

_NEIGHBOURS, _CROWD_PX = 7, 15 / MPP
_SURE = 0.5
_TILES_APART_PX = 1e5


def describe_cells(
    sampler: Sampler,
    segmenter: Network,
    encoder: Network,
    tile: np.ndarray,
    origins_px: np.ndarray,
    cell_score: np.ndarray,
    um_per_px: float = MPP,
) -> dict[str, Array]:
    """`embedding` and the other columns, on the sampler's device, for the nuclei at `origins_px`."""
    tiles, origins, glass = sampler.put(tile), sampler.put(origins_px.astype(np.float32)), sampler.glass()
    xp = array_namespace(origins)

    def in_parts() -> Iterator[dict[str, Array]]:
        for start in range(0, len(tile), sampler.cells_at_once):
            rows = slice(start, start + sampler.cells_at_once)
            samples = sampler.rays(tiles[rows], origins[rows])
            lengths_px, uncertainty, clear = segmenter(samples[..., :3])
            outlines = Outlines.of(origins[rows], lengths_px, uncertainty, clear)
            [embedding] = encoder(sampler.crops(tiles[rows], outlines.nucleus.centre_px))
            traits = stain_traits(samples, glass[tiles[rows]], outlines)
            yield traits | {
                "embedding": embedding,
                "lengths": lengths_px,
                "uncertainty": uncertainty,
                "clear": clear,
            }

    parts = list(in_parts())
    traits = {name: xp.concat([part[name] for part in parts]) for name in parts[0]}
    embedding, *segmented = map(traits.pop, ("embedding", "lengths", "uncertainty", "clear"))
    outlines = Outlines.of(origins, *segmented)
    traits |= shape_traits(outlines)
    offsets_px, neighbours = map(sampler.put, _nearest(tile, origins_px, cell_score > _SURE))
    traits["crowding"] = xp.sum(xp.linalg.vector_norm(offsets_px, axis=2) < _CROWD_PX, axis=1)

    nucleus, cell, box_px = outlines.nucleus, outlines.cell, sampler.put(sampler.shown_px)[tiles, None]
    has_nucleus, has_cell = (
        xp.all((shape.points_px > box_px[..., :2] + 1) & (shape.points_px < box_px[..., 2:] - 1), axis=(1, 2))
        for shape in (nucleus, cell)
    )
    has_nucleus &= outlines.has_nucleus
    has_cell &= (
        has_nucleus
        & outlines.has_cell
        & ~holds_a_neighbour(outlines, offsets_px, nucleus.area_um2[neighbours])
    )
    area_scale = (um_per_px / MPP) ** 2
    of_nucleus = {
        "nucleus": nucleus.points_px,
        "nucleus_area_um2": nucleus.area_um2 * area_scale,
        "nucleus_darkness": traits["darkness"],
        "nucleus_irregularity": nucleus.irregularity,
        "nucleus_elongation": nucleus.elongation,
    }
    of_cell = {
        "cytoplasm": cell.points_px,
        "cell_area_um2": cell.area_um2 * area_scale,
        "nc_ratio": outlines.nc_ratio,
    }
    reported = {
        name: xp.where(xp.reshape(is_known, (-1, *[1] * (values.ndim - 1))), values, xp.nan)
        for is_known, columns in ((has_nucleus, of_nucleus), (has_cell, of_cell))
        for name, values in columns.items()
    }
    x, y = xp.where(has_nucleus[:, None], nucleus.centre_px, origins).T
    return {
        "embedding": embedding,
        **reported,
        "x": x,
        "y": y,
        **{f"trait.{k}": v for k, v in traits.items()},
    }


def _nearest(tile: np.ndarray, points_px: np.ndarray, is_sure: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Offsets to the nearest other sure cells of the tile, and their rows. Missing ones lie far off."""
    from scipy.spatial import KDTree

    spread = points_px + _TILES_APART_PX * tile[:, None]
    distances, found = KDTree(spread[is_sure]).query(spread, _NEIGHBOURS)
    rows = np.append(np.flatnonzero(is_sure), 0)[found]
    is_other = (distances > 0) & np.isfinite(distances)
    return np.where(is_other[..., None], spread[rows] - spread[:, None], _TILES_APART_PX).astype(
        np.float32
    ), rows
