from unicodedata import normalize

import pytest

from wsi_screen.cohort.folders import SlideFolder
from wsi_screen.cohort.inputs import find_slides, name_slides
from wsi_screen.errors import UsageError

MANIFEST = "path,id,domain,mpp\nscans/a b.svs,Größe 007,thyroid,0.25\nb.svs,,,\n"


@pytest.mark.parametrize(
    "content",
    [
        MANIFEST.encode(),
        MANIFEST.replace(",", ";").replace("0.25", "0,25").replace("\n", "\r\n").encode("utf-8-sig"),
        ("sep=;\n" + MANIFEST.replace(",", ";") + ";;;\n").encode("cp1252"),
        MANIFEST.replace(",", "\t").replace("path", " Path ").replace("thyroid", "THYROID").encode("utf-16"),
        ("Study 12\n\n" + MANIFEST.replace("0.25", '"0,25"').replace("/", "\\")).encode(),
    ],
)
def test_a_manifest_as_excel_saves_it(tmp_path, content):
    (tmp_path / "m.csv").write_bytes(content)
    assert [(s.path, s.name, s.domain, s.mpp) for s in find_slides([tmp_path / "m.csv"])] == [
        (tmp_path / "scans/a b.svs", "Größe 007", "thyroid", 0.25),
        (tmp_path / "b.svs", "b", None, None),
    ]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("c.svs,,,0,25", "line 4: more cells"),
        ("c.svs,,,40x", "line 4: mpp"),
        ("c.svs,,lung,", "line 4: There is no"),
        ("c.svs,größe 007,,", "line 4: .* unique"),
        ("b.svs,,serous,", "line 4: .* line 3, with another domain"),
        ("./b.svs,,,0.5", "line 4: .* line 3, with another domain or mpp"),
        ('"c.svs,,,\nd.svs,,,', "line 4: .*quote"),
    ],
)
def test_a_faulty_manifest_row_is_named(tmp_path, row, message):
    (tmp_path / "m.csv").write_text(MANIFEST + row)
    with pytest.raises(UsageError, match=message):
        find_slides([tmp_path / "m.csv"])


def test_slides_with_one_stem_get_different_names(tmp_path):
    for name in (
        "x/a.svs",
        "x/A.tif",
        "y/a.svs",
        "z/y/a.svs",
        "b.mrxs",
        "b/Data0000.jpg",
        "notes.txt",
        "c.isyntax",
    ):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    names = [
        slide.name for slide in name_slides(find_slides([tmp_path, tmp_path / "x/a.svs"]), tmp_path / "out")
    ]
    assert len({name.casefold() for name in names}) == len(names) == 6
    assert {"b", "c", "a-x", "A-tif"} <= set(names)


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


@pytest.mark.parametrize(
    ("content", "mpp"),
    [
        ("wsi,mpp\na.svs,0.25\nb.1.ndpi,0.25", 0.25),
        ("slide_id,process,status\na.svs,1,tbp\nb.1.ndpi,1,tbp", None),
        ("case_id,slide_id,label\np1,a,normal\np1,b.1,tumor", None),
        ("path,mpp (µm)\na.svs,0.25\nscans/b.1.ndpi,0.25", 0.25),
    ],
    ids=["TRIDENT", "CLAM's process list", "CLAM's data set", "a unit in the heading"],
)
def test_other_tools_manifests(tmp_path, content, mpp):
    touch(tmp_path, "a.svs", "scans/b.1.ndpi", "masks/a.jpg", "masks/b.1.jpg")
    (tmp_path / "m.csv").write_text(content)
    assert [(s.path, s.name, s.mpp) for s in find_slides([tmp_path / "m.csv"])] == [
        (tmp_path / "a.svs", "a", mpp),
        (tmp_path / "scans/b.1.ndpi", "b.1", mpp),
    ]


def test_a_bare_name_that_fits_two_slides_is_not_guessed(tmp_path):
    touch(tmp_path, "may/a.svs", "june/a.svs")
    (tmp_path / "m.csv").write_text("slide_id\na")
    with pytest.raises(UsageError, match=r"line 2: a may be .*june.* or .*may"):
        find_slides([tmp_path / "m.csv"])


def test_a_repeated_row_and_a_misspelt_column_each_get_a_notice(tmp_path, caplog):
    touch(tmp_path, "a.svs")
    (tmp_path / "m.csv").write_text("path,mpp,domian\na.svs,0.3,serous\na.svs,0.3,serous")
    [slide] = find_slides([tmp_path, tmp_path / "m.csv"])
    assert slide.mpp == 0.3 and "line 3: this slide is also at" in caplog.text
    assert "domian" in caplog.text and "domain" in caplog.text


def test_links_in_a_folder_neither_repeat_a_slide_nor_hide_one(tmp_path):
    touch(tmp_path, "in/x/a.svs", "in/y/b.svs", "outside.svs")
    links = {
        "x/y": "../y",
        "y/x": "../x",
        "up": "..",
        "c.svs": "x/a.svs",
        "nas": "/no/such/mount",
        "d.svs": "d.svs",
    }
    for link, target in links.items():
        (tmp_path / "in" / link).symlink_to(target)
    assert {slide.name for slide in find_slides([tmp_path / "in"])} == {"b", "c", "d", "nas"}


def test_a_large_file_of_an_unknown_type_is_not_passed_over_in_silence(tmp_path, caplog):
    for name, size in (("a.svs", 9), ("notes.txt", 9), ("cells.geojson", 2**23), ("b.scan", 2**23)):
        (tmp_path / name).write_bytes(bytes(size))
    assert [slide.name for slide in find_slides([tmp_path])] == ["a"]
    assert "1 large file(s) of an unknown type, such as b.scan" in caplog.text


@pytest.mark.parametrize(("name", "encoding"), [("肿瘤细胞", "gbk"), ("亜亹", "gbk"), ("Ťažká", "cp1250")])
@pytest.mark.parametrize("ending", ["", "\n"])
def test_no_other_encoding_is_taken_for_utf_16(tmp_path, caplog, name, encoding, ending):
    (tmp_path / "m.csv").write_bytes(f"path,id\na.svs,{name}{ending}".encode(encoding))
    assert [slide.path.name for slide in find_slides([tmp_path / "m.csv"])] == ["a.svs"]
    assert "is not in UTF-8, and was read as" in caplog.text


@pytest.mark.parametrize(("on_disk", "in_row"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_accents_are_found_whether_composed_or_not(tmp_path, on_disk, in_row):
    touch(tmp_path, stored := normalize(on_disk, "Genève/août/é.svs"))
    (tmp_path / "m.csv").write_text(normalize(in_row, "path\nGenève/août/é.svs"), encoding="utf-8")
    [slide] = find_slides([tmp_path / "m.csv"])
    assert slide.path.samefile(tmp_path / stored)


def test_cases_come_from_a_manifest_or_from_subfolders(tmp_path, caplog):
    touch(tmp_path, "in/A/1.svs", "in/A/more/2.svs", "in/B/1.svs", "in/alone.svs")
    assert [slide.case for slide in find_slides([tmp_path / "in"], cases=True)] == ["A", "A", "B", None]
    assert "alone.svs, lie in no subfolder" in caplog.text
    assert not any(slide.case for slide in find_slides([tmp_path / "in"]))
    (tmp_path / "m.csv").write_text("path,Case,patient,diagnosis\nin/A,7,p,HSIL\nin/B/1.svs,n/a,q,")
    assert [slide.case for slide in find_slides([tmp_path / "m.csv"])] == ["7", "7", None]
    assert "ignoring" not in caplog.text


def test_two_folders_of_one_name_are_not_pooled(tmp_path):
    touch(tmp_path, "2023/case-1/a.svs", "2024/Case-1/b.svs")
    with pytest.raises(UsageError, match="would both be the case"):
        name_slides(find_slides([tmp_path / "2023", tmp_path / "2024"], cases=True), tmp_path / "out")
    SlideFolder(tmp_path / "out/a").enrol(tmp_path / "2023/case-1/a.svs", "cervical", "case-1")
    assert name_slides(find_slides([tmp_path / "2023"], cases=True), tmp_path / "out")
    with pytest.raises(UsageError, match="would both be the case"):
        name_slides(find_slides([tmp_path / "2024"], cases=True), tmp_path / "out")


def test_no_slide_takes_the_folder_of_the_cases_or_the_studies(tmp_path):
    touch(tmp_path, "Cases.svs", "studies.svs")
    assert {s.name for s in name_slides(find_slides([tmp_path]), tmp_path / "out")} == {
        "Cases-svs",
        "studies-svs",
    }
