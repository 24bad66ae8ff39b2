"""OME-Zarr (OME-NGFF 0.1 to 0.5), alone or as bioformats2raw lays it out. zarr reads the arrays."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import zarr

from wsi_screen.errors import SlideError
from wsi_screen.slides.colour import names_a_fluorophore, not_brightfield, rgb_order
from wsi_screen.slides.pixel_size import PixelSize, in_um, stated_in_ome
from wsi_screen.slides.readers.base import Reader
from wsi_screen.slides.readers.mosaic import joined
from wsi_screen.slides.readers.tiled import ArrayTiles, TiledReader
from wsi_screen.slides.scenes import (
    is_aside,
    no_scan,
    not_screened,
    ome_channel_order,
    ome_says_fluorescence,
    only_the_first,
    scenes_among,
)

Json = dict[str, Any]


def open_ome_zarr(path: Path) -> Reader:
    root = zarr.open(path, mode="r")
    images = list(_images_under(root)) if isinstance(root, zarr.Group) else []
    if not images:
        raise SlideError(
            f"{path}: this Zarr folder describes no OME-Zarr image. Convert the scan with bioformats2raw."
        )
    xml = path / "OME/METADATA.ome.xml"
    described = ElementTree.parse(xml).findall("{*}Image") if xml.is_file() else []
    scans = []
    for group, attributes in images:
        # bioformats2raw numbers its groups in the order of the OME-XML.
        image = described[int(group.path)] if group.path in map(str, range(len(described))) else None
        names = [attributes["multiscales"][0].get("name"), group.basename]
        if not any(map(is_aside, names + ([] if image is None else [image.get("Name")]))):
            scans.append(_Image(path, group, attributes, None if image is None else image.find("{*}Pixels")))
    if not scans:
        raise no_scan(path)
    largest = max(scans, key=lambda scan: scan.sizes["X"] * scan.sizes["Y"])
    main, others = largest.reader(), []
    for scan in (scan for scan in scans if scan is not largest):
        try:
            others.append((scan.reader(), True))
        except SlideError:
            main.warnings.append(not_screened(scan.sizes["X"], scan.sizes["Y"]))
    parts = scenes_among(main, others)
    for part in parts:
        assert isinstance(part.reader, TiledReader)
        part.reader.make_ready(fast=False)
    return joined(parts)


def _images_under(group: zarr.Group) -> Iterator[tuple[zarr.Group, Json]]:
    attributes = dict(group.attrs.get("ome", group.attrs))
    if pyramids := attributes.get("multiscales"):
        # Pyramids that start from one array are one image, reduced in different ways.
        bases = [pyramid["datasets"][0]["path"] for pyramid in pyramids]
        for base in dict.fromkeys(bases):
            yield group, attributes | {"multiscales": [pyramids[bases.index(base)]]}
        return
    folder = Path(group.store.root, group.path)
    for name in sorted(
        (entry.name for entry in folder.iterdir() if entry.is_dir()), key=lambda n: (len(n), n)
    ):
        if name != "labels" and isinstance(child := group.get(name), zarr.Group):
            yield from _images_under(child)


class _Image:
    def __init__(
        self, path: Path, group: zarr.Group, attributes: Json, ome: ElementTree.Element | None
    ) -> None:
        self._path, self._ome, self._multiscale = path, ome, attributes["multiscales"][0]
        self._channels = attributes.get("omero", {}).get("channels", [])
        self._arrays = [group[dataset["path"]] for dataset in self._multiscale["datasets"]]
        stated = self._multiscale.get("axes", "tczyx")
        self._axes = [axis if isinstance(axis, dict) else {"name": axis} for axis in stated]
        self._letters = "".join(
            "C" if axis.get("type") == "channel" else axis["name"][0].upper() for axis in self._axes
        )
        self.sizes = dict(zip(self._letters, self._arrays[0].shape, strict=True))

    def reader(self) -> TiledReader:
        self._refuse_unless_brightfield()
        scales = [self._scale(dataset) for dataset in self._multiscale["datasets"]]
        x, y = self._letters.index("X"), self._letters.index("Y")
        pyramid = [self._tiles(array) for array in self._arrays]
        for tiles, scale in zip(pyramid, scales, strict=True):
            tiles.downsample = float(scale[x] / scales[0][x]) if scale[x] > scales[0][x] else None
        reader = TiledReader("zarr", "ome-zarr", pyramid)
        size = scales[0] * self._scale(self._multiscale)
        x_um, y_um = (in_um(float(size[i]), self._axes[i].get("unit", "")) for i in (x, y))
        reader.pixel_sizes = [PixelSize(x_um, y_um or x_um, "OME-Zarr axes")] if x_um else []
        reader.pixel_sizes += stated_in_ome(self._ome) if self._ome is not None else []
        for letter in sorted(set(self._letters) - set("XYZC")):
            what = "time points" if letter == "T" else f"positions along its {letter} axis"
            reader.warnings += only_the_first(self.sizes[letter], what)
        return reader

    def _refuse_unless_brightfield(self) -> None:
        count, dtype = self.sizes.get("C", 1), self._arrays[0].dtype
        labels = " ".join(channel.get("label", "") for channel in self._channels)
        if count == 1:
            raise not_brightfield(self._path, "a greyscale image")
        has_alpha = count == 4 and (self._letters[-1] == "C" or "alpha" in labels.lower())
        says_so = names_a_fluorophore(labels) or (self._ome is not None and ome_says_fluorescence(self._ome))
        if says_so or not (count == 3 or has_alpha):
            raise not_brightfield(self._path, "a fluorescence or multichannel image")
        if dtype.kind != "u" or dtype.itemsize > 2:
            raise not_brightfield(self._path, f"an image of {dtype} measurements")

    def _scale(self, holder: Json) -> np.ndarray:
        scales = (step["scale"] for step in holder.get("coordinateTransformations", []) if "scale" in step)
        return np.array(next(scales, [1] * len(self._axes)), float)

    def _channel_order(self) -> list[int]:
        if self.sizes["C"] == 4:
            return [0, 1, 2, 3]
        if self._ome is not None and (order := ome_channel_order(self._ome)) != [0, 1, 2]:
            return order
        return rgb_order(
            [channel.get("label", "") for channel in self._channels],
            [
                list(bytes.fromhex(channel.get("color", "FFFFFF").lstrip("#")[:6]))
                for channel in self._channels
            ],
        )

    def _tiles(self, array: zarr.Array) -> ArrayTiles:
        chunk = dict(zip(self._letters, array.chunks, strict=True))
        tiles = ArrayTiles(
            array,
            self._letters,
            colour_axis="C",
            channels=self._channel_order(),
            plane_axis="Z" if "Z" in chunk else None,
            fixed={},
            tile_size=(chunk["X"], chunk["Y"]),
        )
        tiles.stored_bytes = self._stored_bytes(array, tiles)
        return tiles

    def _stored_bytes(self, array: zarr.Array, tiles: ArrayTiles) -> np.ndarray:
        """From the sizes of the array's files, each a chunk or a shard of them, named by its indices."""
        span = dict(zip(self._letters, array.shards or array.chunks, strict=True))
        steps = [span.get("Z", 1), span["Y"] // tiles.tile_height, span["X"] // tiles.tile_width]
        stored, folder = np.zeros((tiles.planes, *tiles.grid), np.int64), self._path / array.path
        for parent, _, names in os.walk(folder):
            for file in (Path(parent, name) for name in names if re.fullmatch(r"(c\.)?[\d.]+", name)):
                numbers = map(int, re.findall(r"\d+", str(file.relative_to(folder))))
                index = dict(zip(self._letters, numbers, strict=True))
                starts = (index.get(axis, 0) * step for axis, step in zip("ZYX", steps, strict=True))
                where = tuple(slice(start, start + step) for start, step in zip(starts, steps, strict=True))
                stored[where] += max(1, file.stat().st_size)
        return stored
