"""The README's commands and the viewer, with each model. cytospm has synthetic weights."""

import numpy as np
import pyarrow.parquet
import pytest
from typer.testing import CliRunner

import wsi_screen
from tests.encoders import mean_colour
from tests.serving import serving
from tests.support import rows_of, with_a_sheet, write_slide
from wsi_screen.cli.main import app
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.findings import find
from wsi_screen.query.scoring import Scorer
from wsi_screen.vocabulary.loading import load_vocabulary


def command(*arguments):
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output


@pytest.mark.parametrize("model", ["morph", "lite", "cytospm"])
def test_the_first_commands_and_the_viewer(model, request, specimen, tmp_path, monkeypatch):
    if model == "cytospm":
        request.getfixturevalue("hub")
    monkeypatch.chdir(tmp_path)
    write_slide(tmp_path / "case.svs", with_a_sheet(specimen[0][150:650, 200:1100]))
    command("run", "case.svs", "--domain", "thyroid", "--model", model, "--min-score", "0.05")
    [store] = tmp_path.glob("*/case/features.zarr")
    out = store.parents[1]
    command("requery", "--vocab", "novel.yaml")
    criteria = [] if model == "lite" else ["--where", "nc_ratio >= 0.1"]  # lite outlines nothing
    command("search", "dark nucleus", *criteria)
    command("export", "--format", "parquet")
    [exported] = out.rglob("*.parquet")
    assert pyarrow.parquet.read_table(exported).num_rows == len(EncodedSlide(store).rows()) > 20
    if model == "cytospm":
        assert_boxes_carry_the_measurements_of_their_nuclei(store, tmp_path)
    if model != "lite":
        assert_groups_are_findings(out)

    with serving(out) as viewer:
        found = [cell["id"] for cell in viewer.cells(ask="dark nucleus")[:4]]
        assert len(found) == 4 and viewer.get("cell", id=found[0]).json()["reason"]
        assert found[0] not in [cell["id"] for cell in viewer.cells(like=found[0])]
        viewer.decide(dict.fromkeys(found, "Mine"))
        assert len(viewer.get("decisions.geojson").json()["features"]) == 4
        viewer.post("learn")
        assert viewer.counts()["Mine"] > 0


def assert_groups_are_findings(out):
    groups = rows_of(out / "case/thyroid.groups.csv")
    sheet = max(groups, key=lambda group: int(group["nuclei"]))
    assert int(sheet["nuclei"]) >= 10 and sheet["class"]
    wsi_screen.embed(out, encoder=mean_colour, table="groups", name="colour", crop_um=60, out=out)
    assert sheet["id"] in [m.id for m in wsi_screen.search("flat sheets", table="groups", out=out).matches]
    with serving(out) as viewer:
        assert len(viewer.cells(set="groups")) == len(groups)
        assert viewer.get("cell", id=sheet["id"]).json()["embeddings"] == ["", "colour"]


def assert_boxes_carry_the_measurements_of_their_nuclei(store, folder):
    encoded = EncodedSlide(store)
    boxes = find(encoded, Scorer(encoded.head, load_vocabulary("thyroid")), 0.05).cells
    cells = encoded.rows()
    cells = cells[(cells.objectness >= 0.3) & (cells["head.not_a_cell"] < 0.5)]
    points = np.column_stack([cells["x"], cells["y"]])
    inside = ((boxes.box_px[:, None, :2] <= points) & (points <= boxes.box_px[:, None, 2:])).all(axis=2)
    assert boxes["nuclei"].tolist() == inside.sum(axis=1).tolist()
    row = boxes["nuclei"].argmax()
    assert boxes["nucleus_area_um2"][row] == pytest.approx(
        np.nanmedian(cells["nucleus_area_um2"][inside[row]])
    )
    assert {encoded.table_of(row_id) for row_id in encoded.ids(cells)} == {"cells"}
    assert len(wsi_screen.search(like=encoded.ids(cells)[0], out=store.parents[1], top=3).matches) == 3

    (folder / "large.yaml").write_text("[{name: Large, role: benign, where: [nucleus_area_um2 > 40]}]")
    [result] = wsi_screen.requery(store, vocab=folder / "large.yaml", out=folder / "large", report=False)
    large = encoded.rows()[(encoded.rows()["nucleus_area_um2"] > 40) & (encoded.rows().objectness >= 0.3)]
    assert {row["id"] for row in rows_of(result.files["csv"])} == set(encoded.ids(large)) != set()
