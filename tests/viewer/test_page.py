"""The page's own behaviour in Chromium, on results of `lite`, whose weights never change."""

import json
import re

import pytest
from playwright.sync_api import expect

import wsi_screen
from tests.browser import MARKUP, ids_of
from tests.serving import proxying, serving
from tests.slides.writers import stack_of, write_ome
from tests.support import write_slide, zero_tiles
from tests.viewer.person import Person, visiting
from wsi_screen.vocabulary.schema import MAX_CLASSES


@pytest.fixture
def visit(browser, viewer):
    with visiting(browser, viewer.address) as seat:
        yield seat


def test_the_map_the_gallery_and_the_inspector_show_one_cell(two_slides, visit, viewer):
    person = visit()
    page = person.page
    person.sees("#slides tr:first-child", "Not screened")
    person.open().list("NILM")
    cell = viewer.cells(**{"class": "NILM"})[5]
    person.click(f".card[data-id='{cell['id']}']")

    def assert_it_is_in_the_middle(cell_id):
        assert person.wait() == cell_id
        assert person.middle_of(f".mark[data-id='{cell_id}']") == pytest.approx(
            person.middle_of("#map"), abs=4
        )

    assert_it_is_in_the_middle(cell["id"])
    um_per_screen_px = 20 / person.sees(".scale-bar", "20 µm").bounding_box()["width"]
    width = person.sees(f".mark[data-id='{cell['id']}']").bounding_box()["width"]
    assert width * um_per_screen_px == pytest.approx((cell["box"][2] - cell["box"][0]) / 2, abs=1)
    page.reload()
    assert_it_is_in_the_middle(cell["id"])
    first = person.list("Lymphocyte")
    expect(page.locator(f".mark[data-id='{first}']")).to_be_in_viewport()
    page.go_back()
    person.sees("#gallery-title", "NILM")
    assert_it_is_in_the_middle(cell["id"])

    # From afar a cell is a disc, which leads to it. It has no card here, and the arrows still work.
    person.press("2")
    expect(person.current).not_to_have_attribute("data-id", cell["id"])  # the map has moved on to the next
    person.wait()
    person.click(f".card[data-id='{cell['id']}']")
    assert_it_is_in_the_middle(cell["id"])
    stroke = page.locator(f".mark[data-state=relabelled][data-id='{cell['id']}'] .outlines")
    colour = viewer.get("progress").json()["classes"][1]["color"]
    expect(stroke).to_have_attribute("style", re.compile(colour))
    page.goto(page.url.partition("#")[0] + "#slide=case&set=all&from=0&at=650,400,-2")
    person.sees("#layer-note", "Discs")
    discs = [cell for cell in ids_of(page.locator(".disc")) if cell not in ids_of(person.cards)]
    person.point_at(f".disc[data-id='{discs[-1]}']")
    person.sees("#tip")
    person.click_at(f".disc[data-id='{discs[-1]}']")
    person.sees("#facts", discs[-1])
    assert_it_is_in_the_middle(discs[-1])
    person.click("#gallery-title")
    person.press("ArrowRight")
    expect(person.current).to_be_visible()

    person.press("Control+Alt+]")  # as AltGr is reported
    expect(page.locator("#title")).to_have_text("twin")


def test_keys_decide_only_what_was_meant(browser, viewer):
    with visiting(browser, viewer.address, refused=["cell"]) as visit:
        person = visit().open()
        page = person.page
        person.list("NILM")
        page.focus("#sort")
        person.press("r", "a", "End")  # which picks "Box side"
        person.sees(".caption", "µm")
        person.press("a")
        person.list("NILM")

        ids = ids_of(person.cards)
        person.click(".card")
        person.press("3", "ArrowLeft", "x", "ArrowRight", "x")
        person.sees("#ticked", "2 ticked")
        person.click("#next-page")
        person.sees("#ticked", "2 ticked, 2 not on this page")
        last = person.wait()
        person.press("x", "a")
        person.sees("#toast", "Left as already labelled: 1 cell")
        assert viewer.get("labels").json() == {ids[0]: "LSIL", ids[1]: "NILM", last: "NILM"}

        person = visit(f"#slide=case&class=NILM&cell={ids[0][:-4]}ffff")
        person.sees("#toast.error", "has no cell")
        person.sees("#facts", "Choose a cell")
        expect(person.current).to_have_count(0)


def test_each_tab_takes_back_only_its_own_decisions(visit, viewer):
    person = visit().open()
    person.list("NILM")
    ids = ids_of(person.cards)
    person.press("a", "r")
    person.sees_verdicts("✓ NILM", "✕ Not a finding")
    with person.page.expect_popup() as opened:  # like a duplicated tab, it gets a copy of the session
        person.page.evaluate("open(location.href)")
    other = Person(opened.value)
    other.wait()
    other.press("u")
    other.sees("#toast", "Nothing to undo")
    other.click(f".card[data-id='{ids[6]}']")
    other.press("a")
    person.sees_verdicts("✓ NILM", "✕ Not a finding", "✓ NILM")
    person.page.reload()
    person.list("Neutrophil")
    person.press("u")
    expect(person.current).to_have_attribute("data-id", ids[1])
    assert viewer.get("labels").json() == {ids[0]: "NILM", ids[6]: "NILM"}


def test_the_viewer_reopens_where_it_was_left_and_restores_a_version(browser, out):
    with serving(out) as viewer, visiting(browser, viewer.address) as visit:
        person, first = visit().open(), viewer.counts()
        person.list("Neutrophil")
        person.press("3", "3", "3")
        person.counts(confirmed=3)
        person.click("#learn")
        person.sees("#sheet", "changed class")
        person.press("Escape")
        person.sees("#gallery-title", "Cells that moved")
        person.wait()
        person.press("u")
        person.counts(confirmed=2)
        person.sees("#gallery-title", "Neutrophil")
        person.sees("#classes a:has-text('Neutrophil') .badge", "examples")
        person.list("NILM")
        left_at = ids_of(person.cards)[2]
        person.press("ArrowRight", "ArrowRight")
        for _ in range(300):  # the page tells the server of its place a moment later
            if left_at in viewer.get("place").text:
                break
            person.page.wait_for_timeout(100)
    with serving(out) as viewer, visiting(browser, viewer.address) as visit:
        person = visit()
        assert person.wait() == left_at and viewer.counts() != first
        person.sees("#classes a:has-text('Neutrophil') .badge", "examples")
        person.click("#versions-button")
        person.click("#sheet tr:has-text('As it was at first') button")
        person.sees("#classes a:has-text('Neutrophil') .badge", "trained")
        assert viewer.counts() == first


def test_the_editor_keeps_unapplied_text_and_its_text_stays_text(visit, viewer, minilm):
    person = visit().open()
    page = person.page
    person.click("#add-class")
    person.type("#editor [name=name]", MARKUP)
    person.type("#editor [name=prompts]", "dark nucleus\nscant cytoplasm")
    person.choose("#editor [name=role]", "abnormal")
    person.choose("#vocabulary", "thyroid")
    expect(page.locator("#editor")).to_be_hidden()
    page.go_back()
    person.sees("#classes a", "LSIL")
    person.click("#add-class")
    person.click("#editor .primary")
    expect(page.locator("#gallery-title")).to_have_text(MARKUP)
    expect(page.locator("#classes [aria-current] .name")).to_have_text(MARKUP)
    assert MARKUP not in viewer.counts(vocab="thyroid") and page.locator("img[src=x]").count() == 0
    person.click("#save")
    with page.expect_download() as download:
        person.click("#save-vocabulary")
    assert "scant cytoplasm" in download.value.path().read_text()


def test_what_is_not_on_disk_is_not_shown_as_done(browser, viewer, out):
    with visiting(browser, viewer.address, refused=["decisions", "vocabulary/remove"]) as visit:
        person = visit().open()
        person.list("NILM")
        (out / "review.sqlite").symlink_to(out / "no such folder/review.sqlite")
        person.press("a")
        person.sees("#toast.error", "cannot be read or kept")
        person.sees_verdicts()
        person.click("#gallery-actions button", "Edit")
        person.click("#remove-class")
        person.sees("#editor .alert", "Not saved")
        assert "NILM" in viewer.counts()


def test_planes_gaps_and_failed_tiles_behind_a_proxy(browser, specimen, tmp_path):
    write_ome(stack := tmp_path / "stack.ome.tif", stack_of(specimen[0][:400, :400]), "ZYXS")
    zero_tiles(torn := write_slide(tmp_path / "torn.svs", specimen[0]), [8])
    wsi_screen.run([stack, torn], domain="cervical", model="lite", out=tmp_path / "out", report=False)
    with (
        serving(tmp_path / "out") as viewer,
        proxying(viewer) as address,
        visiting(browser, address, refused=["tile"]) as visit,
    ):
        person = visit().open("torn")
        page = person.page
        person.click("#next-unscreened")
        person.sees("#toast", "Unreadable")
        expect(gap := page.locator("#map [data-kind=unreadable]")).to_be_in_viewport(ratio=0.99)
        assert float(page.url.rpartition("%2C")[2].partition("&")[0]) % 1  # a zoom between two levels
        person.press("o")
        expect(gap).to_be_hidden()

        person.click("#home")
        person.open("stack").sees("#planes", "2 of 3")
        person.click(".leaflet-control-zoom-out")
        person.press(".")
        person.sees("#planes", "3 of 3")
        person.sees(".leaflet-tile-loaded[src*='plane=2']")
        expect(page.locator(".leaflet-tile[src*='plane=1']")).to_have_count(0)
        page.route("**/tile?*", lambda route: route.abort())
        person.press(",")
        person.sees("#tile-trouble")
        page.unroute("**/tile?*")
        person.click("#tile-trouble button")
        person.sees(".leaflet-tile-loaded[src*='plane=1']")
        expect(page.locator("#tile-trouble")).to_be_hidden()


def test_the_most_classes_that_a_vocabulary_may_have(browser, measured):
    classes = [{"name": f"Size {n}", "where": [f"nucleus_area_um2 > {n}"]} for n in range(MAX_CLASSES, 0, -1)]
    (measured / "many.yaml").write_text(json.dumps({"classes": classes}))
    with serving(measured) as viewer, visiting(browser, viewer.address) as visit:
        person = visit().open()
        person.choose("#vocabulary", "many")
        person.type("#class-filter", "size 49")
        expect(person.page.locator("#classes a")).to_have_count(11)
        person.click(".card")
        person.press("l")
        person.type("#relabel [name=label]", "size 499")
        person.press("Enter")
        person.sees("#classes a:has-text('Size 499')", "✓ 1")
        viewer.post(
            "vocabulary/edit", vocab="many", name="Size 499", role="benign", prompts=[], where=["atypia >= 1"]
        )
        assert viewer.post("learn", vocab="many")["moved"]
