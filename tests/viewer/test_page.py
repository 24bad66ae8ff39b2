"""The viewer in Chromium, against the real server."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser import MARKUP, chromium, ids_of, press, scrolls_sideways, tabs

NILM = "slide=case&class=NILM"


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def visit(browser, viewer):
    with tabs(browser, viewer.origin, viewport={"width": 1366, "height": 768}) as open_tab:

        def show(view):
            page = open_tab(f"{viewer.address}#{view}")
            expect(page.locator("#facts .reason" if view else "#slides tr").first).to_be_visible()
            return page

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

    page.set_viewport_size({"width": 820, "height": 1180})
    assert not scrolls_sideways(page)
    for part in ("#map", "#accept", "#learn", "#ask input"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)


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
