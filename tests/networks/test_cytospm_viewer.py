"""The viewer on a dense model's store, whose cells come and go with the question. Synthetic weights."""

import wsi_screen
from tests.serving import serving
from tests.support import write_slide


def test_asking_deciding_and_learning_without_a_cell_table(hub, specimen, tmp_path):
    slide, out = write_slide(tmp_path / "case.svs", specimen[0]), tmp_path / "out"
    [result] = wsi_screen.run(slide, domain="thyroid", model="cytospm", out=out, min_score=0.05, report=False)
    with serving(out) as viewer:
        assert viewer.counts() == result.counts
        found = [cell["id"] for cell in viewer.cells(ask="dark nucleus")[:4]]
        assert len(found) == 4 and viewer.get("cell", id=found[0]).json()["reason"]
        assert found[0] not in [cell["id"] for cell in viewer.cells(like=found[0])]
        field = {"x1": 0, "y1": 0, "x2": 1300, "y2": 800, "bin_px": 64, "outlines": False}
        assert viewer.get("marks", ask="dark nucleus", **field).json()["density"]["spots"]
        assert viewer.cells(set="offered")

        viewer.decide(dict.fromkeys(found, "Mine"))
        assert len(viewer.get("decisions.geojson").json()["features"]) == 4
        learned = viewer.post("learn")
        assert viewer.counts(vocab=learned["vocab"])["Mine"] > 0
        moved = viewer.get("gallery", set="moved", vocab=learned["vocab"]).json()
        assert moved["total"] == learned["moved"] > 0
