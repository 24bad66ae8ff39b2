"""A whole review, from the worklist to the conclusion, with each model that a laboratory would use."""

import json
import shutil

import pytest
from playwright.sync_api import expect

import wsi_screen
from tests.browser import ids_of, scrolls_sideways
from tests.encoders import mean_colour
from tests.serving import serving
from tests.support import with_a_sheet, write_slide
from tests.viewer.person import LAPTOP, SMALL_LAPTOP, TABLET, visiting
from wsi_screen.api.index import update_index

# Its flags follow from a measurement, whatever the weights make of synthetic cells.
VOCABULARY = (
    "{domain: cervical, classes: [{name: Large nucleus, role: abnormal, where: [nucleus_area_um2 > 20]}]}"
)


def screened(folder, pixels, model):
    """The case `pair`, of two slides, and the slide `single`."""
    parts = {"pair-a": with_a_sheet(pixels[200:600, 100:560]), "pair-b": pixels[200:600, 560:900]}
    for name, part in (parts | {"single": pixels[250:550, 900:1200]}).items():
        write_slide(folder / f"{name}.svs", part)
    (folder / "slides.csv").write_text("path,case\npair-a.svs,pair\npair-b.svs,pair\nsingle.svs,\n")
    (vocab := folder / "mine.yaml").write_text(VOCABULARY)
    results = wsi_screen.run(
        folder / "slides.csv", vocab=vocab, model=model, out=folder / "out", report=False
    )
    assert not any(result.error for result in results)
    return folder / "out"


@pytest.fixture(scope="module")
def by_morph_once(tmp_path_factory, specimen):
    return screened(tmp_path_factory.mktemp("morph"), specimen[0], "morph")


@pytest.fixture
def by_morph(by_morph_once, tmp_path):
    return shutil.copytree(by_morph_once, tmp_path / "out")


@pytest.fixture
def by_cytospm(hub, specimen, tmp_path):
    return screened(tmp_path, specimen[0], "cytospm")


@pytest.mark.parametrize(
    ("results", "screen"),
    [("by_morph", LAPTOP), ("by_morph", TABLET), ("by_cytospm", SMALL_LAPTOP)],
    ids=["morph on a laptop", "morph on a tablet", "cytospm on a small laptop"],
)
def test_from_the_worklist_to_a_conclusion(browser, request, results, screen):
    out = request.getfixturevalue(results)
    with serving(out) as viewer, visiting(browser, viewer.address, screen) as visit:
        person = visit()
        page = person.page
        expect(page.locator("#slides .status")).to_have_text(["not started"] * 2)
        person.sees("#slides tr", "2 slides")
        person.open("pair").wait()
        assert not scrolls_sideways(page)
        for part in ("#tally", "#map", "#ask input", "#accept", "#conclude", "#facts .reason p"):
            expect(page.locator(part).first).to_be_in_viewport(ratio=0.99)
        flags = int(page.locator("#tally b").first.inner_text())
        assert {*page.locator(".caption span").all_inner_texts()} == {"a", "b"}

        choose_a_cell_on_the_slide(person)
        person.click(".card")
        person.press("a", "r", "l")
        person.type("#relabel [name=label]", "Pollen")
        person.press("Enter")
        person.click("#new-label label", "Background")  # nothing was decided without a role
        person.click("#new-label button")
        person.counts(undecided=flags - 3, confirmed=1, rejected=2)
        person.click("#tally a", "rejected")
        person.sees_verdicts("✕ Not a finding", "→ Pollen")

        search_all_slides(person, out)
        person.click("#home")
        person.sees("#slides tr:has-text('pair') .status", "in progress")
        conclude(person.open("pair"))
        person.click("#next-case")
        expect(page.locator("#title")).to_have_text("single")
        person.click("#home")
        person.click("#totals button", "concluded")
        expect(page.locator("#slides .reviewed")).to_contain_text(["(HSIL)Ana"])


def choose_a_cell_on_the_slide(person):
    before = person.wait()
    person.click("#fit")
    cells = person.page.locator("#map .mark.listed[data-table=cells]")
    person.middle_of("#map .mark.listed")
    controls, tops = person.sees("#corner").bounding_box(), cells.evaluate_all(_TOPS)
    clear = (
        cell
        for cell, top in zip(ids_of(cells), tops, strict=True)
        if top > controls["y"] + controls["height"]
    )
    cell = next(cell for cell in clear if cell != before)
    mark = f"#map .mark[data-id='{cell}'] path:last-child"
    if not person.has_touch:
        person.point_at(mark)
        person.sees("#tip")
    person.click_at(mark)
    person.sees("#facts", cell)


_TOPS = "marks => marks.map(mark => mark.getBoundingClientRect().top)"


def search_all_slides(person, out):
    """Without an index, and then with one."""
    answers = []
    for words in ("dark nucleus", "Dark nucleus"):
        person.ask(words)
        person.sees("#gallery-actions button", "On all slides")
        person.wait()
        person.sees("#facts", "Nuclear area")
        person.click("#gallery-actions button", "On all slides")
        person.sees("#gallery-note", "3 slide(s)")
        person.wait()
        answers.append(ids_of(person.cards)[:5])
        person.click("#gallery-actions button", "Only here")
        person.sees("#gallery-actions button", "On all slides")
        update_index(out)
    assert answers[0] == answers[1] != []


def conclude(person):
    page = person.page
    for category, comment in (("(LSIL)", "At first"), ("(HSIL)", "On a second look")):
        person.click("#amend" if category == "(HSIL)" else "#conclude")
        person.sees("#basis", "undecided")
        expect(page.locator("#conclusion :checked")).to_have_count(0)
        expect(page.locator("#conclusion [name=reviewer]")).to_have_value("")
        person.type("#conclusion [name=reviewer]", "Ana")
        person.type("#conclusion textarea", comment)
        person.click("#adequacies label", "limited")
        person.click("#conclusion form .primary")  # which records nothing, since there is no category
        person.click("#categories label", category)
        person.click("#conclusion form .primary")
        person.sees(".record", comment)
    expect(page.locator(".record b")).to_contain_text(["(HSIL)", "(LSIL)"])
    with page.expect_download() as download:
        person.click("#conclusion-report")
    report = download.value.path().read_text()
    assert all(words in report for words in ("On a second look", "pair-a", "pair-b"))


def test_groups_terms_patches_and_a_studys_evidence(browser, by_morph):
    for table in ("cells", "patches"):
        wsi_screen.embed(by_morph, encoder=mean_colour, table=table, name="colour", crop_um=60, out=by_morph)
    with serving(by_morph) as viewer, visiting(browser, viewer.address, refused=["search"]) as visit:
        evidence = viewer.cells(slide="single", set="all")[2:4]
        add_prediction(by_morph / "single/mine.json", evidence)
        person = visit()
        page = person.page
        person.sees("#slides tr:has-text('single')", "may have learned the stain")
        group = person.open("pair").list("Groups")
        person.click(".card[data-table=groups]")
        person.click_at(f"#map .mark[data-id='{group}']")  # one of its cells, or the group between them
        person.wait()
        person.press("g")
        person.sees("#facts figcaption", "This group")
        person.press("1")
        person.counts(confirmed=1)
        person.sees("#map .mark[data-table=groups]:is([data-state=accepted], [data-state=relabelled])")

        person.click("#ask input")
        page.keyboard.type("large nucleus, koilo")
        person.click("#suggestions li", "koilocyte")
        page.keyboard.type(", zebra stripes, nuclear area over 10")
        person.press("Enter")
        person.sees(".readings span:has-text('koilocyte')", "halo")
        person.sees(".readings .unread", "zebra stripes")
        person.sees(".readings span", "Nuclear area > 10 µm²")
        person.ask("large nucleus")
        person.sees("#gallery-title:text-is('large nucleus')")
        person.click("#gallery-actions button", "Keep as a class")
        person.type("#editor [name=name]", "Big")
        person.choose("#editor [name=role]", "benign")
        person.click("#editor .primary")
        person.sees("#gallery-title", "Big")
        person.press("Escape")

        example = person.list("Every cell")
        person.choose("#facts select", "colour")
        person.click("#facts button", "More like this")
        person.sees("#example img")
        assert person.wait() != example not in ids_of(person.cards)
        person.click("#gallery-actions button", "On all slides")
        person.sees("#gallery-note", "3 slide(s)")
        assert f"like={example}&embedding=colour" in page.url

        person.list("Patches")
        person.press("ArrowRight")
        person.wait()
        person.press("m")
        person.sees("#gallery-title", "More like this")
        assert {card.get_attribute("data-table") for card in person.cards.all()} == {"patches"}

        person.click("#home")
        person.ask("zebra stripes")
        person.sees("#cards .alert", "can read none")
        person.click("#home")
        person.open("single").list("Evidence for HSIL")
        assert ids_of(person.cards) == [cell["id"] for cell in evidence]
        person.sees("#gallery-note", "may have learned the stain")


def add_prediction(path, cells):
    prediction = {
        "head": "study",
        "table": "cells",
        "predicted": "HSIL",
        "probabilities": {"HSIL": 0.9, "NILM": 0.1},
        "cautions": ["It may have learned the stain."],
        "evidence": [{"slide": c["slide"], "id": c["id"], "weight": 1 / n} for n, c in enumerate(cells, 1)],
        "case": None,
    }
    (scratch := path.with_suffix(".new")).write_text(
        json.dumps(json.loads(path.read_text()) | {"prediction": prediction})
    )
    scratch.replace(path)


def test_criteria_on_all_slides_are_counted_in_full(by_morph, monkeypatch):
    monkeypatch.setattr("wsi_screen.viewer.routes.search.HEAD_OF_RANKING", 5)
    with serving(by_morph) as viewer:
        question = {"ask": "N:C ratio > 0"}
        each = [viewer.get("gallery", slide=slide, **question).json() for slide in ("pair-a", "single")]
        found = viewer.streamed("search", slide="single", **question)["answer"]
        assert len(found["cells"]) == 5 < found["total"] == sum(page["total"] for page in each)
        assert any("could not be measured" in item["words"] for item in found["alerts"]) == any(
            page["alerts"] for page in each
        )
        best = viewer.streamed("search", slide="single", ask="dark nucleus")["answer"]["cells"]
        least = float(best[2]["caption"]) + 0.005
        kept = viewer.streamed("search", slide="single", ask="dark nucleus", where=f"score>={least}")[
            "answer"
        ]
        assert kept["cells"] == best[: kept["total"]] and kept["total"] < 3
