import shutil

import numpy as np
import pytest

import wsi_screen
from tests.support import DATA
from wsi_screen.errors import StoreError
from wsi_screen.geometry.boxes import centres
from wsi_screen.query.detect import score_cells
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.scoring import Scorer
from wsi_screen.vocabulary.loading import load_vocabulary


def test_a_models_own_columns_arrive_in_slide_pixels(measured):
    cells = EncodedSlide(measured / "case/features.zarr").table
    points, inner = np.column_stack([cells["x"], cells["y"]]), (cells.box_px > 0).all(axis=1)
    inner &= (cells.box_px[:, 2:] < (2600, 1600)).all(axis=1)
    assert set(cells.tile) == {0, 1} and inner.sum() > 20
    np.testing.assert_allclose(points[inner], centres(cells.box_px)[inner], atol=0.01)
    np.testing.assert_allclose(cells["nucleus"].mean(axis=1), points, atol=0.01)
    radius_um = (cells["nucleus"][:, 0, 0] - cells["x"]) * 0.25
    np.testing.assert_allclose(cells["nucleus_area_um2"], np.pi * radius_um**2, rtol=0.001)
    assert np.isnan(cells["cytoplasm"][:, 0, 0]).tolist() == (cells.location % 2 == 1).tolist()
    assert np.median(cells["nucleus_darkness"]) == pytest.approx(1)  # worked out after the merge
    rows = np.array([7, 2, 7])
    np.testing.assert_array_equal(cells[rows][1:]["nucleus"], cells["nucleus"][rows[1:]])
    assert cells[:0]["nucleus"].shape == (0, 32, 2)


def test_ids_that_follow_from_the_detector_survive_other_settings(measured_once, measured, tmp_path):
    slide, model = measured_once[0], measured_once[0].with_name("model")
    wsi_screen.run(slide, domain="cervical", model=model, out=tmp_path, lossless=True, report=False)
    one, other = (EncodedSlide(out / "case/features.zarr") for out in (measured, tmp_path))
    assert one.id_prefix == other.id_prefix and one.provenance.identity != other.provenance.identity


def test_a_damaged_table_is_made_again_without_encoding(measured_once, measured, monkeypatch):
    expected = wsi_screen.cells(measured)
    (measured / "case/features.zarr/cells/nucleus/c.0.0.0").unlink()
    with pytest.raises(StoreError, match="nucleus is missing"):
        wsi_screen.cells(measured)
    monkeypatch.setattr("wsi_screen.extract.blocks.encode_tiles", None)
    wsi_screen.run(measured_once[0], domain="cervical", out=measured, report=False)
    assert wsi_screen.cells(measured).equals(expected)


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_a_kept_store_answers_again_without_its_files(version, tmp_path):
    path = shutil.copytree(DATA / version / "synthetic/features.zarr", tmp_path / "features.zarr")
    once, kept = EncodedSlide(path), EncodedSlide(path, keep=True)
    scorer = Scorer(once.head, load_vocabulary(DATA / version / "taught.yaml"))
    expected = score_cells(once, scorer)
    embedding, ids = once.embedding(expected), once.ids(expected)
    score_cells(kept, scorer).location.sum()
    shutil.rmtree(path)
    np.testing.assert_array_equal(score_cells(kept, scorer).scores, expected.scores)
    rows = kept.rows_of(kept.table, [ids[5], "no such id", ids[1]])
    assert rows.tolist() == [5, -1, 1]
    np.testing.assert_array_equal(kept.embedding(kept.table[rows[::2]]), embedding[[5, 1]])


def test_scoring_in_parts_changes_nothing(monkeypatch, minilm):
    encoded = EncodedSlide(DATA / "morph-v2/synthetic/features.zarr")
    scorer = Scorer(encoded.head, load_vocabulary(DATA / "morph-v2/edited.yaml"))
    expected = score_cells(encoded, scorer).scores
    monkeypatch.setattr("wsi_screen.query.detect._ROWS_PER_PART", 7)
    np.testing.assert_array_equal(score_cells(encoded, scorer).scores, expected)
