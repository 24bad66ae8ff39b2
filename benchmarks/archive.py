"""A made-up archive of any size, from real cells. docs/search.md says how it is made."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path

import cv2
import faiss
import numpy as np
import tifffile

import wsi_screen
from benchmarks.harness import data
from wsi_screen.geometry.boxes import centres
from wsi_screen.geometry.groups import NO_GROUP
from wsi_screen.networks.catalog import find_model
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.store.layout import Status
from wsi_screen.store.reading import Store
from wsi_screen.store.regions import Regions
from wsi_screen.store.table import BOX, Table
from wsi_screen.store.writing import BlockWriter, create_store, write_table
from wsi_screen.training.datasets.formats import read_dataset
from wsi_screen.training.datasets.images import LabelledImage
from wsi_screen.training.evaluation.fields import ImageEncoder

TILES, ACROSS = 24, 29
CELLS_PER_STORE = TILES * ACROSS**2
_MPP, _CUT_PX, _VIEW_PX, _VIEWS_ACROSS = 0.5, 72, 40, 12
_SLIDES = {"csf-breast-pap-small.svs": (0.2528, 3000), "smear-giemsa.svs": (0.5044, 1800)}
_LIKE_CELLS, _NEAREST = 5000, 10


def real_cells() -> list[np.ndarray]:
    """A cutting round each labelled training cell, and round each cell that lite finds on two slides."""
    images = read_dataset(data() / "train/cric/train.csv", mpp=0.247)
    for name in ("blood-pbc", "bal-equine"):
        images = [*images, *read_dataset(data() / "train" / name / "train.json")]
    encoder = ImageEncoder(find_model("lite"), "cpu")
    for name, (mpp, side) in _SLIDES.items():
        part = LabelledImage(data() / "slides" / name, mpp=mpp, region_px=(0, 0, side, side))
        cells = encoder.tiled(part).merge()
        images.append(replace(part, boxes=cells.box_px[cells.objectness > 0.5]))
    cuttings = []
    for image in images:
        pixels = image.pixels(zoom := image.zoom_to(_MPP))
        cuttings += [
            cv2.getRectSubPix(pixels, (_CUT_PX,) * 2, c) for c in (centres(image.boxes) * zoom).tolist()
        ]
    return cuttings


def _view(cutting: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Mirrored, turned, zoomed and restained at random."""
    turn = cv2.getRotationMatrix2D((_CUT_PX / 2,) * 2, rng.uniform(0, 360), rng.uniform(0.85, 1.2))
    turn[:, 2] -= (_CUT_PX - _VIEW_PX) / 2
    view = cv2.warpAffine(cutting, turn, (_VIEW_PX,) * 2)[:: rng.choice([-1, 1])]
    return (255 * (view / np.float32(255)) ** rng.uniform(0.8, 1.25, 3).astype(np.float32)).astype(np.uint8)


def augmented_cells(folder: Path, model: str, count: int) -> EncodedSlide:
    """About `count` views of real cells, laid side by side and screened as one slide."""
    if not (path := folder / "views.tif").exists():
        cuttings, rng = real_cells(), np.random.default_rng(0)
        side = round(count**0.5 / _VIEWS_ACROSS)
        chosen = np.sort(rng.integers(len(cuttings), size=(side * _VIEWS_ACROSS) ** 2))
        print(f"{len(chosen):,} views of {len(cuttings):,} real cells")

        def tiles() -> Iterator[np.ndarray]:
            for tile in chosen.reshape(-1, _VIEWS_ACROSS, _VIEWS_ACROSS):
                yield np.vstack([np.hstack([_view(cuttings[n], rng) for n in row]) for row in tile])

        folder.mkdir(parents=True, exist_ok=True)
        tile_px = _VIEWS_ACROSS * _VIEW_PX
        layout = {"shape": (side * tile_px, side * tile_px, 3), "dtype": "uint8", "tile": (tile_px, tile_px)}
        tifffile.imwrite(folder / "unfinished.tif", tiles(), **layout, photometric="rgb")
        (folder / "unfinished.tif").rename(path)
    if not (store := folder / "real/views/features.zarr").joinpath("cells").exists():
        wsi_screen.run(path, domain="cervical", model=model, mpp=_MPP, out=folder / "real", report=False)
    return EncodedSlide(store)


def write_archive(source: EncodedSlide, out: Path, count: int) -> None:
    """Each cell is a random blend of a screened one and two like it, so no two are the same."""
    paths = [out / f"{number:03}/features.zarr" for number in range(count)]
    if all((path / "cells").exists() for path in paths):
        return
    real = source.store.table("cells")
    assert real is not None
    print(f"{len(real):,} embeddings from {source.spec.name}")
    embedding = source.embedding(real)
    parts = np.array_split(np.arange(len(real)), -(-len(real) // _LIKE_CELLS))
    nearest = np.vstack(
        [part[faiss.knn(embedding[part], embedding[part], _NEAREST + 1)[1][:, 1:]] for part in parts]
    )
    columns = {name: real[name] for name in real.all_names}
    columns |= {name: columns[name][:, ::8] for name in ("nucleus", "cytoplasm") if name in columns}
    columns |= {"group": np.full(len(real), NO_GROUP)} if "group" in columns else {}
    blended = [name for name in columns if name.startswith(("cell_score", "trait."))]
    for number, path in enumerate(paths):
        if (path / "cells").exists():
            continue
        rng = np.random.default_rng(number)
        # The views lie in the order of their data sets, so this gives each slide its own mix of specimens.
        odds = np.repeat(rng.dirichlet(np.ones(len(parts))), list(map(len, parts)))
        chosen = rng.choice(len(real), CELLS_PER_STORE, p=odds / odds.sum())
        others = nearest[chosen[:, None], rng.integers(_NEAREST, size=(len(chosen), 2))]
        parents, shares = (
            np.column_stack([chosen, others]),
            rng.dirichlet([2, 1, 1], len(chosen)).astype("f4"),
        )
        cells = {name: values[chosen] for name, values in columns.items()}
        cells |= {name: (columns[name][parents] * shares).sum(axis=1) for name in blended}
        _write_store(path, source, (shares[:, None] @ embedding[parents])[:, 0], cells)


def _write_store(path: Path, source: EncodedSlide, embedding: np.ndarray, columns: dict) -> None:
    side_px, per_tile = int(source.grid.core * source.grid.downsample_x), ACROSS**2
    grid = replace(source.grid, width_px=6 * side_px, height_px=TILES // 6 * side_px)
    corners = np.indices((ACROSS, ACROSS)).reshape(2, -1).T * (grid.core / ACROSS) + grid.margin
    boxes = np.vstack([grid.to_slide_px(tile, np.hstack([corners, corners + 30])) for tile in range(TILES)])
    tile, row = np.divmod(np.arange(len(boxes)), per_tile)
    code_type = next(source.tiles())[1].codes.dtype.name
    regions = Regions.pack(boxes, columns["cell_score"], row, embedding, code_type)
    slide = {**source.provenance.slide, "path": "none", "fingerprint": path.parent.name}
    provenance = replace(source.provenance, grid=asdict(grid), slide=slide)
    shape = {"tile_count": TILES, "channels": embedding.shape[1], "chunk_rows": 4096, "extras": {}}
    path.parent.mkdir(parents=True, exist_ok=True)
    create_store(path, provenance, source.head.tensors, code_type=code_type, **shape)
    store = Store(path)
    for block in range(store.block_count):
        writer = BlockWriter(store, block)
        for index in store.block_tiles(block):
            writer.add(index, Status.SCREENED, regions[index * per_tile : (index + 1) * per_tile])
        writer.close()
    place = {"tile": tile, "row": row, "location": row, **dict(zip(BOX, regions.box.T, strict=True))}
    place |= dict(zip("xy", centres(regions.box).T, strict=True))
    write_table(store, Table(columns | place), {})
