"""An encoded slide: a store, read in the terms of the stages that wrote it."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from wsi_screen.errors import WsiScreenError
from wsi_screen.geometry.grid import TileGrid
from wsi_screen.models.head import Head, ModelSpec
from wsi_screen.store.reading import Store
from wsi_screen.store.regions import Regions

if TYPE_CHECKING:
    from shapely import Geometry

    from wsi_screen.slides.slide import Slide

_LOCATION_BITS = 20


class EncodedSlide:
    def __init__(self, path: Path, *, writable: bool = False) -> None:
        self.store = Store(path, writable=writable)
        self.provenance = provenance = self.store.provenance
        self.grid = TileGrid(**provenance.grid)
        self.spec = ModelSpec.from_json(provenance.model["spec"])
        self.mpp = np.array(provenance.settings["mpp"])
        digits = provenance.identity
        # A version 8 UUID, whose last 48 bits say which region it is.
        self.id_prefix = f"{digits[:8]}-{digits[8:12]}-8{digits[12:15]}-a{digits[15:18]}-"

    @cached_property
    def head(self) -> Head:
        return Head(self.spec, self.provenance.model["sha256"], self.store.head_tensors())

    @cached_property
    def roi(self) -> "Geometry | None":
        if not (encoded := self.provenance.settings["roi_wkb"]):
            return None
        import shapely

        shapely.prepare(roi := shapely.from_wkb(encoded))
        return roi

    def tiles(self) -> Iterator[tuple[int, Regions]]:
        self.store.finished_records()
        return self.store.read()

    def cell_ids(self, tile: np.ndarray, location: np.ndarray) -> list[str]:
        return [f"{self.id_prefix}{number:012x}" for number in (tile << _LOCATION_BITS | location).tolist()]

    def locate(self, cell_id: str) -> tuple[int, int] | None:
        """The tile and location that an id names, if it is one of this store's."""
        digits = cell_id.strip().lower().removeprefix(self.id_prefix)
        if len(digits) != 12 or not cell_id.strip().lower().startswith(self.id_prefix):
            return None
        try:
            tile, location = divmod(int(digits, 16), 1 << _LOCATION_BITS)
        except ValueError:
            return None
        return (tile, location) if 0 <= tile < len(self.grid) else None

    def offset_px(self, uncropped: bool) -> np.ndarray:
        """What to add to a stored point for QuPath opened with or without its cropping to the bounds."""
        return np.array(self.provenance.slide["bounds_offset_px"]) * uncropped

    def open_slide(self) -> "Slide | None":
        """None if the slide is gone, or if another has taken its place."""
        known, settings = self.provenance.slide, self.provenance.settings
        path = Path(known["path"])
        if not path.is_file():
            return None
        from wsi_screen.slides.opening import open_slide

        try:
            slide = open_slide(path, mpp=known["mpp_override"], icc=settings["icc"])
        except WsiScreenError:
            return None
        untouched = [path.stat().st_size, path.stat().st_mtime_ns] == known["size_and_mtime"]
        if untouched or slide.fingerprint() == known["fingerprint"]:
            return slide
        slide.reader.close()
        return None
