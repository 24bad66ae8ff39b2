"""These run when WSI_SCREEN_DATA names the folder that docs/accuracy.md describes."""

import pytest

import wsi_screen
from tests.support import centres_of, qupath_features, rows_of, share_near
from wsi_screen.training.datasets.formats import read_dataset

SAME_CELLS = {
    "scanned-at-20x.svs": None,
    "vips-pyramid.tif": None,
    "untiled-inch.tif": None,
    "pyramid.ome.tif": None,
    "z-stack.ome.tif": None,
    "transparent-margin.tif": None,
    "bounds-offset.scn": None,
    "dicom": None,
    "vips-default-resolution.tif": 0.2528,
    "camera-field.jpg": 0.2528,
    "../one-bad-tile.svs": None,
}


def screen(path, out, **options):
    return wsi_screen.run(path, domain="serous", model="lite", out=out, min_score=0, report=False, **options)


def centres_um(result):
    return centres_of(rows_of(result.files["csv"])) * result.summary["slide"]["mpp"]


@pytest.fixture(scope="module")
def reference(data, tmp_path_factory):
    return centres_um(
        *screen(data / "formats/same-cells/reference.svs", tmp_path_factory.mktemp("reference"))
    )


@pytest.mark.parametrize(("name", "mpp"), SAME_CELLS.items())
def test_each_format_gives_the_same_cells(data, reference, tmp_path, name, mpp):
    path = data / "formats/same-cells" / name
    if mpp:
        assert "--mpp" in screen(path, tmp_path)[0].error
    [result] = screen(path, tmp_path, mpp=mpp)
    found = centres_um(result)
    assert min(share_near(reference, found, 4), share_near(found, reference, 4)) >= 0.9
    assert len(qupath_features(result.files["geojson"])) > 50


def test_uncropped_coordinates_add_the_bounds_offset(data, tmp_path):
    path = data / "formats/same-cells/bounds-offset.scn"
    cropped, uncropped = (
        centres_of(rows_of(screen(path, tmp_path, uncropped=u)[0].files["csv"])) for u in (False, True)
    )
    assert (uncropped - cropped).mean(axis=0) == pytest.approx([3000, 2000], abs=1)


@pytest.mark.parametrize(
    ("name", "mpp", "fewest_cells"),
    [
        ("CMU-1-Small-Region.svs", 0.499, 2000),
        ("OS-2-ndpi.ome.tif", 0.2271, 700),
        ("cells.ome.tif", 0.25, 1),
        ("sm_image.dcm", 0.499, 0),  # these two are smaller than a cell's surroundings
        ("small.svs", 0.499, 0),
    ],
)
def test_a_sound_foreign_file_is_screened_at_its_scale(data, tmp_path, name, mpp, fewest_cells):
    [result] = screen(data / "formats/foreign" / name, tmp_path)
    assert result.error is None
    assert result.summary["slide"]["mpp"] == pytest.approx([mpp, mpp], rel=1e-3)
    assert result.summary["cells"] >= fewest_cells


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("foreign/boxes.tiff", "--mpp"),
        ("foreign/yb10kx5k.zstd.tiff", "brightfield"),  # a test pattern in deep blue
        ("foreign/cells-2z.ome.tif", "greyscale"),
        ("foreign/broken.svs", "damaged"),
        ("foreign/unopenable.tiff", "compression"),
        ("foreign/unreadable.svs", "decoded"),
        ("cut-off.svs", "truncated"),
    ],
)
def test_a_file_that_cannot_be_screened_is_refused_with_its_cause(data, tmp_path, name, cause):
    assert cause in screen(data / "formats" / name, tmp_path)[0].error


def test_accuracy_on_cric(data):
    figures = wsi_screen.evaluate(data / "train/cric/val.csv", domain="cervical", model="lite", mpp=0.247)[
        "base"
    ]
    assert figures["groups"]["Any labelled class"]["AP"] >= 0.89
    assert figures["groups"]["Any abnormal class"]["AP"] >= 0.78


@pytest.mark.parametrize("field", [3, 21], ids=["pale bare nuclei", "loose purple blood"])
def test_an_aspirate_gives_its_sheet_and_not_its_blood(data, tmp_path, field):
    image = read_dataset(data / "measure-only/thyroid-fna/nuclei.json")[field]
    wsi_screen.run(image.path, domain="thyroid", mpp=image.mpp, out=tmp_path, report=False)
    cells = wsi_screen.cells(out=tmp_path).to_pandas().query("cell_score >= 0.3")
    assert share_near(image.centres, cells[["x", "y"]].values, 5 / image.mpp) > 0.8
    assert share_near(cells.query("group >= 0")[["x", "y"]].values, image.centres, 20 / image.mpp) > 0.85
