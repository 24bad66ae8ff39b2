"""The pages that are files, in headless Chromium."""

import base64
import json
import re
import shutil

import numpy as np
import pytest
import simplejpeg
from playwright.sync_api import expect

import wsi_screen
from tests.browser import MARKUP, chromium, ids_of, scrolls_sideways, tabs
from tests.support import DATA, qupath_features, rows_of, write_slide, zero_tiles
from wsi_screen.api.reports import renew_case_reports
from wsi_screen.cohort.folders import SlideFolder
from wsi_screen.outputs.report.figures import ReportedSlide
from wsi_screen.outputs.report.report_page import slide_report
from wsi_screen.outputs.shortlist import spread_out
from wsi_screen.outputs.summary import summarise
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.findings import find
from wsi_screen.query.scoring import Scorer
from wsi_screen.review.desk import Choice, Desk
from wsi_screen.review.editions import original
from wsi_screen.review.result import reviewed
from wsi_screen.vocabulary.lessons import NOT_A_FINDING
from wsi_screen.vocabulary.loading import load_vocabulary

PHONE = {"width": 375, "height": 700}
FINISHED = {"reviewer": "A. Reviewer", "category": "Adenocarcinoma", "adequacy": "Satisfactory"}


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser):
    with tabs(browser, "file:", offline=True) as open_tab:
        yield lambda path: open_tab(path.as_uri())


@pytest.fixture(scope="module")
def findings():
    """Of a frozen store, whose slide file is gone."""
    encoded = EncodedSlide(DATA / "morph-v2/synthetic/features.zarr")
    return find(encoded, Scorer(encoded.head, load_vocabulary(DATA / "morph-v2/plain.yaml")))


def report_of(findings, desk, **more):
    summary, result = summarise(findings, uncropped=False) | more, reviewed(findings, desk.journal)
    (path := desk.out / "report.html").write_text(
        slide_report(ReportedSlide("synthetic", findings, summary, result))[0], encoding="utf-8"
    )
    return path


def printed_pages(page):
    return len(re.findall(rb"/Type /Page\b", page.pdf(format="A4")))


def test_an_unreviewed_report_says_so_and_gives_each_cells_reason(visit, out):
    page = visit(out / "case/cervical.html")
    assert page.inner_text("#conclusion h2") == "Not reviewed" and not page.locator("#confirmed").count()
    assert not page.locator("input, select, textarea").count() and printed_pages(page) <= 2
    page.locator("#others .gallery:has(h3:text-is('Neutrophil')) button").first.click()
    reason = page.inner_text(":popover-open")
    assert (
        re.search(r"It scores 0\.\d\d", reason) and "normal cells (NILM)" in reason and "look for" in reason
    )
    page.keyboard.press("Escape")
    page.set_viewport_size(PHONE)
    assert not scrolls_sideways(page)


def test_a_reviewed_report_opens_with_the_conclusion_and_shows_the_persons_word(visit, findings, tmp_path):
    desk, encoded, vocabulary = Desk(tmp_path), findings.encoded, findings.scorer.vocabulary
    flagged = encoded.ids(findings.cells[reviewed(findings, desk.journal).cells.undecided])
    missed = encoded.ids(findings.cells[findings.members(vocabulary.index_of("Neutrophil"))])
    assert len(flagged) == 7 and len(missed) > 20
    [group] = encoded.ids(findings.groups[:1])
    labels = dict.fromkeys(flagged[:4], NOT_A_FINDING) | dict.fromkeys([*missed, group], MARKUP)
    labels[flagged[4]] = "LSIL"
    desk.decide(vocabulary, [Choice("synthetic", encoded, *given, "abnormal") for given in labels.items()])
    assert visit(report_of(findings, desk)).inner_text("#conclusion h2") == "Review in progress"

    desk.conclude(original("plain", vocabulary), {"synthetic": encoded}, **FINISHED, comment=MARKUP)
    page = visit(report_of(findings, desk))
    assert page.locator(".content > :first-child h2").inner_text() == "Adenocarcinoma"
    assert page.inner_text(".comment") == MARKUP and not page.locator("img[src=x]").count()
    assert page.locator(".tally dd").all_inner_texts()[:2] == [
        f"{len(missed) + 1} cells and 1 group",
        "4 cells",
    ]
    assert set(ids_of(page.locator("#undecided .card.cells"))) == set(flagged[5:])
    assert not set(ids_of(page.locator(".card"))) & set(flagged[:4])
    page.emulate_media(media="print")
    assert set(ids_of(page.locator("#confirmed .card:visible"))) == {*missed, group, flagged[4]}
    assert page.locator(".masthead").evaluate("n => getComputedStyle(n).display") == "table-header-group"
    assert printed_pages(page) == 2 and not re.search(r"[a-z]_[a-z]", page.inner_text("body"))


def test_a_heads_prediction_comes_with_its_cautions_and_names_no_other_slide(visit, findings, tmp_path):
    cells = findings.cells[:3]
    evidence = [
        {"slide": "synthetic", "id": cell, "box_px": box, "plane": 0, "weight": 1}
        for cell, box in zip(findings.encoded.ids(cells), cells.box_px.tolist(), strict=True)
    ]
    prediction = {"head": "mine", "table": "cells", "cautions": ["Colour alone does as well."]}
    prediction |= {"predicted": "HSIL", "probabilities": {"HSIL": 0.9, "NILM": 0.1}, "evidence": evidence}
    path = report_of(findings, Desk(tmp_path), prediction=prediction | {"case": {"slides": ["SECRET"]}})
    section = visit(path).locator("#prediction")
    assert "Colour alone" in section.inner_text() and "HSIL 0.90" in section.inner_text()
    assert section.locator(".card").count() == 3 and "SECRET" not in path.read_text()


def test_a_cases_report_pools_its_slides_and_names_one_that_failed(visit, out):
    for name in ("second", "torn"):
        shutil.copytree(out / "case", out / name)
    (out / "torn/features.zarr/zarr.json").write_text("{")
    results = wsi_screen.requery(domain="cervical", out=out)
    for result in results:
        SlideFolder(result.folder).enrol(out, "cervical", "C1")
    renew_case_reports(out, "cervical", ["case"])
    page = visit(path := out / "cases/C1/cervical.html")
    assert "torn was not screened" in page.inner_text(".content > .alert:not(.caution) >> nth=-1")
    assert page.inner_text(".classes tr:has-text('NILM') b") == str(2 * results[0].counts["NILM"])
    assert set(page.locator(".card figcaption .quiet").all_inner_texts()) == {"case", "second"}
    renew_case_reports(out, "cervical", ["case"], report=False)
    assert not path.exists()


def test_the_map_shows_the_exact_gap_and_the_top_says_so(visit, specimen, tmp_path):
    zero_tiles(slide := write_slide(tmp_path / "torn.svs", specimen[0]), [8])
    [result] = wsi_screen.run(slide, domain="cervical", model="lite", out=tmp_path / "out")
    page = visit(result.files["report"])
    box = page.locator(".map [data-kind=unreadable]").evaluate(
        "p => (b => [b.x, b.y, b.width, b.height])(p.getBBox())"
    )
    assert box == [512, 256, 256, 256]
    expect(page.locator(".content > .alert:not(.caution)", has_text="was not screened")).to_be_in_viewport()
    slide.unlink()
    page = visit(wsi_screen.requery(domain="cervical", out=tmp_path / "out")[0].files["report"])
    assert page.locator(".map .area:not(.partly)").count() == 0 and "dashed tile" in page.inner_text(".maps")


def test_a_cohorts_pages_lead_to_each_other(visit, out):
    for name in ("second", "third", "torn"):
        shutil.copytree(out / "case", out / name)
    (out / "torn/features.zarr/zarr.json").write_text("{")
    wsi_screen.requery(domain="cervical", out=out)
    page = visit(out / "cervical.cohort.html")
    page.set_viewport_size(PHONE)
    assert not scrolls_sideways(page) and "Low cellularity" in page.inner_text("main")
    page.click("a:text('case')")
    for link, title in (
        ("Next", "second"),
        ("Next", "third"),
        ("Previous", "second"),
        ("Cohort", "cervical: 4 slides"),
    ):
        page.click(f"#neighbours a:has-text('{link}')")
        expect(page.locator("h1")).to_have_text(title)

    like = rows_of(out / "case/cervical.csv")[0]["id"]
    page = visit(wsi_screen.search(like=like, out=out, top=3).folder / "matches.html")
    assert "torn was not searched" in page.inner_text(".alert") and like in page.inner_text("#query")
    assert page.locator("main img").first.evaluate("image => image.naturalWidth") == 288
    page.locator("main a").first.click()
    expect(page.locator(".gallery").first).to_be_visible()


def test_users_text_stays_text(visit, slide, tmp_path, minilm):
    names = ["=1+1,x", MARKUP]
    vocabulary = tmp_path / "v.json"
    vocabulary.write_text(json.dumps([{"name": name, "text": "NILM", "prompts": [name]} for name in names]))
    copies = [shutil.copy(slide, tmp_path / name) for name in ("=cmd.svs", "<b>&'#%.svs")]
    result = wsi_screen.run(copies, vocab=vocabulary, model="lite", out=tmp_path / "out", min_score=0)[1]
    page = visit(tmp_path / "out/v.cohort.html")
    page.locator("a", has_text="&'#%").click()
    expect(page.locator(".classes td:first-child")).to_have_text(names)
    assert "<b>&'#%.svs" in page.inner_text("footer")
    page.locator(".gallery").last.locator("button").first.click()
    assert MARKUP in page.inner_text(":popover-open") and page.locator("img[src=x]").count() == 0
    assert {row["class"] for row in rows_of(result.files["csv"])} <= {"'=1+1,x", MARKUP}
    assert {
        f["properties"]["classification"]["name"] for f in qupath_features(result.files["geojson"])
    } <= set(names)
    assert "'=cmd" in [row["slide"] for row in rows_of(tmp_path / "out/v.cohort.csv")]
    found = wsi_screen.search(question := "large nucleus &lt; {0} %s", out=tmp_path / "out", top=2)
    assert visit(found.folder / "matches.html").inner_text("h1") == question


def test_neither_the_label_nor_scanner_metadata_reaches_any_output(tmp_path, specimen):
    magenta = np.full((300, 300, 3), (255, 0, 255), np.uint8)
    slide = write_slide(
        tmp_path / "a.svs", specimen[0], metadata="|Patient = SECRET|Filename = SECRET", label=magenta
    )
    [result] = wsi_screen.run(slide, domain="cervical", model="lite", out=tmp_path / "out")
    assert not [
        path for path in result.folder.rglob("*") if path.is_file() and b"SECRET" in path.read_bytes()
    ]
    pictures = re.findall(r"base64,([\w+/=]+)", result.files["report"].read_text())
    assert pictures and all(
        simplejpeg.decode_jpeg(base64.b64decode(p))[..., 1].mean() > 100 for p in pictures
    )


def test_a_gallery_is_not_all_from_one_cluster():
    points = np.array([[0, 0]] * 8 + [[1000, 0], [2000, 0]])
    assert spread_out(np.arange(10), np.linspace(1, 0.5, 10), points, 6) == [0, 1, 2, 3, 8, 9]
