"""The pages in headless Chromium."""

import base64
import json
import os
import re
import shutil

import numpy as np
import pytest
import simplejpeg
from playwright.sync_api import sync_playwright

import wsi_screen
from tests.support import qupath_features, rows_of, write_slide
from wsi_screen.outputs.shortlist import spread_out

MARKUP = "</script><img src=x onerror=alert(1)> \"q\" 'a' {0} %s; [bold]"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        assert not os.environ.get("CI"), "CI must install Chromium"
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])


@pytest.fixture
def visit(browser):
    context, trouble = browser.new_context(offline=True), []

    def open_page(path):
        page = context.new_page()
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", trouble.append)
        page.on("request", lambda r: r.url.startswith(("file:", "data:", "blob:")) or trouble.append(r.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    context.close()
    assert not trouble


def test_filtering_and_zooming(visit, out):
    page = visit(out / "case/cervical.html")
    assert page.locator(".gallery h2").first.inner_text() == "HSIL or worse"
    page.locator(".classes button", has_text="NILM").click()
    assert page.locator(".gallery:visible h2").all_inner_texts() == ["NILM"]
    assert "darkest square" in page.inner_text("#map-note")
    card = page.locator(".card:visible").first
    width = card.bounding_box()["width"]
    page.fill("#zoom", "2")
    assert card.bounding_box()["width"] == 2 * width
    assert page.locator(".bar:visible").bounding_box()["width"] == pytest.approx(2 * width * 20 / 56, abs=1)
    card.click()
    assert all(word in page.inner_text("#facts") for word in ("prototype", "best prompt", "Runner-up", "µm"))
    box = page.locator("#context .box").bounding_box()["width"]
    page.fill("#detail-zoom", "3")
    assert page.locator("#context .box").bounding_box()["width"] == pytest.approx(3 * box, abs=1)


def test_a_phone_needs_no_sideways_scrolling(visit, out):
    page = visit(out / "case/cervical.html")
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_saved_decisions_change_the_next_ranking(visit, out, tmp_path):
    page = visit(out / "case/cervical.html")
    page.select_option("#filter", label="NILM")
    ids = [card.get_attribute("data-id") for card in page.locator(".card:visible").all()]
    page.locator(".card:visible").first.click()
    page.select_option("#relabel", label="3. LSIL")
    page.click("#reject")
    for key in ("3", "a", "r", "ArrowLeft", "u", "Escape"):
        page.keyboard.press(key)
    page.reload()
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(saved := tmp_path / "decisions.geojson")
    labels = [(f["id"], f["properties"]["classification"]["name"]) for f in qupath_features(saved)]
    assert labels == list(zip(ids, ["LSIL", "Not NILM", "LSIL", "NILM"], strict=False))

    def rank(path):
        order = [row["id"] for row in sorted(rows_of(path), key=lambda row: -float(row["score:LSIL"]))]
        return order.index(ids[0]) + order.index(ids[2])

    [taught] = wsi_screen.requery(domain="cervical", examples=saved, out=out, min_score=0)
    assert rank(taught.files["csv"]) < rank(out / "case/cervical.csv")
    assert visit(taught.files["report"]).locator(".classes .badge.examples").count() == 2


def test_users_text_stays_text(visit, slide, tmp_path, minilm):
    names = ["=1+1,x", MARKUP]
    vocabulary = tmp_path / "v.json"
    vocabulary.write_text(json.dumps([{"name": name, "text": "NILM", "prompts": [name]} for name in names]))
    copies = [shutil.copy(slide, tmp_path / name) for name in ("=cmd.svs", "<b>&'#%.svs")]
    result = wsi_screen.run(copies, vocab=vocabulary, model="lite", out=tmp_path / "out", min_score=0)[1]
    page = visit(tmp_path / "out/v.cohort.html")
    page.locator("a", has_text="&'#%").click()
    assert page.locator(".gallery h2").all_inner_texts() == names
    assert "<b>&'#%.svs" in page.inner_text("footer")
    page.locator(".gallery").last.locator(".card").first.click()
    assert MARKUP in page.inner_text("#facts") and page.locator("img[src=x]").count() == 0
    assert {row["class"] for row in rows_of(result.files["csv"])} <= {"'=1+1,x", MARKUP}
    assert {
        f["properties"]["classification"]["name"] for f in qupath_features(result.files["geojson"])
    } <= set(names)
    assert "'=cmd" in [row["slide"] for row in rows_of(tmp_path / "out/v.cohort.csv")]
    found = wsi_screen.search(MARKUP, out=tmp_path / "out", top=2)
    assert visit(found.folder / "matches.html").inner_text("h1") == MARKUP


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
