import pytest

from wsi_screen.cohort.diagnosed import match_cases
from wsi_screen.cohort.folders import SlideFolder, slide_folders
from wsi_screen.diagnoses import read_diagnoses

SLIDES = {"1-A": ("A/1.jpg", "A"), "2": ("A/2.jpg", "A"), "1-B": ("B/1.jpg", "B"), "c": ("c.svs", None)}


def matched(tmp_path, table):
    for name, (source, case) in SLIDES.items():
        SlideFolder(tmp_path / "out" / name).enrol(tmp_path / "in" / source, "cervical", case)
    (tmp_path / "d.csv").write_text(table.replace("|", "\n"))
    cases, left_out = match_cases(
        read_diagnoses(tmp_path / "d.csv"), tmp_path, slide_folders(tmp_path / "out")
    )
    return (
        {case.name.upper(): (case.diagnosis, {slide.name for slide in case.slides}) for case in cases},
        {entry.name: entry.cause for entry in left_out},
    )


@pytest.mark.parametrize(
    "table",
    [
        "case,diagnosis|a,HSIL|B,NILM|C,nilm",
        "slide,diagnosis|1-A,HSIL|2,|1-b,NILM|c.svs,NILM",
        "slide,diagnosis|A,HSIL|B,NILM|c,NILM",
        "path,diagnosis|in/A,HSIL|in\\B\\1.jpg,NILM|in/c.svs,NILM",
        "path,diagnosis|moved/A/1.jpg,HSIL|moved/B/1.jpg,NILM|c.svs,NILM",
        "slide,case,diagnosis|1.jpg,A,HSIL|2,A,HSIL|1,B,NILM|c,,NILM",
    ],
)
def test_each_way_of_naming_the_slides_gives_the_same_cases(tmp_path, table):
    cases = {"A": ("HSIL", {"1-A", "2"}), "B": ("NILM", {"1-B"}), "C": ("NILM", {"c"})}
    assert matched(tmp_path, table) == (cases, {})


def test_what_is_blank_torn_missing_or_ambiguous_is_named_and_not_counted(tmp_path):
    cases, left_out = matched(tmp_path, "slide,diagnosis|1-A,HSIL|2,NILM|c,|lost,HSIL|1.jpg,NILM")
    assert not cases and left_out.pop("1.jpg").startswith("it may be the slide 1-A or 1-B")
    assert left_out == {
        "A": "it has two diagnoses, HSIL and NILM",
        "c": "it has no diagnosis",
        "lost": "it is not among the results",
        "1-B": "it is not in the table",
    }


def test_the_table_can_make_cases_of_its_own_but_not_share_a_slide(tmp_path):
    cases, left_out = matched(tmp_path, "slide,case,diagnosis|2,X,HSIL|c,X,HSIL|1-A,Y,NILM|1-A,Z,HSIL")
    assert cases == {"X": ("HSIL", {"2", "c"})} and left_out["Y"] == "it shares a slide with another case"
