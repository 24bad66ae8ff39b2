"""`requery` on other tables and embeddings, and after a review."""

import shutil

import pandas as pd
import pytest

import wsi_screen
from tests.encoders import mean_colour
from tests.support import DATA, rows_of
from wsi_screen.errors import UsageError
from wsi_screen.query.encoded import EncodedSlide

QUIET = {"domain": "cervical", "report": False}


def test_patches_are_taught_under_another_name_and_found_again_without_flags(out):
    before = (out / "case/cervical.csv").read_bytes()
    wsi_screen.embed(out, encoder=mean_colour, table="patches", name="colour")
    encoded = EncodedSlide(out / "case/features.zarr")
    ids = encoded.ids(encoded.rows("patches"))
    examples = pd.DataFrame({"id": ids[:6], "label": ["Colloid"] * 3 + ["Not Colloid"] * 3})
    [taught] = wsi_screen.requery(out=out, table="patches", examples=examples, **QUIET)
    assert taught.files["csv"].name == "cervical-patches-examples.csv" and taught.counts["Colloid"] >= 3
    [again] = wsi_screen.requery(out=out, vocab=out / "cervical-patches-examples.yaml", report=False)
    assert again.counts == taught.counts and {row["id"] for row in rows_of(again.files["csv"])} <= set(ids)
    assert (out / "case/cervical.csv").read_bytes() == before


@pytest.mark.parametrize("mistake", [{"table": "cell"}, {"table": "patches"}, {"embedding": "uni"}])
def test_a_table_or_embedding_that_is_not_there_is_bad_usage(out, mistake):
    with pytest.raises(UsageError):
        wsi_screen.requery(out=out, **mistake, **QUIET)


def test_the_summary_counts_the_decisions_of_the_last_release(tmp_path):
    out = shutil.copytree(DATA / "morph-v2", tmp_path / "out")
    [result] = wsi_screen.requery(out=out, vocab=out / "plain.yaml", report=False)
    review = result.summary["review"]
    assert review["status"] == "in progress" and review["cells"]["rejected"] == 2
    assert result.counts["LSIL"] == 5  # still the model's
    assert result.files["reviewed_geojson"].read_text().count('"isLocked":true') >= 7


def test_a_slides_own_vocabulary_names_no_other_slide(out):
    (out / "case").rename(out / "Jane Doe")
    ids = [row["id"] for row in rows_of(out / "Jane Doe/cervical.csv")]
    [result] = wsi_screen.requery(out=out, examples=pd.DataFrame({"id": ids[:3], "label": "LSIL"}), **QUIET)
    assert "Jane Doe" in (out / "cervical-examples.yaml").read_text()
    assert "Jane" not in result.files["vocabulary"].read_text()
