import json

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from wsi_screen.outputs.numbers import rows_as_text

NUMBERS = st.floats(-1e6, 1e6, width=32) | st.sampled_from([np.nan, np.inf])


@given(arrays(np.float32, array_shapes(min_dims=2, max_dims=3), elements=NUMBERS), st.sampled_from([1, 4]))
def test_each_row_reads_back_as_its_rounded_numbers(values, decimals):
    depth = values.ndim - 1
    rows = [json.loads("[" * depth + row + "]" * depth) for row in rows_as_text(values, decimals)]
    expected = np.where(np.isfinite(values), values.astype(float).round(decimals), np.nan)
    np.testing.assert_array_equal(np.array(rows, float), expected)


def test_no_rows_give_no_text():
    assert rows_as_text(np.empty((0, 5, 2)), 1) == []
