import re
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pyarrow import parquet
from typer.testing import CliRunner

import wsi_screen
from tests.encoders import mean_colour
from tests.support import DATA, cli, rows_of, write_slide
from wsi_screen.cli.main import app
from wsi_screen.errors import StoreError, UsageError
from wsi_screen.outputs.export import h5ad, rows
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.review.journal import Journal, Mark


def test_cells_agree_with_the_results_of_run(out, monkeypatch):
    monkeypatch.setattr(rows, "_ROWS_PER_PART", 7)
    table, expected = wsi_screen.cells(out, domain="cervical"), rows_of(out / "case/cervical.csv")
    assert table.column_names[:10] == ["slide", "id", "x", "y", "x1", "y1", "x2", "y2", "plane", "cell_score"]
    classified = [cell for cell in table.to_pylist() if cell["class"]]
    assert 0 < len(classified) < len(table)
    for cell, row in zip(classified, expected, strict=True):
        assert (cell["id"], cell["class"]) == (row.pop("id"), row.pop("class"))
        for name, value in row.items():
            assert cell[name] == pytest.approx(float(value), abs=0.051 if name[0] in "xy" else 1e-4)
    plain = wsi_screen.cells(out=out, columns=["id", "embedding"])
    assert plain.equals(table.select(["id", "embedding"])) and len(plain["embedding"][0]) == 224


def test_the_command_writes_a_cohort_with_empty_measurements_as_null(measured):
    shutil.copytree(measured / "case", measured / "twin")
    done = CliRunner().invoke(app, ["export", "--format", "parquet", "--out", str(measured)])
    assert done.exit_code == 0 and done.stdout.strip().endswith("cells.parquet")
    cells = parquet.read_table(measured / "cells.parquet").to_pylist()
    assert cells == wsi_screen.cells(measured).to_pylist()
    assert [cell["slide"] for cell in cells] == ["case"] * (len(cells) // 2) + ["twin"] * (len(cells) // 2)
    assert {(cell["nc_ratio"], cell["cytoplasm"] is None) for cell in cells} == {(0.25, False), (None, True)}
    for cell in cells:
        assert np.mean(cell["cytoplasm"] or cell["nucleus"], axis=0) == pytest.approx(
            [cell["x"], cell["y"]], abs=0.01
        )


def test_where_keeps_exactly_the_cells_that_meet_it(measured):
    def ids(*where):
        return wsi_screen.cells(measured, where=where, domain="cervical")["id"].to_pylist()

    cells = wsi_screen.cells(measured, domain="cervical").to_pylist()
    expected = [c["id"] for c in cells if c["nc_ratio"] and c["x"] > 900 and c["score:NILM"] >= 0.1]
    assert ids("nc_ratio < 1", "x > 900", "score:NILM >= 0.1") == expected != []
    with pytest.raises(UsageError, match="has no nc_ratio"):
        wsi_screen.cells(DATA / "v1", where="nc_ratio > 0.5")
    with pytest.raises(UsageError, match="not a criterion"):
        ids("__import__('os')")


@pytest.mark.parametrize("kind", ["csv", "parquet", "anndata", "crops"])
def test_an_export_without_cells_is_still_a_file(measured, kind):
    path = wsi_screen.export(out=measured, format=kind, where="x < 0", domain="cervical")
    assert (path / "cells.csv" if kind == "crops" else path).stat().st_size


def test_csv_and_anndata_carry_awkward_names(measured, tmp_path):
    import anndata

    vocab = tmp_path / "words.yaml"
    vocab.write_text("classes:\n- {name: '=Große/a;b', text: NILM, prompts: [small nucleus]}", "utf-8")
    table = wsi_screen.cells(measured, vocab=vocab)
    found = rows_of(path := wsi_screen.export(out=measured, format="csv", vocab=vocab))
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    assert set(table.column_names) - set(found[0]) == {"embedding", "nucleus", "cytoplasm"}
    assert {row["class"] for row in found} == {"'=Große/a;b", "Atypical, unexplained", ""}
    assert {row["nc_ratio"] for row in found} == {"0.25", ""}

    data = anndata.read_h5ad(wsi_screen.export(out=measured, format="anndata", vocab=vocab))
    assert list(data.obs_names) == table["id"].to_pylist() and data.obsm["nucleus"].shape[1:] == (32, 2)
    np.testing.assert_array_equal(data.X, np.stack(table["embedding"].to_numpy()))
    np.testing.assert_array_equal(data.obsm["spatial"][:, 1], table["y"])
    np.testing.assert_array_equal(data.obs["score:=Große\u2215a;b"], table["score:=Große/a;b"])


def test_crops_show_each_cell_at_the_stated_scale(measured, specimen):
    inside = ["x > 200", "x < 2400", "y > 200", "y < 1400"]
    folder = wsi_screen.export(out=measured, format="crops", where=inside)
    found = rows_of(folder / "cells.csv")
    assert len(found) == len(list(folder.rglob("*.png"))) > 5
    for row in found:
        x, y = (round(float(row[axis]) * 0.25 / float(row["crop_mpp"])) for axis in "xy")
        crop = np.asarray(Image.open(folder / row["file"])).astype(int)
        assert np.abs(crop - specimen[0][y - 64 : y + 64, x - 64 : x + 64]).mean() < 5
    with pytest.raises(UsageError, match="already in use"):
        wsi_screen.export(out=measured, format="crops")


def test_a_damaged_store_is_named_and_the_others_are_exported(out):
    expected = wsi_screen.cells(out)
    shutil.copytree(out / "case", out / "bad")
    (out / "bad/features.zarr/features/c.0.0.0").unlink()
    with pytest.raises(StoreError, match="written without bad"):
        wsi_screen.export(out=out, format="parquet")
    assert parquet.read_table(out / "cells.parquet")["id"].equals(expected["id"])
    assert wsi_screen.cells(out).equals(expected)
    without_features = rows_of(wsi_screen.export(out=out, format="csv"))
    assert len(without_features) == 2 * len(expected)


def test_an_export_that_is_refused_leaves_nothing(out, tmp_path):
    with pytest.raises(StoreError, match="crops need the slide"):
        wsi_screen.export(DATA / "v1", format="crops", to=tmp_path / "exports/crops")
    with pytest.raises(UsageError, match="different weights"):
        wsi_screen.export([out, DATA / "v1"], format="csv", to=tmp_path / "exports/cells.csv")
    assert not (tmp_path / "exports").exists()


def test_the_manuals_classifier_learns_from_the_embeddings(specimen, tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/export.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    write_slide(Path("slides/a.svs"), specimen[0][:, :650])
    write_slide(Path("slides/b.svs"), specimen[0][:, 650:])
    wsi_screen.run("slides", domain="cervical", model="lite", out="screened", report=False)
    cells = wsi_screen.cells("screened", domain="cervical", min_score=0).to_pandas()
    cells["label"] = np.where(cells["class"] == "NILM", "squamous", "other")
    cells[["id", "label"]][2:].to_csv("labels.csv")
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names := {})
    assert names["accuracy"].mean() > 0.7 and len(rows_of(Path("predicted.csv"))) == len(cells)


def test_an_added_embedding_and_its_patches_are_exported(out):
    for table in ("cells", "patches"):
        [done] = wsi_screen.embed(out, encoder=mean_colour, table=table)
        encoded = EncodedSlide(done.store)
        path = wsi_screen.export(out=out, format="parquet", table=table, embedding=done.name)
        found = parquet.read_table(path)
        assert path.name == f"{table}.parquet" and found["id"].to_pylist() == encoded.ids(encoded.rows(table))
        assert np.array_equal(
            np.stack(found["embedding"].to_numpy()), encoded.embedding(encoded.rows(table), done.name)
        )
    folder = wsi_screen.export(out=out, format="crops", table="patches", where="x < 400")
    assert {Image.open(folder / row["file"]).size for row in rows_of(folder / "patches.csv")} == {(224, 224)}
    with pytest.raises(UsageError, match="mean_colour"):
        wsi_screen.cells(out, embedding="mean")

    shutil.copytree(out / "case", out / "twin")
    wsi_screen.embed(out / "twin", encoder=mean_colour, crop_um=20, overwrite=True)
    with pytest.raises(UsageError, match="different weights or settings"):
        wsi_screen.cells(out, embedding="mean_colour")


def test_groups_are_exported_with_their_outlines(tmp_path):
    import anndata

    out = shutil.copytree(DATA / "morph-v2", tmp_path / "out")
    groups = wsi_screen.cells(out, table="groups", domain="cervical", where="nuclei >= 2")
    stored = [
        ring
        for store in sorted(out.glob("*/*.zarr"))
        for ring in EncodedSlide(store).rows("groups")["outline"]
    ]
    assert stored and groups["outline"].to_pylist() == [ring.astype("f4").tolist() for ring in stored]
    data = anndata.read_h5ad(wsi_screen.export(out=out, format="anndata", table="groups"))
    assert np.array_equal(data.obsm["outline"][0, : len(stored[0])], stored[0].astype("f4"))
    joined = h5ad._joined([rows.padded([np.ones((3, 2))]), rows.padded([]), rows.padded([np.ones((5, 2))])])
    assert np.isfinite(joined).all(axis=2).sum(axis=1).tolist() == [3, 5]


def test_the_last_releases_decisions_are_exported():
    cells = wsi_screen.cells(DATA / "morph-v2", columns=["id", "decision"])
    decided = wsi_screen.cells(DATA / "morph-v2", columns=["id", "decision"], domain="cervical")
    assert cells.equals(decided) and cells["decision"].null_count < len(cells)


def test_a_reviewers_word_is_beside_the_models_and_never_in_its_place(out):
    before = wsi_screen.cells(out, domain="cervical").to_pylist()
    assert {cell[name] for cell in before for name in ("decision", "review", "reviewed_class")} == {None}
    one, other = [cell for cell in before if cell["class"] == "NILM"][:2]
    fingerprint = EncodedSlide(out / "case/features.zarr").provenance.slide["fingerprint"]
    place = {"x_px": one["x"], "y_px": one["y"]}
    Journal(out).record(
        [
            Mark(
                fingerprint=fingerprint,
                slide="case",
                cell=one["id"],
                label="LSIL",
                domain="cervical",
                **place,
            )
        ]
    )
    after = {cell["id"]: cell for cell in wsi_screen.cells(out / "case", domain="cervical").to_pylist()}
    assert after[one["id"]] == one | {"decision": "LSIL", "review": "confirmed", "reviewed_class": "LSIL"}
    assert after[other["id"]] == other | {"reviewed_class": "NILM"}
    plain = rows_of(wsi_screen.export(out=out, format="csv"))
    assert {row["id"]: row["decision"] for row in plain if row["decision"]} == {one["id"]: "LSIL"}


def test_a_class_that_is_not_screened_for_has_no_score(out, tmp_path):
    (tmp_path / "a.yaml").write_text("classes:\n- {name: NILM}\n- {name: Big, where: [nc_ratio > 0.5]}")
    cells = wsi_screen.cells(out, vocab=tmp_path / "a.yaml")
    assert (cells["score:Big"].null_count, cells["score:NILM"].null_count) == (len(cells), 0)


def test_anndata_on_a_full_disk_is_one_message(out):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    done = cli("export", "--format", "anndata", "--out", out, preexec_fn=limit)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1) and "Free some space" in done.stderr
    assert not list(out.glob("*h5ad*"))


def test_the_pictures_of_a_killed_export_go_with_the_next(out):
    script = (
        "import os, sys, wsi_screen; os.fsync = lambda file: os.kill(os.getpid(), 9);"
        "wsi_screen.export(out=sys.argv[1], format='crops')"
    )
    assert subprocess.run([sys.executable, "-c", script, out]).returncode < 0 and list(out.rglob("*.png"))
    wsi_screen.export(out=out, format="csv")
    assert not list(out.rglob("*.png"))
