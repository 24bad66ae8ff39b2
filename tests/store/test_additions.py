"""Tables, columns and embeddings that are added to a finished store of any format."""

import shutil

import numpy as np
import pytest

from tests.support import DATA
from wsi_screen.errors import ModelError, StoreError, UsageError
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.store import writing
from wsi_screen.store.table import Table

MADE_BY = {"encoder": "a", "size": (1, 2)}


@pytest.fixture(params=["v1", "v2"])
def encoded(request, tmp_path):
    return EncodedSlide(
        shutil.copytree(DATA / request.param / "synthetic/features.zarr", tmp_path / "s.zarr")
    )


def embed(store, rows, values, made_by=MADE_BY, name="new"):
    for chunk in writing.create_embedding(store, rows, name, values.shape[1], made_by, chunk_rows=4):
        writing.write_embedding(store, rows.kind, name, chunk, values[chunk])


def test_an_embedding_resumes_and_is_read_by_id(encoded):
    store, cells = encoded.store, encoded.rows()
    before = {path: path.read_bytes() for path in store.path.rglob("*") if path.is_file()}
    values = np.arange(len(cells) * 3.0).reshape(-1, 3) * (np.arange(len(cells)) > 3)[:, None]
    first, *rest = writing.create_embedding(store, cells, "new", 3, MADE_BY, chunk_rows=4)
    writing.write_embedding(store, "cells", "new", first, values[first])
    with pytest.raises(StoreError, match="unfinished"):
        encoded.embedding(cells, "new")
    assert writing.create_embedding(store, cells, "new", 3, MADE_BY) == rest and not store.embeddings()
    with pytest.raises(ModelError, match="not finite"):
        writing.write_embedding(store, "cells", "new", rest[0], values[rest[0]] + 1e6)
    embed(store, cells, values)
    for rows in (np.array([7, 0, 7]), slice(3, 6), slice(0)):
        np.testing.assert_array_equal(encoded.embedding(cells[rows], "new"), values[rows])
    assert encoded.embedding_id("new") != encoded.embedding_id() == encoded.provenance.model["sha256"]
    with pytest.raises(StoreError, match="another encoder"):
        embed(store, cells, values, {"encoder": "b"})
    with pytest.raises(UsageError, match="Use new"):
        encoded.embedding(cells, "other")
    with pytest.raises(UsageError, match="cannot name"):
        embed(store, cells, values, name="../up")
    assert all(path.read_bytes() == data for path, data in before.items())


def test_another_table_has_ids_and_columns_of_its_own(encoded):
    store, cells = encoded.store, encoded.rows()[:3]
    outlines = np.fromiter((np.ones((points, 2)) for points in (4, 0, 5)), object)
    patches = Table({"tile": cells.tile, "location": cells.location, "outline": outlines}, "patches")
    writing.write_table(store, patches, {"side_um": 64})
    writing.add_columns(store, "patches", {"blur": np.zeros(3)}, MADE_BY)
    embed(store, patches, np.eye(3))

    patches = encoded.rows("patches")
    assert [len(outline) for outline in patches["outline"]] == [4, 0, 5] and not patches["blur"].any()
    assert store.made_by("patches", "blur")["encoder"] == "a" and store.made_by("patches") == {"side_um": 64}
    ids = [encoded.ids(patches)[2], encoded.ids(cells)[2], "other"]
    assert encoded.rows_of(patches, ids).tolist() == [2, -1, -1]
    assert list(map(encoded.table_of, ids)) == ["patches", "cells", None]
    np.testing.assert_array_equal(encoded.embedding(patches[1:]), np.eye(3)[1:])
    writing.write_table(store, patches, {"side_um": 32})
    assert not store.embeddings("patches")
