"""A store as seen through an embedding that `embed` added, so that scoring need not know."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from wsi_screen.errors import SlideError, UsageError
from wsi_screen.heads.clip import ClipHead
from wsi_screen.networks.encoders.clip_text import text_encoder_name
from wsi_screen.networks.spec import SpmSettings
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.store.parts import Embedding
from wsi_screen.store.regions import Regions
from wsi_screen.store.table import Table

if TYPE_CHECKING:
    from wsi_screen.slides.slide import Slide


_MIN_SCORE = 0.3
"""Half of the most that words can give, which a class reaches when it is likelier than all the rest."""


def open_encoded(
    path: Path,
    table: str = "cells",
    embedding: str | None = None,
    *,
    taught_with: str | None = None,
    **options: Any,
) -> EncodedSlide:
    return seen_through(EncodedSlide(path, **options), table, embedding, taught_with=taught_with)


def seen_through(
    encoded: EncodedSlide,
    table: str = "cells",
    embedding: str | None = None,
    *,
    taught_with: str | None = None,
) -> EncodedSlide:
    """For scoring words, or a vocabulary with this `taught_with`.

    Lessons name their own embedding, and correct the model's scores. So they need no other view of cells or
    groups, and no text tower.
    """
    if table != "cells":
        encoded.rows(table)  # which says how to get a table that is not there
    if taught_with:
        return ZeroShot(encoded, table, None) if table == "patches" else encoded
    if (added := encoded._added(table, embedding)) is None:
        return encoded
    if not reads_text(encoded, table, embedding):
        raise UsageError(
            f"The embedding {added.name!r} reads no text: only that of an open_clip model does. Ask it by "
            "example, with `search --like ID` or `requery --examples FILE`."
        )
    return ZeroShot(encoded, table, added)


def reads_text(encoded: EncodedSlide, table: str, embedding: str | None) -> bool:
    added = encoded._added(table, embedding)
    return bool(added and added.made_by.get("logit_scale"))


class ZeroShot(EncodedSlide):
    """The rows of any table take the place of the cells, and a CLIP model that of the store's own."""

    def __init__(self, source: EncodedSlide, table: str, clip: Embedding | None) -> None:
        vars(self).update(vars(source))
        vars(self).pop("table", None)
        self.source, self.kind, self._clip = source, table, clip
        made_by = clip.made_by if clip else {}
        self.spec = replace(
            source.spec,
            name=clip.name if clip else "the encoder of the patches",
            architecture="embedding",
            text_encoder=text_encoder_name(made_by["weights_sha256"], made_by["source"]) if clip else "",
            min_score=_MIN_SCORE,
            calibrated=False,
            spm=SpmSettings(),
            text_only=None,
            trained_texts=(),
            options={
                "embedding": {"table": table, "name": clip and clip.name, "id": clip and clip.identity},
                "logit_scale": made_by.get("logit_scale"),
                "columns": self.table.names,
            },
        )
        self.head = ClipHead(self.spec, source.head.sha256, {})

    @cached_property
    def table(self) -> Table:
        """`row` is the place among the rows of its tile, which is the window of SPM's Top-P."""
        rows = self.source.rows(self.kind)
        order = np.argsort(rows.tile, kind="stable")
        places = np.arange(len(rows)) - np.searchsorted(rows.tile[order], rows.tile[order])
        return rows.add(row=places[np.argsort(order)], cell_score=rows.objectness)

    def observed(self, name: str) -> Table | None:
        """Groups are judged by their members, which only cells have."""
        return None if name == "groups" and self.kind != "cells" else self.source.observed(name)

    def embedding(self, rows: Table, name: str | None = None) -> np.ndarray:
        stored = self.source.rows(rows.kind)  # whose `row` is the store's
        return self.source.embedding(stored[stored.rows_numbered(rows.numbers)], name)

    def rows(self, table: str = "cells") -> Table:
        return self.table if table == self.kind else super().rows(table)

    def tiles(self, wanted: Iterable[int] | None = None) -> Iterator[tuple[int, Regions]]:
        assert self._clip is not None, "with no text tower, nothing is matched"
        for tile in np.unique(self.table.tile) if wanted is None else sorted(wanted):
            rows = self.table[self.table.tile == tile]
            yield (
                int(tile),
                Regions.pack(rows.box_px, rows.objectness, rows.location, self._clip.of(rows), "float32"),
            )


def slide_of(encoded: EncodedSlide) -> "Slide":
    if (slide := encoded.open_slide()) is None:
        raise SlideError(
            f"{encoded.provenance.slide['path']}: crops need the slide, which is gone or has changed. If it "
            "has moved, `run` it from its new place with the same --out, which encodes nothing again."
        )
    return slide
