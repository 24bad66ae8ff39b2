import shutil

import pytest

import wsi_screen
from tests.support import rows_of
from wsi_screen.cohort.inputs import find_slides
from wsi_screen.cohort.pipeline import Pipeline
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
        ("c.svs,größe 007,,", "unique"),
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
    names = [slide.name for slide in find_slides([tmp_path, tmp_path / "x/a.svs"])]
    assert len({name.casefold() for name in names}) == len(names) == 6
    assert {"b", "c", "a-x", "A-tif"} <= set(names)


def test_a_bad_slide_stops_nothing_and_heads_the_table(slide, tmp_path):
    (tmp_path / "broken.svs").write_bytes(b"II*\0 not a slide")
    shutil.copy(slide, tmp_path / "good.svs")
    (tmp_path / "m.csv").write_text(
        "path,id,domain\ngood.svs,one,cervical\nbroken.svs,,\ngone.svs,,\ngood.svs,two,"
    )
    results = wsi_screen.run(tmp_path / "m.csv", domain="serous", model="lite", out=tmp_path / "out")
    assert [result.error is None for result in results] == [True, False, False, True]
    table = {row["slide"]: row for row in rows_of(tmp_path / "out/all.cohort.csv")}
    assert [row["status"] for row in table.values()] == ["failed", "failed", "done", "done"]
    assert (table["one"]["count:NILM"], table["two"]["count:NILM"]) == (str(results[0].counts["NILM"]), "")
    assert 'href="./one/cervical.html"' in (tmp_path / "out/all.cohort.html").read_text()
    scores = [float(row["top_score"]) for row in list(table.values())[2:]]
    assert scores == sorted(scores, reverse=True)


def test_a_cohort_embeds_its_vocabulary_once(out, monkeypatch):
    from wsi_screen.query import scoring

    calls, embed = [], scoring.embed_classes
    monkeypatch.setattr(scoring, "embed_classes", lambda *arguments: calls.append(1) or embed(*arguments))
    shutil.copytree(out / "case", out / "twin")
    assert len(wsi_screen.requery(domain="serous", out=out, report=False)) == 2
    assert len(calls) == 1


def test_the_presets_load_and_a_misspelt_setting_does_not(tmp_path):
    from wsi_screen.cohort.cluster import slurm_cluster

    assert Pipeline.load("laptop").model == "lite" and Pipeline.load("server").workers == 8
    loopback = {"scheduler_options": {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}}
    with slurm_cluster(Pipeline.load("slurm").slurm | loopback) as cluster:
        assert "--cpus-per-task=16" in cluster.job_script()
    (tmp_path / "p.yaml").write_text("wokers: 2")
    with pytest.raises(UsageError, match="`wokers` is not a known setting"):
        Pipeline.load(tmp_path / "p.yaml")
