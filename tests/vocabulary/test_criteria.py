import math
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wsi_screen.errors import UsageError
from wsi_screen.vocabulary.criteria import MEASUREMENTS, Criterion, meets, parse_criterion

OPERATORS = ["<", "<=", ">", ">=", "==", "!="]
NUMBERS = st.floats(allow_nan=False, allow_infinity=False)
CRITERIA = st.builds(Criterion, st.sampled_from(MEASUREMENTS), st.sampled_from(OPERATORS), NUMBERS)


@pytest.mark.parametrize("text", ["nc_ratio>=.7", " NC_Ratio  ≥ 0,7 ", "nc_ratio\u00a0>= +7e-1"])
def test_ordinary_spellings_mean_the_same(text):
    assert parse_criterion(text) == Criterion("nc_ratio", ">=", 0.7)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("nc_ration >= 0.7", "Did you mean 'nc_ratio'"),
        ("nucleus_area > 50", "Did you mean 'nucleus_area_um2'"),
        ("nc_ratio >= 70%", "without a unit"),
        ("nc_ratio => 0.7", "not a criterion"),
        ("nc_ratio >= nan", "not a criterion"),
        ("nc_ratio >= 1e999", "not a criterion"),
        ("cell_area_um2 > 1,200", "thousands or decimals"),
        ("0.5 < nc_ratio < 0.7", "several comparisons"),
        ("nc_ratio > 0.5 and atypia > 0.5", "several comparisons"),
        ("__import__('os').getpid() > 0", "no column"),
        pytest.param("x > " + "1" * 10**6, "not a criterion", id="long"),
    ],
)
def test_a_fault_is_named(text, message):
    with pytest.raises(UsageError, match=message):
        parse_criterion(text)


def test_a_column_may_be_named_after_any_class():
    assert parse_criterion("score:N:C > 0.7 >= 0.5", ["score:N:C > 0.7"]).number == 0.5


@given(CRITERIA)
def test_what_is_written_reads_back_the_same(criterion):
    assert parse_criterion(str(criterion)) == criterion


@given(st.lists(st.sampled_from(["atypia", *OPERATORS, "=", " ", "1", ",", ".", "e", "-", "(", "\n"])))
def test_any_text_is_read_or_refused_cleanly(pieces):
    with suppress(UsageError):
        criterion = parse_criterion("".join(pieces))
        assert criterion.column == "atypia" and math.isfinite(criterion.number)


@given(st.lists(st.sampled_from([math.nan, 0.0, 0.5, 1.0]), max_size=8), st.sampled_from([0.0, 0.5, 2.0]))
def test_a_criterion_and_its_opposite_split_the_measured_cells_and_take_no_other(values, number):
    columns = {"atypia": np.array(values)}
    for pair in (("<", ">="), (">", "<="), ("==", "!=")):
        one, other = (meets([Criterion("atypia", op, number)], columns, len(values)) for op in pair)
        assert (one.astype(int) + other).tolist() == [not math.isnan(value) for value in values]


def test_every_criterion_must_hold_and_a_stored_value_equals_its_decimal():
    columns = {"nc_ratio": np.array([0.7, 0.7, 0.69], np.float32), "group_size": np.array([1, 9, 1])}
    criteria = [parse_criterion("nc_ratio >= 0.7"), parse_criterion("group_size < 1.5")]
    assert meets(criteria, columns, 3).tolist() == [True, False, False]
    assert meets([], columns, 3).all()
    assert not meets([parse_criterion("atypia != 0")], columns, 3).any()
