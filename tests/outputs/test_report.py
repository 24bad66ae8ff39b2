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
from tests.browser import MARKUP, chromium, ids_of, press, scrolls_sideways, tabs
from tests.support import qupath_features, rows_of, write_slide, zero_tiles
from wsi_screen.outputs.shortlist import spread_out

PHONE = {"width": 375, "height": 700}


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser):
    with tabs(browser, "file:", offline=True) as open_tab:
        yield lambda path: open_tab(path.as_uri())


@pytest.fixture
def report(visit, out):
    """Showing its NILM cells."""
    page = visit(out / "case/cervical.html")
    page.select_option("#filter", label="NILM")
    return page


def cards(page):
    return page.locator(".card:visible")


def verdicts(page):
    return page.locator(".card .verdict:visible")


def saved(page, path):
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(path)
    return {f["id"]: f["properties"]["classification"]["name"] for f in qupath_features(path)}


def test_keys_still_work_after_filtering_and_zooming(report):
    assert report.locator(".gallery:visible h2").all_inner_texts() == ["NILM"]
    assert "largest disc" in report.inner_text("#map-note")
    report.focus("#filter")
    press(report, "a")
    width = cards(report).first.bounding_box()["width"]
    report.fill("#zoom", "2")
    report.focus("#zoom")
    press(report, "a")
    expect(verdicts(report)).to_have_text(["✓ NILM"] * 2)
    zoomed = cards(report).first.bounding_box()["width"]
    assert zoomed > 1.5 * width
    assert cards(report).first.locator(".ruler").bounding_box()["width"] == pytest.approx(
        zoomed * 10 / 56, abs=1
    )


def test_undo_takes_back_each_decision_and_shows_its_cell(report):
    ids = ids_of(cards(report))
    press(report, "r", "a", "ArrowLeft", "3")
    expect(verdicts(report)).to_have_text(["✕ Not NILM", "→ LSIL"])
    report.select_option("#filter", label="Neutrophil")
    for cell, left in ((ids[1], ["✕ Not NILM", "✓ NILM"]), (ids[1], ["✕ Not NILM"]), (ids[0], [])):
        press(report, "u")
        expect(verdicts(report)).to_have_text(left)
        expect(report.locator(".card[aria-current=true]")).to_have_attribute("data-id", cell)
        expect(report.locator(".card[aria-current=true]")).to_be_in_viewport()


def test_a_decision_takes_a_deliberate_act_on_a_cell_in_view(report):
    cards(report).nth(1).dblclick()
    press(report, "l")
    expect(report.locator("#relabel")).to_be_visible()
    press(report, "ArrowDown", "ArrowDown", "Escape")
    report.select_option("#filter", "all")
    report.evaluate("scrollTo(0, 0)")
    expect(report.locator(".card[aria-current=true]")).not_to_be_in_viewport()
    press(report, "r")
    expect(report.locator("#toast")).to_contain_text("nothing was decided")
    expect(verdicts(report)).to_have_count(0)
    report.dblclick("#reject")
    report.keyboard.down("a")
    report.keyboard.down("a")  # held
    expect(verdicts(report)).to_have_text(["✕ Not NILM", "✓ NILM"])


def test_a_new_label_joins_the_list_and_the_list_takes_keys(report):
    for keys in (["3"], ["ArrowDown", "Enter"], None):
        press(report, "l")
        expect(report.locator("#relabel")).to_be_visible()
        if not keys:
            report.fill("#relabel input", "Type 2")
        press(report, *keys or ["Enter"])
        expect(report.locator("#relabel")).to_be_hidden()
    press(report, "l")
    report.click("#relabel button:has-text('Type 2')")
    expect(verdicts(report)).to_have_text(["→ LSIL", "→ HSIL or worse", "→ Type 2", "→ Type 2"])


@pytest.mark.parametrize("control", [".choices button", "input"])
def test_a_key_that_follows_the_closing_of_the_list_at_once_is_not_lost(report, control):
    press(report, "l")
    report.focus(f"#relabel {control}")
    report.evaluate("""() => {
        document.querySelector("#relabel").close("LSIL");
        document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key: "r", bubbles: true }));
    }""")
    expect(verdicts(report)).to_have_text(["→ LSIL", "✕ Not NILM"])


def test_two_tabs_and_the_last_release_lose_no_decision(report, visit, out, tmp_path):
    ids = ids_of(cards(report))
    released = json.dumps([[ids[5], {"label": "High N\u2236C", "box": [0, 0, 9, 9]}]])
    report.evaluate("([key, list]) => localStorage.setItem(key, list)", [f"{ids[0][:-12]}cervical", released])
    other = visit(out / "case/cervical.html")
    other.select_option("#filter", label="NILM")
    press(report, "a")
    press(other, "ArrowRight", "r")
    expect(verdicts(report)).to_have_text(["✓ NILM", "✕ Not NILM", "→ High N:C"])
    assert saved(report, tmp_path / "d.geojson") == {
        ids[0]: "NILM",
        ids[1]: "Not NILM",
        ids[5]: "High N\u2236C",
    }


def test_a_cell_in_two_galleries_has_one_label(visit, out):
    page = visit(out / "case/cervical.html")
    ids = ids_of(cards(page))
    twins = page.locator(f".card[data-id='{next(cell for cell in ids if ids.count(cell) > 1)}']")
    name = twins.first.evaluate("card => card.closest('.gallery').querySelector('h2').textContent")
    twins.first.click()
    press(page, "a")
    twins.nth(1).click()
    press(page, "r")
    expect(page.locator("#toast")).to_contain_text(f"already labelled {name}")
    assert twins.locator(".verdict").all_inner_texts()[:2] == [f"✓ {name}", f"→ {name}"]


def test_a_taught_report_shows_earlier_decisions_in_any_browser(visit, out, tmp_path):
    page = visit(out / "case/cervical.html")
    rejected = ids_of(page.locator(".gallery").first.locator(".card"))[0]
    press(page, "r")
    page.select_option("#filter", label="NILM")
    press(page, "3")
    decisions = saved(page, tmp_path / "d.geojson")
    page.evaluate("localStorage.clear()")
    [taught] = wsi_screen.requery(domain="cervical", examples=tmp_path / "d.geojson", out=out)
    page = visit(taught.files["report"])
    assert rejected not in ids_of(page.locator(".gallery").first.locator(".card"))
    expect(
        page.locator(".gallery", has_text="LSIL").locator(".verdict:visible", has_text="✓ LSIL")
    ).to_have_count(1)
    assert saved(page, tmp_path / "again.geojson") == decisions


def test_the_reason_can_be_checked_against_the_picture(report):
    report.select_option("#filter", label="Neutrophil")
    reason = report.inner_text("#facts")
    assert re.search(r"It scores 0\.\d\d", reason) and "normal cells (NILM)" in reason
    assert "look for" in reason and "logit" not in reason.lower() and "Typical NILM" in reason


def test_the_map_shows_the_exact_gap_and_the_top_says_so(visit, specimen, tmp_path):
    zero_tiles(slide := write_slide(tmp_path / "torn.svs", specimen[0]), [8])
    [result] = wsi_screen.run(slide, domain="cervical", model="lite", out=tmp_path / "out")
    page = visit(result.files["report"])
    box = page.locator("#map [data-kind=unreadable]").evaluate(
        "p => (b => [b.x, b.y, b.width, b.height])(p.getBBox())"
    )
    assert box == [512, 256, 256, 256]
    alerts = page.locator("body > .alert:not(.caution)")
    expect(alerts).to_contain_text(["Low cellularity", "was not screened"])
    expect(alerts.last).to_be_in_viewport()
    slide.unlink()
    page = visit(wsi_screen.requery(domain="cervical", out=tmp_path / "out")[0].files["report"])
    assert page.locator("#map .area:not(.partly)").count() == 0 and "dashed tile" in page.inner_text(
        "#map-note"
    )


def test_nothing_is_cut_off_on_a_phone_or_on_paper(report):
    press(report, "l")
    report.fill("#relabel input", "A name far too long to fit under one small picture")
    press(report, "Enter")
    expect(verdicts(report)).to_have_count(1)
    report.set_viewport_size(PHONE)
    assert not scrolls_sideways(report)
    report.emulate_media(media="print")
    assert verdicts(report).evaluate(
        "n => n.scrollWidth <= n.clientWidth && n.scrollHeight <= n.clientHeight"
    )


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
