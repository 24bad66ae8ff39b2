from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wsi_screen.errors import UsageError
from wsi_screen.vocabulary.criteria import MEASUREMENTS, Criterion
from wsi_screen.vocabulary.prose import parse_criteria, split_criteria


@pytest.mark.parametrize(
    ("text", "words", "criteria"),
    [
        ("N:C ratio under 0.7", "", "nc_ratio < 0.7"),
        ("N:C ratio over 0.7 and nuclear area over 60", "", "nc_ratio > 0.7; nucleus_area_um2 > 60"),
        ("nuclear area > 60 µm²", "", "nucleus_area_um2 > 60"),
        ("N:C > 0.7 AND atypia>0,2", "", "nc_ratio > 0.7; atypia > 0.2"),
        ("dark nucleus with N:C ratio > 0.7", "dark nucleus", "nc_ratio > 0.7"),
        ("0.5 < nc_ratio ≤ 0.7", "", "nc_ratio > 0.5; nc_ratio <= 0.7"),
        ("N/C between 50 and 70%, large cell", "large cell", "nc_ratio >= 0.5; nc_ratio <= 0.7"),
        ("nuclear to cytoplasmic ratio of 0.7 or more.", "", "nc_ratio >= 0.7"),
        ("cells with a nucleus over 60 um2 but under 90", "", "nucleus_area_um2 > 60; nucleus_area_um2 < 90"),
        ("sheets of more than 10 cells", "sheets", "group_size > 10"),
        ("dark nucleus, N/C > 3/4", "dark nucleus", "nc_ratio > 0.75"),
        ("N:C ratio 1/4 to 1/2", "", "nc_ratio >= 0.25; nc_ratio <= 0.5"),
        ("cell area over 1 200 µm²", "", "cell_area_um2 > 1200"),
        ("darkness over 1.5 times normal", "", "nucleus_darkness > 1.5"),
        ("large, dark nucleus", "large, dark nucleus", ""),
        ("3D clusters of CIN 3", "3D clusters of CIN 3", ""),
    ],
)
def test_criteria_are_taken_out_of_the_words(text, words, criteria):
    found = split_criteria(text)
    assert (found[0], "; ".join(map(str, found[1]))) == (words, criteria)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("nc_ration over 0.7", "Did you mean 'nc_ratio'"),
        ("N:C ratio 0.7", "not a criterion"),
        ("N:C > 0.7 or atypia > 0.5", "all criteria must hold"),
        ("not N:C > 0.7", "all criteria must hold"),
        ("nuclear area over 10 µm", "Give it in µm²"),
        ("dark nucleus with N:C ratio > 1:2", "part of the whole, or of the rest"),
        ("N:C ratio > 1/0", "divides by zero"),
        ("nuclear area over 3 times normal", "Give it in µm²"),
        ("nuclear area 2.5-3x that of an intermediate cell", "Give it in µm²"),
        ("nuclear size over 2-fold", "Give it in µm²"),
        ("N:C ratio over 70", "between 0 and 1"),
        ("atypia under 50", "between 0 and 1"),
        ("nc_ratio > 70", "between 0 and 1"),
        ("nc_ratio > 1", "between 0 and 1"),
        ("nc_ratio > 0.7 and nc_ratio <= 0.7", "nothing can meet both"),
        ("N:C ratio between 0.7 and 0.5", "nothing can meet both"),
        ("dark nucleus except N:C > 0.7", "all criteria must hold"),
        ("cells other than N:C > 0.7", "all criteria must hold"),
        ("cell area > 1,200", "thousands or decimals"),
    ],
)
def test_a_comparison_that_is_not_understood_is_never_left_as_words(text, message):
    with pytest.raises(UsageError, match=message):
        split_criteria(text)


def test_where_criteria_alone_belong_words_are_refused():
    with pytest.raises(UsageError, match="not a criterion"):
        parse_criteria("dark nucleus and N:C > 0.7")


@given(
    st.lists(
        st.builds(
            Criterion,
            st.sampled_from(MEASUREMENTS),
            st.sampled_from(["<", "<=", ">", ">=", "==", "!="]),
            st.floats(allow_nan=False, allow_infinity=False),
        ),
        unique=True,
        max_size=3,
    )
)
def test_what_is_written_reads_back_the_same(criteria):
    assert [parse_criteria(str(c), literal=True) for c in criteria] == [(c,) for c in criteria]


@given(st.lists(st.sampled_from(["N:C", " over ", " and ", "µm²", *"<= 10,.e-%/:x"])))
def test_any_text_is_read_or_refused_cleanly(pieces):
    with suppress(UsageError):
        assert not {*"<="} & {*split_criteria("".join(pieces))[0]}
