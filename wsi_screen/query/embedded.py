"""A store as seen through an embedding that `embed` added, so that scoring and teaching need not know."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from wsi_screen.errors import SlideError
from wsi_screen.geometry.groups import pooled
from wsi_screen.heads.clip import ClipHead
from wsi_screen.networks.encoders.clip_text import text_encoder_name
from wsi_screen.networks.spec import SpmSettings
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.store.reading import Embedding
from wsi_screen.store.regions import Regions
from wsi_screen.store.table import ID_KINDS, Table

if TYPE_CHECKING:
    from wsi_screen.slides.slide import Slide


def open_encoded(
    path: Path,
    table: str = "cells",
    embedding: str | None = None,
    *,
    taught_with: str | None = None,
    **options: Any,
) -> EncodedSlide:
    """`taught_with` is a vocabulary's. If no embedding is named, it picks the one that its lessons are of."""
    return seen_through(EncodedSlide(path, **options), table, embedding, taught_with=taught_with)


def seen_through(
    encoded: EncodedSlide,
    table: str = "cells",
    embedding: str | None = None,
    *,
    taught_with: str | None = None,
) -> EncodedSlide:
    if embedding is None and taught_with not in (None, encoded.head.sha256):
        kinds = ID_KINDS if table == "cells" else (table,)
        found = ((kind, added) for kind in kinds for added in encoded.store.embeddings(kind).values())
        table, embedding = next(((k, e.name) for k, e in found if e.identity == taught_with), (table, None))
    if table != "cells":
        encoded.rows(table)  # which says how to get a table that is not there
    if (added := encoded._added(table, embedding)) is None:
        return encoded
    keeps_heads = table == "cells" and not added.made_by.get("logit_scale") and not encoded.spec.is_dense
    return (Reembedded if keeps_heads else ZeroShot)(encoded, table, added)


class Reembedded(EncodedSlide):
    """The model's own classes, words and atypia stay. Lessons are learned on the other embedding."""

    def __init__(self, source: EncodedSlide, table: str, added: Embedding) -> None:
        vars(self).update(vars(source))
        vars(self).pop("table", None)
        self.source, self.kind, self._added_embedding = source, table, added
        options = {
            **source.spec.options,
            "embedding": {"table": table, "name": added.name, "id": added.identity},
        }
        self.spec = replace(source.spec, embedding_channels=added.channels, group_channels=0, options=options)
        self.head = replace(source.head, spec=self.spec, sha256=added.identity)

    @cached_property
    def table(self) -> Table:
        return self.source.rows(self.kind)

    def observed(self, name: str) -> Table | None:
        return self.source.observed(name)

    def _added(self, table: str, name: str | None) -> Embedding | None:
        return self._added_embedding if name is None else self.source._added(table, name)

    def embedding(self, rows: Table, name: str | None = None) -> np.ndarray:
        if name is None and (self.kind, rows.kind) == ("cells", "groups"):
            groups = self.rows("groups")
            members = self.table[np.isin(self.table["group"], wanted := groups.rows_numbered(rows.numbers))]
            return pooled(self.embedding(members), members["group"], len(groups))[wanted]
        return super().embedding(rows, name)


class ZeroShot(Reembedded):
    """The rows of any table take the place of the cells, and the embedding that of the model."""

    def __init__(self, source: EncodedSlide, table: str, added: Embedding) -> None:
        super().__init__(source, table, added)
        made_by, scale = added.made_by, added.made_by.get("logit_scale")
        about = {
            "embedding": self.spec.options["embedding"],
            "logit_scale": scale,
            "columns": self.table.names,
        }
        self.spec = replace(
            self.spec,
            name=added.name,
            architecture="embedding",
            text_encoder=text_encoder_name(made_by["weights_sha256"], made_by["source"]) if scale else "",
            min_score=0.3,
            calibrated=False,
            spm=SpmSettings(),
            text_only=None,
            trained_texts=(),
            options=about,
        )
        self.head = ClipHead(self.spec, added.identity, {})

    @cached_property
    def table(self) -> Table:
        """`row` is the place among the rows of its tile, which is the window of SPM's Top-P."""
        rows = self.source.rows(self.kind)
        order = np.argsort(rows.tile, kind="stable")
        places = np.arange(len(rows)) - np.searchsorted(rows.tile[order], rows.tile[order])
        return rows.add(row=places[np.argsort(order)], cell_score=rows.objectness)

    def observed(self, name: str) -> Table | None:
        """Groups are judged by their members, which only cells have."""
        return None if name == "groups" and self.kind != "cells" else super().observed(name)

    def rows(self, table: str = "cells") -> Table:
        return self.table if table == self.kind else super().rows(table)

    def table_of(self, row_id: str) -> str | None:
        kind = super().table_of(row_id)
        return kind if self.kind == "cells" else "cells" if kind == self.kind else None

    def tiles(self, wanted: Iterable[int] | None = None) -> Iterator[tuple[int, Regions]]:
        for tile in np.unique(self.table.tile) if wanted is None else sorted(wanted):
            rows = self.table[self.table.tile == tile]
            yield (
                int(tile),
                Regions.pack(rows.box_px, rows.objectness, rows.location, self.embedding(rows), "float32"),
            )


def slide_of(encoded: EncodedSlide) -> "Slide":
    if (slide := encoded.open_slide()) is None:
        raise SlideError(
            f"{encoded.provenance.slide['path']}: crops need the slide, which is gone or has changed. If it "
            "has moved, `run` it from its new place with the same --out, which encodes nothing again."
        )
    return slide
