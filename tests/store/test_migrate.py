"""What earlier releases wrote. These files were made when their format was new: never write them again."""

import shutil

import pytest

import wsi_screen
from tests.support import DATA, rows_of, write_slide
from wsi_screen.query.encoded import EncodedSlide

CASES = [(version, name) for version in ("v1", "v2", "morph-v2") for name in ("plain", "taught")]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(("version", "vocabulary"), [*CASES, ("morph-v2", "edited")])
def test_stores_and_vocabularies_of_every_format_give_their_results(tmp_path, version, vocabulary, request):
    if vocabulary == "edited":  # it has words of its own
        request.getfixturevalue("minilm")
    before, store = contents(DATA / version), DATA / version / "synthetic/features.zarr"
    min_score = None if version == "morph-v2" else 0
    [result] = wsi_screen.requery(
        store, vocab=DATA / f"{version}/{vocabulary}.yaml", out=tmp_path, min_score=min_score, report=False
    )
    found, expected = rows_of(result.files["csv"]), rows_of(DATA / f"{version}/{vocabulary}.csv")
    assert [(row["id"], row["class"]) for row in found] == [(row["id"], row["class"]) for row in expected]
    for column in expected[0].keys() - {"id", "class"}:
        # A class that is not screened for was once given zeros.
        ours, theirs = ([float(row[column] or 0) for row in rows] for rows in (found, expected))
        assert ours == pytest.approx(theirs, abs=2e-4), column
    encoded = EncodedSlide(store)
    assert set(encoded.ids(encoded.rows())) >= {row["id"] for row in expected}
    assert contents(DATA / version) == before


def test_lessons_on_morphs_former_embedding_are_not_applied_to_its_present_one(specimen, tmp_path):
    slide = write_slide(tmp_path / "case.svs", specimen[0][200:400, 200:400])
    with pytest.raises(wsi_screen.UsageError, match="taught"):
        wsi_screen.run(slide, vocab=DATA / "morph-v2/taught.yaml", out=tmp_path / "out", report=False)


def test_an_older_morph_store_has_groups_with_embeddings(tmp_path):
    encoded = EncodedSlide(shutil.copytree(DATA / "morph-v2/synthetic/features.zarr", tmp_path / "s.zarr"))
    cells, groups = encoded.rows(), encoded.rows("groups")
    expected = encoded.embedding(cells[cells["group"] == len(groups) - 1]).mean(axis=0)
    assert encoded.embedding(groups[-1:])[0] == pytest.approx(expected, abs=1e-4)
    assert not set(encoded.ids(groups)) & set(encoded.ids(cells))
