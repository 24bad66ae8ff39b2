"""The viewer in Chromium, against the real server."""

import re
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

import wsi_screen
from tests.browser import MARKUP, chromium, ids_of, press, scrolls_sideways, tabs
from tests.serving import serving
from tests.slides.writers import stack_of, write_ome
from tests.support import qupath_features, write_slide, zero_tiles

NILM = "slide=case&class=NILM"
LAPTOP = {"width": 1366, "height": 768}


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@contextmanager
def visiting(browser, viewer, **options):
    with tabs(browser, viewer.origin, **{"viewport": LAPTOP} | options) as open_tab:

        def show(view):
            page = open_tab(f"{viewer.address}#{view}")
            expect(page.locator("#facts .reason" if view else "#slides tr").first).to_be_visible()
            return page

        yield show


@pytest.fixture
def visit(browser, viewer):
    with visiting(browser, viewer) as show:
        yield show


def current(page):
    return page.locator(".card[aria-current=true]")


def test_from_the_cohort_to_a_cell_and_back(two_slides, visit, viewer):
    page = visit("")
    expect(page.locator("#slides tr").first).to_contain_text("Not screened")
    page.click("#slides a:has-text('case')")
    expect(page.locator("#alerts")).to_contain_text("Low cellularity")
    page.click("#classes a:has-text('NILM')")
    expect(page.locator("#gallery-title")).to_have_text("NILM")
    cell = viewer.cells(**{"class": "NILM"})[5]
    page.locator(".card").nth(5).click()
    expect(page.locator("#facts")).to_contain_text(cell["id"])

    def assert_it_is_in_the_middle():
        mark = page.locator(f".mark[data-id='{cell['id']}']")
        expect(page.locator(".scale-bar")).to_have_text("20 µm")
        page.wait_for_function("() => document.querySelector('#busy').hidden")
        box, field = mark.bounding_box(), page.locator("#map").bounding_box()
        for start, size in (("x", "width"), ("y", "height")):
            assert box[start] + box[size] / 2 == pytest.approx(field[start] + field[size] / 2, abs=4)
        um_per_screen_px = 20 / page.locator(".scale-bar").bounding_box()["width"]
        assert box["width"] * um_per_screen_px == pytest.approx((cell["box"][2] - cell["box"][0]) / 2, abs=1)

    assert_it_is_in_the_middle()
    page.reload()
    expect(current(page)).to_have_attribute("data-id", cell["id"])
    assert_it_is_in_the_middle()
    page.go_back()
    expect(page.locator("#gallery-title")).to_have_text("Flagged cells")
    page.click("#steps [rel=next]")
    expect(page.locator("#title")).to_have_text("twin")

    page.fill("#ask input", "dark nucleus")
    page.select_option("#ask select", "all")
    page.click("#ask button")
    expect(page.locator("#gallery-note")).to_contain_text("lost was not searched")
    page.locator(".card", has_text="case").first.click()
    expect(page.locator("#title")).to_have_text("case")
    expect(current(page)).to_contain_text("case")


def test_a_tablet_can_decide_by_touch_and_hides_no_warning(browser, viewer, tmp_path):
    with visiting(browser, viewer, has_touch=True, is_mobile=True) as visit:
        page = visit(NILM)
        for width, height in ((390, 800), (1024, 768), (820, 1180)):
            page.set_viewport_size({"width": width, "height": height})
            assert not scrolls_sideways(page)
            for part in ("#alerts .alert", "#map", "#ask input", *["#accept", "#learn"] * (width > 600)):
                expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
        for place in (1, 2):
            page.locator(".card .tick").nth(place).tap()
        page.tap("[data-action=relabel]")
        page.tap("#relabel button:has-text('LSIL')")
        expect(page.locator(".card .verdict:visible")).to_have_text(["→ LSIL"] * 2)
        page.tap("#save")
        with page.expect_download() as download:
            page.tap("#export")
        download.value.save_as(tmp_path / "decisions.geojson")
        exported = [feature["id"] for feature in qupath_features(tmp_path / "decisions.geojson")]
        assert exported == ids_of(page.locator(".card"))[1:3]


def test_measurements_can_be_asked_for_sorted_by_and_kept_as_a_class(browser, measured):
    with serving(measured) as viewer, visiting(browser, viewer) as visit:
        page = visit("slide=case&set=all")
        expect(page.locator("#map .mark .nucleus").first).to_be_attached()
        expect(page.locator(".measure", has_text="Nuclear area").locator(".gauge")).to_be_visible()
        page.fill("#ask input", "nuclear area > 10 and N:C ratio < 0.3")
        press(page, "Enter")
        expect(page.locator("#gallery-trust")).to_have_text("criteria")
        expect(page.locator("#gallery-note")).to_contain_text("N:C ratio could not be measured in")
        page.select_option("#sort", label="Nuclear area")
        page.click("#order")
        expect(page.locator("#order")).to_have_text("↑")
        areas = [int(text.split()[0]) for text in page.locator(".caption b").all_inner_texts()]
        assert len(areas) > 5 and areas == sorted(areas) and areas[0] >= 10
        total = page.inner_text("#range").split()[-1]

        page.click("#filter-button")
        page.select_option("#filter [name=column]", label="Nuclear area")
        page.fill("#filter input", str(areas[-1] + 1000))
        press(page, "Enter")
        expect(page.locator("#cards")).to_have_text("No cell is in this list.")
        page.click(".chip")
        expect(page.locator("#range")).to_contain_text(f"of {total}")

        page.click("text=Keep as a class")
        page.fill("#editor [name=name]", "Roomy")
        page.click("#editor .primary")
        expect(page.locator("#edit-effect")).to_have_text(re.compile(r"0 → [1-9]\d+ cells"))
        expect(page.locator("#facts")).to_contain_text("N:C ratio < 0.3 (here 0.25)")
        press(page, "Escape")
        asked_about = current(page).get_attribute("data-id")
        press(page, "m")
        expect(page.locator("#example img")).to_be_visible()
        assert asked_about not in ids_of(page.locator(".card"))


def test_the_slide_shows_its_planes_and_its_gap_and_can_be_lost(browser, specimen, tmp_path):
    write_ome(stack := tmp_path / "stack.ome.tif", stack_of(specimen[0][:400, :400]), "ZYXS")
    zero_tiles(torn := write_slide(tmp_path / "torn.svs", specimen[0]), [8])
    wsi_screen.run([stack, torn], domain="cervical", model="lite", out=tmp_path / "out", report=False)
    with serving(tmp_path / "out") as viewer, visiting(browser, viewer) as visit:
        page = visit("slide=stack&set=all&plane=1")
        press(page, ".")
        page.reload()
        expect(page.locator("#planes output")).to_have_text("3 of 3")
        expect(page.locator(".leaflet-tile").first).to_have_attribute("src", re.compile("plane=2"))
        page = visit("slide=torn&set=all&at=640,384,-2")
        expect(page.locator("#layer-note")).to_contain_text("Density")
        gap, field = (page.locator(part).bounding_box() for part in ("#map [data-kind=unreadable]", "#map"))
        assert gap["width"] == pytest.approx(256 / 4, abs=7)  # with its border
        assert gap["x"] + gap["width"] / 2 == pytest.approx(field["x"] + field["width"] / 2, abs=2)
    torn.unlink()
    with serving(tmp_path / "out") as viewer, visiting(browser, viewer) as visit:
        page = visit("slide=torn&class=NILM")
        expect(page.locator("#alerts")).to_contain_text("slide file is gone")
        press(page, "a")
        expect(page.locator(".mark[data-state=accepted]")).to_have_count(1)


def test_deciding_in_two_tabs_undoing_and_learning(visit, viewer):
    page, other = visit(NILM), visit(NILM)
    ids = ids_of(page.locator(".card"))
    press(page, "a", "r", "x", "ArrowRight", "x", "3")
    expect(other.locator(".card .verdict:visible")).to_have_text(["✓ NILM", "✕ Not NILM", "→ LSIL", "→ LSIL"])
    other.locator(".card").nth(6).click()
    press(other, "a")
    expect(page.locator(".card .verdict:visible")).to_have_count(5)
    page.reload()
    expect(current(page)).to_be_visible()
    press(page, "u")
    expect(current(page)).to_have_attribute("data-id", ids[2])
    assert viewer.get("labels").json() == {ids[0]: "NILM", ids[1]: "Not NILM", ids[6]: "NILM"}

    page.click("#learn")
    expect(page.locator("#lessons")).to_contain_text("changed class")
    press(page, "Escape")
    expect(page.locator("#gallery-title")).to_have_text("Cells that moved")
    expect(page.locator(f".card[data-id='{ids[1]}']")).to_contain_text("Not NILM")
    expect(page.locator("#classes a:has-text('NILM') .badge")).to_have_text("examples")


def test_paging_through_undecided_cells_skips_none(visit, viewer):
    page = visit(f"{NILM}&show=undecided")
    following = viewer.cells(**{"class": "NILM", "from": 48})[0]["id"]
    page.click("#tick-page")
    press(page, "a")
    expect(current(page)).to_have_attribute("data-id", following)
    assert len(viewer.get("labels").json()) == 48


def test_a_decision_that_is_not_on_disk_is_not_shown(visit, out):
    page = visit(NILM)
    (out / "review.sqlite").mkdir()
    press(page, "a")
    expect(page.locator("#toast.error")).to_contain_text("cannot be read or kept")
    expect(page.locator(".card .verdict:visible")).to_have_count(0)


def test_a_new_class_changes_the_counts_and_its_text_stays_text(visit, minilm):
    page = visit(NILM)
    page.click("#add-class")
    page.fill("#editor [name=name]", MARKUP)
    page.fill("#editor [name=prompts]", f"dark nucleus\nscant cytoplasm\n{MARKUP}")
    page.click("#editor .primary")
    expect(page.locator("#gallery-title")).to_have_text(MARKUP)
    expect(page.locator("#edit-effect")).to_have_text(re.compile(r"0 → \d+ cells"))
    expect(page.locator("#classes [aria-current] .name")).to_have_text(MARKUP)
    page.click("#editor .close")
    page.click("#save")
    with page.expect_download() as download:
        page.click("#save-vocabulary")
    assert "scant cytoplasm" in download.value.path().read_text()
    page.fill("#ask input", MARKUP.replace(";", ""))
    press(page, "Enter")
    expect(page.locator("#cards")).to_contain_text("is not a criterion")
    assert page.locator("img[src=x]").count() == 0
