"""From a store to its entry in the index."""

import hashlib
import json
from pathlib import Path

import faiss
import numpy as np
from safetensors.numpy import save

from wsi_screen.files import atomic
from wsi_screen.query.coverage import coverage_of
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.store.cells import Cells
from wsi_screen.store.regions import Regions
from wsi_screen.vocabulary.criteria import MEASUREMENTS

_CELLS_PER_CLUSTER = 64
_CELLS_CLUSTERED_AT_ONCE = 32_000
"""The time of k-means grows with cells times clusters, so a large slide is done in parts."""
_CELL_SCORE_WEIGHT = 2.0
_ITERATIONS = 4


def write_entry(encoded: EncodedSlide, path: Path) -> None:
    coverage, table = coverage_of(encoded), encoded.table
    assert table is not None, "a dense model has no cells to index"
    about = {
        "model": hashlib.sha256(repr((encoded.head.sha256, encoded.spec)).encode()).hexdigest(),
        "id_prefix": encoded.id_prefix,
        "bounds_offset_px": encoded.offset_px(True).tolist(),
        "warnings": coverage.warnings,
        "cells": len(table),
    }
    ids = encoded.cell_ids(table.tile, table.location)
    table = table.add(number=np.array([int(own.removeprefix(encoded.id_prefix), 16) for own in ids]))
    arrays = _arrays(table, [own for _, own in encoded.tiles()], coverage.records) if ids else {}
    with atomic(path) as scratch:
        contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
        scratch.write_bytes(save(contiguous, {"about": json.dumps(about)}))


def _arrays(table: Cells, tiles: list[Regions], records: np.ndarray) -> dict[str, np.ndarray]:
    tile_edges, regions = np.r_[0, records["rows"].cumsum()].astype(int), Regions.join(tiles)
    rows = tile_edges[table.tile] + table["row"]
    parts = np.array_split(np.arange(len(table)), -(-len(table) // _CELLS_CLUSTERED_AT_ONCE))
    cluster = np.concatenate([part[0] + _clusters(regions[rows[part]]) for part in parts])
    order = np.argsort(cluster, kind="stable")
    starts, counts = np.unique(cluster[order], return_index=True, return_counts=True)[1:]
    # Regions that are no cell come last. They are kept since a score can depend on all of a tile.
    places = np.r_[rows[order], np.setdiff1d(np.arange(len(regions)), rows)]
    regions = regions[places]
    members = (regions[a : a + n].features() for a, n in zip(starts, counts, strict=True))
    means, peaks = (
        Regions.pack(np.zeros((len(own), 4)), np.ones(len(own)), starts, own, "int16")
        for own in np.stack([(own.mean(axis=0), own.max(axis=0)) for own in members], axis=1)
    )
    first = table[:1]
    columns = {name: table[name][order] for name in table.names if first[name].ndim == 1}  # not the outlines
    return {
        "table": regions.table,
        "codes": regions.codes,
        "tile_edges": tile_edges,
        "tile_checksums": records["crc32"].astype(np.uint32),
        "by_tile": np.argsort(places).astype(np.uint32),
        "cluster_edges": np.r_[starts, len(table)],
        "mean_table": means.table,
        "mean_codes": means.codes,
        "peak_table": peaks.table,
        "peak_codes": peaks.codes,
        **{f"cell.{name}": column for name, column in columns.items()},
        **{f"most.{n}": np.fmax.reduceat(columns[n], starts) for n in MEASUREMENTS if n in columns},
    }


def _clusters(regions: Regions) -> np.ndarray:
    """Doubtful cells are kept apart from sure ones, since every score is scaled by that doubt."""
    features = regions.features()
    features -= features.mean(axis=0)
    features /= max(float(np.linalg.norm(features)) / len(features) ** 0.5, 1e-12)
    points = np.column_stack([features, _CELL_SCORE_WEIGHT * regions.objectness])
    count = -(-len(points) // _CELLS_PER_CLUSTER)
    clustering = faiss.Kmeans(points.shape[1], count, niter=_ITERATIONS, seed=0, min_points_per_centroid=1)
    clustering.train(points)
    return clustering.assign(points)[1]
