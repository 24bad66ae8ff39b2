import json

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from wsi_screen.outputs.numbers import rings_as_text, rows_as_text

NUMBERS = st.floats(-1e6, 1e6, width=32) | st.sampled_from([np.nan, np.inf])
RING_SHAPES = st.tuples(st.integers(1, 3), st.integers(1, 5), st.just(2))


@given(arrays(np.float32, array_shapes(min_dims=2, max_dims=2), elements=NUMBERS), st.sampled_from([1, 4]))
def test_each_row_reads_back_as_its_rounded_numbers(values, decimals):
    rows = [json.loads(f"[{row}]") for row in rows_as_text(values, decimals)]
    expected = np.where(np.isfinite(values), values.astype(float).round(decimals), np.nan)
    np.testing.assert_array_equal(np.array(rows, float), expected)


@given(arrays(float, RING_SHAPES, elements=st.floats(-20, 20) | st.floats(-2e3, 2e5)))
@example(np.array([[[-0.5, 0], [999.96, 1023.9]]]))
@example(np.array([[[9.94, 8], [0.04, -0.04]]]))
def test_each_ring_reads_back_as_a_polygon_to_a_tenth(rings):
    assert [json.loads(text) for text in rings_as_text(rings)] == rings.round(1)[:, None].tolist()


def test_no_rows_give_no_text():
    assert rows_as_text(np.empty((0, 5)), 1) == rings_as_text(np.empty((0, 5, 2))) == []
