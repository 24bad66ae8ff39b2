"""The bundled weights on synthetic cells, whose sizes are known."""

import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file, save_file
from scipy.spatial import KDTree

import wsi_screen
from tests.support import qupath_features, write_slide
from wsi_screen.paths import bundled
from wsi_screen.query.detect import score_cells
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.scoring import Scorer
from wsi_screen.training.synthetic.canvas import Canvas, Look
from wsi_screen.vocabulary.loading import from_yaml

STAIN, GREEN = (1.15, 1.2, 0.7), (1.5, 0.8, 0.65)
NORMAL = Look(7, STAIN, 1.15, 44, GREEN, 0.26, polygonal=True)
LESION = Look(14, STAIN, 1.5, 20, GREEN, 0.5, 0.18, 1.25, 0.06)
IN_A_SHEET = Look(8, STAIN, 1.3, 15, GREEN, 0.45)
PLACES = {
    "normal": [(80 + 120 * k, 80) for k in range(9)],  # past the first tile's core
    "lesion": [(80 + 120 * k, 220) for k in range(9)],
    "sheet": [
        (200 + 22 * column + 11 * (row % 2), 340 + 19 * row) for row in range(5) for column in range(5)
    ],
    "blood": [(500 + 30 * k, 380) for k in range(10)],
}


@pytest.fixture(scope="module")
def slide(tmp_path_factory):
    canvas = Canvas(1150, 500, np.random.default_rng(0))
    for kind, look in (("normal", NORMAL), ("lesion", LESION), ("sheet", IN_A_SHEET)):
        for x, y in PLACES[kind]:
            canvas.cell(x, y, look)
    for x, y in PLACES["blood"]:
        canvas.red_cell(x, y, 7, (0.55, 1.35, 1.1), 0.45, 0.3)
    pixels = canvas.pixels(blur_px=0.7).repeat(2, axis=0).repeat(2, axis=1)
    return write_slide(tmp_path_factory.mktemp("morph") / "drawn.svs", pixels, "0.25")


def screen(slide, out, model="morph", **options):
    [result] = wsi_screen.run(slide, domain="cervical", model=model, out=out, report=False, **options)
    assert result.error is None
    return result, wsi_screen.cells(out=out, domain="cervical")


@pytest.fixture(scope="module")
def screened(slide):
    return screen(slide, slide.parent / "out")


def cells_at(table, kind):
    gaps, rows = KDTree(np.c_[table["x"], table["y"]]).query(2 * np.array(PLACES[kind]))
    return table.take(rows[gaps < 12])


@pytest.mark.parametrize(("kind", "look"), [("normal", NORMAL), ("lesion", LESION)])
def test_a_lone_cell_is_measured_in_micrometres(screened, kind, look):
    cells = cells_at(screened[1], kind)
    assert len(cells) == 9
    assert np.median(cells["nucleus_area_um2"]) == pytest.approx(np.pi * look.nucleus_um**2 / 4, rel=0.15)
    ratios = cells["nc_ratio"].to_numpy()
    assert np.nanmedian(ratios) == pytest.approx((look.nucleus_um / look.cell_um) ** 2, abs=0.08)


def test_large_dark_nuclei_are_flagged_and_squamous_cells_are_not(screened):
    abnormal = {c["name"] for c in screened[0].summary["classes"] if c["role"] == "abnormal"}
    assert set(cells_at(screened[1], "lesion")["class"].to_pylist()) <= abnormal
    assert set(cells_at(screened[1], "normal")["class"].to_pylist()) == {"NILM"}
    assert set(cells_at(screened[1], "blood")["class"].to_pylist()) <= {"Red cell", "Debris", None}


def test_a_sheet_is_one_group_whose_inner_cytoplasm_is_not_guessed(screened):
    cells = cells_at(screened[1], "sheet")
    assert len(cells) >= 23 and len(set(cells["group"].to_pylist())) == 1
    inner = cells.filter(np.hypot(np.array(cells["x"]) - 500, np.array(cells["y"]) - 756) < 55)
    assert len(inner) >= 5 and np.isnan(inner["nc_ratio"].to_numpy()).mean() > 0.7
    assert np.isfinite(inner["nucleus_area_um2"].to_numpy()).all()


def test_a_cell_near_the_edge_of_tinted_glass_is_outlined_as_it_is_far_from_it(tmp_path):
    canvas = Canvas(128, 128, np.random.default_rng(0))
    canvas.cell(64, 64, Look(8, STAIN, 1.6, 10, GREEN, 0.45))
    small = (canvas.pixels(blur_px=0.7) * np.array([1, 0.9, 0.78])).astype(np.uint8)
    for name, pixels in (("near", small), ("far", np.pad(small, [(0, 128), (0, 128), (0, 0)], "edge"))):
        write_slide(tmp_path / f"{name}.svs", pixels, "0.5")
    wsi_screen.run(tmp_path, domain="cervical", model="morph", out=tmp_path / "out", report=False)
    near, far = wsi_screen.cells(out=tmp_path / "out")["cell_area_um2"].to_pylist()
    assert near == pytest.approx(far, rel=0.03)


def test_an_edit_scores_from_what_was_kept_as_it_would_afresh(screened, monkeypatch):
    monkeypatch.setattr("wsi_screen.query.detect._ROWS_PER_PART", 16)
    kept, fresh = (EncodedSlide(screened[0].folder / "features.zarr", keep=keep) for keep in (True, False))
    for words in ("large nucleus", "small nucleus", "large nucleus"):
        text = f"domain: cervical\nclasses: [{{name: Mine, role: benign, prompts: [{words}]}}]"
        scorer = Scorer(kept.head, from_yaml(text, "mine"))
        np.testing.assert_array_equal(score_cells(kept, scorer).scores, score_cells(fresh, scorer).scores)
    assert len(kept.kept) > 2


def test_qupath_gets_cells_with_nuclei(screened):
    kinds = [f["properties"]["objectType"] for f in qupath_features(screened[0].files["geojson"])]
    assert kinds.count("cell") >= 15


def test_nonsense_takes_no_cells_and_hides_no_atypical_one(screened, tmp_path, minilm):
    (tmp_path / "v.yaml").write_text("[Bicycle, {name: Harmless, role: benign, prompts: [large nucleus]}]")
    [result] = wsi_screen.requery(screened[0].folder, vocab=tmp_path / "v.yaml", out=tmp_path, report=False)
    assert "Bicycle" not in result.counts and result.counts["Atypical, unexplained"] >= 9


@pytest.mark.parametrize(("text", "kind"), [("large nucleus", "lesion"), ("very low N:C ratio", "normal")])
def test_a_search_finds_what_its_words_say(screened, tmp_path, text, kind):
    matches = wsi_screen.search(text, screened[0].folder, out=tmp_path, top=7).matches
    assert {match.id for match in matches} <= set(cells_at(screened[1], kind)["id"].to_pylist())


def test_pytorch_agrees_with_the_integer_runtime_and_ids_outlive_the_encoder(slide, screened, tmp_path):
    model = shutil.copytree(bundled("models") / "morph", tmp_path / "model")
    save_file(load_file(model / "weights.safetensors"), model / "weights.safetensors", {"other": "bytes"})
    (tmp_path / "eager.yaml").write_text("compiled: false")
    _, table = screen(slide, tmp_path / "out", model, pipeline=tmp_path / "eager.yaml")
    ours, theirs = (cells_at(each, "lesion") for each in (screened[1], table))
    assert len(set(ours["id"].to_pylist()) & set(theirs["id"].to_pylist())) >= 7
    np.testing.assert_allclose(ours["atypia"], theirs["atypia"], atol=0.1)
    np.testing.assert_allclose(ours["nucleus_area_um2"], theirs["nucleus_area_um2"], rtol=0.05)
