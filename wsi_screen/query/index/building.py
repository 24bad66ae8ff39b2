"""From a store to its entries in the index."""

import json
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import faiss
import numpy as np
from safetensors.numpy import save

from wsi_screen.files import atomic
from wsi_screen.heads.words import evidence, reads_glossary
from wsi_screen.query.coverage import warnings_of
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.index.entries import row_sums
from wsi_screen.store.regions import Regions
from wsi_screen.store.table import Table
from wsi_screen.vocabulary.criteria import MEASUREMENTS

_CELLS_PER_CLUSTER = 64
_CELLS_CLUSTERED_AT_ONCE = 32_000
"""The time of k-means grows with cells times clusters, so a large slide is done in parts."""
_CELL_SCORE_WEIGHT = 2.0
_ITERATIONS = 4
_NOT_COPIED = ("nucleus", "cytoplasm", "head.embedding", "head.class_logits")
"""Outlines, and what no search reads from a column."""

Arrays = dict[str, np.ndarray]


def write_entry(
    encoded: EncodedSlide, path: Path, table: str = "cells", embedding: str | None = None
) -> None:
    rows = encoded.rows(table)
    about = {
        "model": encoded.head.identity,
        "table": table,
        "is_added": bool(embedding),
        "id_prefix": encoded.id_prefix,
        "bounds_offset_px": encoded.offset_px(True).tolist(),
        "warnings": warnings_of(encoded),
        "rows": len(rows),
    }
    arrays = (
        {}
        if not len(rows)
        else _of_added(encoded, rows, embedding)
        if embedding
        else _of_model(encoded, rows)
    )
    with atomic(path) as scratch:
        contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
        scratch.write_bytes(save(contiguous, {"about": json.dumps(about)}))


def _of_added(encoded: EncodedSlide, rows: Table, embedding: str) -> Arrays:
    parts = (
        rows[start : start + _CELLS_CLUSTERED_AT_ONCE]
        for start in range(0, len(rows), _CELLS_CLUSTERED_AT_ONCE)
    )
    regions = Regions.join(
        [
            Regions.pack(p.box_px, p.objectness, p.location, encoded.embedding(p, embedding), "float16")
            for p in parts
        ]
    )
    order, starts = _clustered(regions)
    return _copied(rows, rows.names, regions[order], order, starts)


def _of_model(encoded: EncodedSlide, cells: Table) -> Arrays:
    tile_edges = np.r_[0, encoded.store.finished_records()["rows"].cumsum()].astype(int)
    regions, rows = (
        Regions.join([found for _, found in encoded.tiles()]),
        tile_edges[cells.tile] + cells["row"],
    )
    said = evidence(cells, encoded.spec) if reads_glossary(encoded.head) else None
    order, starts = _clustered(regions[rows], said)
    if encoded.head.has_heads:  # a cell's score then follows from its own row
        peaks = (
            {}
            if said is None
            else {"evidence": np.maximum.reduceat(said[order], starts).astype(np.float32).T}
        )
        return _copied(cells, cells.all_names, regions[rows[order]], order, starts) | peaks
    # Regions that are no cell come last. They are kept since a score can depend on all of a tile.
    regions = regions[places := np.r_[rows[order], np.setdiff1d(np.arange(len(regions)), rows)]]
    most = {f"most.{n}": np.fmax.reduceat(cells[n][order], starts) for n in MEASUREMENTS if n in cells}
    return {
        **_copied(cells, cells.names, regions, order, starts),
        **_per_cluster("peak", np.max, regions, starts, len(cells)),
        **most,
        "tile_edges": tile_edges,
        "by_tile": np.argsort(places).astype(np.uint32),
    }


def _copied(rows: Table, names: list[str], regions: Regions, order: np.ndarray, starts: np.ndarray) -> Arrays:
    columns = {f"row.{name}": rows[name][order] for name in names if name not in _NOT_COPIED}
    columns = {
        name: values.astype(np.uint8) if values.dtype == bool else values for name, values in columns.items()
    }
    columns |= {"row.place": order.astype(np.uint32), "row.cell_score": rows.objectness[order]}
    return {
        **columns,
        **_per_cluster("mean", np.mean, regions, starts, len(rows)),
        "row_sums": row_sums(columns.values()),
        "table": regions.table,
        "codes": regions.codes,
        "region_sums": row_sums([regions.table, regions.codes]),
        "cluster_edges": np.r_[starts, len(rows)],
    }


def _per_cluster(name: str, reduce: Callable, regions: Regions, starts: np.ndarray, end: int) -> Arrays:
    features = np.stack([reduce(regions[a:b].features(), axis=0) for a, b in pairwise([*starts, end])])
    packed = Regions.pack(np.zeros((len(starts), 4)), np.ones(len(starts)), starts, features, "int16")
    return {f"{name}_table": packed.table, f"{name}_codes": packed.codes}


def _clustered(regions: Regions, said: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The order that brings each k-means cluster together, and where each then starts.

    Doubtful cells are kept apart from sure ones, since every score is scaled by that doubt.
    """
    labels = []
    for part in np.array_split(np.arange(len(regions)), -(-len(regions) // _CELLS_CLUSTERED_AT_ONCE)):
        aspects = [regions[part].features(), *([] if said is None else [said[part]])]
        points = np.column_stack(
            [*map(_standardised, aspects), _CELL_SCORE_WEIGHT * regions.objectness[part]]
        )
        count = -(-len(part) // _CELLS_PER_CLUSTER)
        k_means = faiss.Kmeans(points.shape[1], count, niter=_ITERATIONS, seed=0, min_points_per_centroid=1)
        k_means.train(points)
        labels.append(part[0] + k_means.assign(points)[1])
    order = np.argsort(cluster := np.concatenate(labels), kind="stable")
    return order, np.unique(cluster[order], return_index=True)[1]


def _standardised(points: np.ndarray) -> np.ndarray:
    centred = points - points.mean(axis=0)
    return centred / max(float(np.linalg.norm(centred)) / len(points) ** 0.5, 1e-12)
