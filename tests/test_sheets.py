import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wsi_screen.errors import UsageError
from wsi_screen.sheets import read_sheet

COLUMNS = {"path": ["file"], "id": [], "domain": [], "mpp": ["pixel size"]}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("sheet") / "m.csv"

    def write_and_read(text):
        path.write_text(text, encoding="utf-8")
        return [dict(row.cells) for row in read_sheet(path, COLUMNS, [("path", "id")])]

    return write_and_read


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ('path,id\na,1\n"b,2\nc,3\n', 3),
        ('path,id\n"a,1\nb,2\n"c",3\n', 2),  # a later, sound quote seems to close it
        ('path,"notes\na,1\nb,2\n', 1),
        pytest.param('path\n"a\n' + "b\n" * 100_000, 2, id="long"),
    ],
)
def test_an_unclosed_quote_is_named_by_its_line(read, text, line):
    with pytest.raises(UsageError, match=f"line {line}: a quote opens here"):
        read(text)


@given(st.lists(st.tuples(*[st.text('ab ,;"\n', max_size=5)] * 2), max_size=5), st.sampled_from(",;\t"))
def test_whatever_a_spreadsheet_saves_reads_back(read, rows, delimiter):
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows([("path", "id"), *rows])
    expected = [{"path": a.strip(), "id": b.strip()} for a, b in rows if (a + b).strip()]
    assert read(text.getvalue()) == expected


@pytest.mark.parametrize("heading", ["mpp (µm)", "MPP [μm/px]", "mpp_um", "Pixel size (microns per pixel)"])
def test_a_heading_may_state_its_unit(read, heading, caplog):
    assert read(f"id,{heading}\na,0.25\nb") == [{"id": "a", "mpp": "0.25"}, {"id": "b", "mpp": ""}]
    assert not caplog.text


@pytest.mark.parametrize(
    ("text", "notice"),
    [
        ("path,domian\na,thyroid", "ignoring the column 'domian' (did you mean 'domain'?)"),
        ("path,mpp (nm)\na,250", "ignoring the column 'mpp (nm)' (did you mean 'mpp'?)"),
        ("path,\na,thyroid", "ignoring column 2, which has no heading"),
        ("b,2\npath,id\na,1", "line 1: left out, being above the header"),
        ('path,id\na,"1\nb,2"', "lines 2 to 3: read as one row"),
    ],
)
def test_what_is_left_out_gets_one_notice(read, text, notice, caplog):
    assert [row["path"] for row in read(text)] == ["a"]
    assert len(caplog.messages) == 1 and notice in caplog.text


def test_a_misspelt_required_column_is_named(read):
    with pytest.raises(UsageError, match=r"no header row with path or id.*'paht' \(did you mean 'path'"):
        read("paht;domain\na;thyroid")
