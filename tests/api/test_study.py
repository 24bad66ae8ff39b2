"""The manual's page, from a folder of synthetic photographs to a prediction."""

import json
import re
import shlex
import shutil
from contextlib import chdir
from importlib import import_module
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

import wsi_screen
from tests.encoders import mean_colour
from tests.support import DATA, rows_of
from wsi_screen.cli.main import app
from wsi_screen.review.conclusions import Conclusion
from wsi_screen.review.journal import Journal
from wsi_screen.training.synthetic.canvas import Canvas, Look

PAGE = (Path(__file__).parents[2] / "docs/study.md").read_text("utf-8")
MARKUP = "HSIL <b>&"
NORMAL = Look(7, (1.15, 1.2, 0.7), 1.15, 40, (1.5, 0.8, 0.65), 0.26, polygonal=True)
ABNORMAL = Look(13, (1.15, 1.2, 0.7), 1.6, 18, (1.5, 0.8, 0.65), 0.6, 0.18, 1.25, 0.07)


def photograph(seed, is_abnormal):
    """Two rows of four cells, with glass down the middle."""
    canvas = Canvas(560, 280, np.random.default_rng(seed))
    for place, (x, y) in enumerate((x, y) for x in (75, 185, 375, 485) for y in (80, 200)):
        canvas.cell(x, y, ABNORMAL if is_abnormal and place % 2 else NORMAL)
    return Image.fromarray(canvas.pixels(blur_px=0.7))


def save(picture, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    picture.save(path)


@pytest.fixture(scope="module")
def manual(tmp_path_factory):
    """The folder in which the page's commands ran, and what each printed."""
    with chdir(folder := tmp_path_factory.mktemp("manual")):
        lines = ["case,patient,diagnosis", "lost,,NILM"]
        for number in range(8):
            save(photograph(number, number % 2), Path(f"cases/C-{number}/{number}.png"))
            lines.append(f"C-{number},P-{number},{MARKUP if number % 2 else 'nilm'}")
        Path("diagnoses.csv").write_text("\n".join(lines))
        save(whole := photograph(1, is_abnormal=True), Path("new-cases/whole/a.png"))
        for name, left in (("b", 0), ("c", 280)):
            save(whole.crop((left, 0, left + 280, 280)), Path(f"new-cases/halves/{name}.png"))
        commands = "".join(re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)).splitlines()
        done = [CliRunner().invoke(app, shlex.split(line)[1:], catch_exceptions=False) for line in commands]
    assert [result.exit_code for result in done] == [0] * 4
    return folder, [result.stdout for result in done]


def test_the_study_has_its_figures_its_rows_and_a_page_whose_links_work(manual):
    folder = manual[0] / "wsi-screen-out/studies/study"
    summary = json.loads((folder / "summary.json").read_bytes())
    assert summary["cases"] == len(rows_of(folder / "cases.csv")) == 8 and summary["model"]["auroc"] == 1
    assert summary["left_out"] == [{"name": "lost", "cause": "it is not among the results"}]
    assert None not in summary["controls"].values() and manual[1][1].startswith(summary["cautions"][0])
    page = (folder / "report.html").read_text("utf-8")
    links = re.findall(r'<a href="([^"]+)"', page)
    assert links and all((folder / unquote(link)).is_file() for link in links)
    assert MARKUP not in page and 'alt="Evidence for HSIL &lt;b&gt;&amp; in C-' in page


def test_a_new_case_is_predicted_alike_whole_and_in_halves(manual):
    cases = {row["case"]: row for row in rows_of(manual[0] / "new/cervical.cases.csv")}
    whole, halves = cases["whole"], cases["halves"]
    assert (whole["slides"], halves["slides"]) == ("1", "2") and whole["predicted"] == halves[
        "predicted"
    ] == MARKUP
    for column in ("priority", f"p:{MARKUP}"):
        assert float(halves[column]) == pytest.approx(float(whole[column]), abs=0.05)
    assert "Too few cases" in whole["message"] and "Too few cases" in manual[1][3]
    assert all("predicted" in row for row in rows_of(manual[0] / "new/cervical.cohort.csv"))


def test_one_slide_of_a_case_is_judged_with_the_others(manual, tmp_path):
    out = shutil.copytree(manual[0] / "new", tmp_path / "new")
    head = manual[0] / "wsi-screen-out/studies/study/head.safetensors"
    before = rows_of(out / "cervical.cases.csv")
    [result] = wsi_screen.requery(out / "b", head=head, out=out, report=False)
    assert result.summary["prediction"]["case"]["slides"] == ["b", "c"]
    assert rows_of(out / "cervical.cases.csv") == before


def test_a_head_refuses_a_store_with_another_embedding(manual, tmp_path):
    out = shutil.copytree(DATA / "morph-v2", tmp_path / "out")
    [result] = wsi_screen.requery(head=manual[0] / "wsi-screen-out/studies/study/head.safetensors", out=out)
    assert "another embedding" in result.error


def test_a_doubted_pixel_size_reaches_every_use_of_the_slide(manual, tmp_path, monkeypatch, caplog):
    def doubt(encoded):
        return "Give --mpp." if encoded.store.path.parent.name == "3" else None

    for module in ("wsi_screen.study.rows", "wsi_screen.query.coverage"):
        monkeypatch.setattr(import_module(module), "check_scale", doubt)
    out = shutil.copytree(manual[0] / "wsi-screen-out", tmp_path / "out")
    result = wsi_screen.study(manual[0] / "diagnoses.csv", out=out)
    assert {"name": "C-3", "cause": "it cannot be used. Give --mpp."} in result.summary["left_out"]
    [scored] = wsi_screen.requery(out / "3", head=result.files["head"], out=out, report=False)
    assert "Give --mpp." in scored.error
    assert "3: Give --mpp." in wsi_screen.search("large nucleus", out=out).notices
    caplog.clear()
    wsi_screen.cells(out=out, columns="id")
    assert caplog.messages == ["3: Give --mpp."]


def test_the_cohort_page_is_a_worklist_in_which_a_failed_slide_shows(manual, tmp_path):
    out = shutil.copytree(manual[0] / "new", tmp_path / "new")
    fingerprint = json.loads((out / "a/cervical.json").read_bytes())["provenance"]["slide_fingerprint"]
    conclusion = Conclusion("A. Reviewer", "HSIL", "Satisfactory", "", "whole", None, "morph", "")
    Journal(out).conclude(conclusion, {"a": fingerprint})
    (tmp_path / "m.csv").write_text("path,case\nlost.png,halves")
    wsi_screen.run(tmp_path / "m.csv", domain="cervical", out=out)
    rows = rows_of(out / "cervical.cases.csv")
    assert [[row[key] for key in ("case", "status", "review", "conclusion")] for row in rows] == [
        ["halves", "incomplete", "not started", ""],
        ["whole", "done", "concluded", "HSIL"],
    ]
    page = (out / "cervical.cohort.html").read_text("utf-8")
    assert "1 of 2 concluded" in page and "Next case: halves" in page and "lost was not screened" in page


def test_patches_with_another_encoder_can_be_learned_from(manual, tmp_path):
    out = shutil.copytree(manual[0] / "wsi-screen-out", tmp_path / "out")
    with pytest.raises(wsi_screen.UsageError, match="embed --table patches"):
        wsi_screen.study(manual[0] / "diagnoses.csv", table="patches", out=out)
    wsi_screen.embed(out, encoder=mean_colour, table="patches", crop_um=140, out=out)
    result = wsi_screen.study(manual[0] / "diagnoses.csv", table="patches", name="colour", out=out)
    assert result.summary["model"]["auroc"] > 0.9
    [scored] = wsi_screen.requery(out / "1", head=result.files["head"], out=out)
    evidence = [item["id"] for item in scored.summary["prediction"]["evidence"]]
    assert len(wsi_screen.crops(evidence, out=out)) == len(evidence) > 0


def test_the_notebook(manual, tmp_path):
    shutil.copytree(manual[0], tmp_path, dirs_exist_ok=True)
    with chdir(tmp_path):
        exec(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], names := {})
        ids, pixels = list(names["cells"]["id"]), names["pixels"]
        assert np.array_equal(wsi_screen.crops(ids[::-1]), pixels[::-1])
        with pytest.raises(wsi_screen.UsageError, match="has the id 'nothing'"):
            wsi_screen.crops([ids[0], "nothing"])
    assert pixels.shape == (16, 128, 128, 3) and (pixels[:, 64, 64].mean(axis=1) < 150).all()
    assert np.array_equal(np.asarray(names["sheet"])[:128, :128], pixels[0])
    assert names["slide"].size == (1024, 512) and not any(result.error for result in names["taught"])
