"""Our reading and writing of chunks, against zarr's own."""

import numpy as np
import pytest
import zarr

from tests.support import DATA
from wsi_screen.store import arrays


@pytest.mark.parametrize("dtype", ["bool", "int16", "int64", "float32"])
@pytest.mark.parametrize("shape", [(0,), (1,), (50,), (0, 2), (23, 4, 2)])
def test_zarr_reads_what_we_write_and_we_read_any_rows(tmp_path, monkeypatch, dtype, shape):
    monkeypatch.setattr(arrays, "_BYTES_PER_CHUNK", 64)
    rng = np.random.default_rng(0)
    values = rng.integers(3, size=shape).astype(dtype)
    arrays.write_array(tmp_path / "a", values, {"unit": "µm"})
    theirs, ours = zarr.open_array(tmp_path / "a"), arrays.Array(tmp_path / "a")
    np.testing.assert_array_equal(theirs[:], values, strict=True)
    assert dict(theirs.attrs) == ours.attrs == {"unit": "µm"}
    for rows in (slice(None), slice(7, 19), slice(9, 9), rng.permutation(len(values))[:9].repeat(2) - 1):
        np.testing.assert_array_equal(ours[rows], values[rows], strict=True)


def test_we_read_what_zarr_wrote():
    path = DATA / "morph-v2/synthetic/features.zarr/features"
    np.testing.assert_array_equal(
        arrays.Array(path).rows(slice(3, 40), 0), zarr.open_array(path, mode="r")[0, 3:40]
    )
