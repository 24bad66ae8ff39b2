import numpy as np
import pytest
from scipy.ndimage import maximum_filter

from wsi_screen.networks.detector import STRIDE
from wsi_screen.training.augment import density_of
from wsi_screen.training.morph.aspirates import Aspirate
from wsi_screen.training.morph.detector import dense_targets
from wsi_screen.training.morph.fields import Field
from wsi_screen.training.morph.recipe import MorphRecipe, MorphSource
from wsi_screen.training.morph.scene import Scene, label_field
from wsi_screen.training.morph.sprites import Sprites
from wsi_screen.training.synthetic.canvas import Canvas, Look

NO_BOXES = np.empty((0, 4))


def one_cell(side, x, y):
    canvas = Canvas(side, side, np.random.default_rng(0))
    canvas.cell(x, y, Look(10, (1.1, 1.2, 0.7), 1.3, 30, density=0.3, elongation=1.0))
    return canvas.pixels()


@pytest.fixture(scope="module")
def sprites():
    canvas = Canvas(200, 200, np.random.default_rng(0))
    for x, y in np.indices((9, 9)).reshape(2, -1).T * 21.0 + 15:
        canvas.red_cell(x, y, 7, (0.55, 1.35, 1.1), 0.5, 0.3)
    point = np.array([[60.0, 60]])
    marked = Field(
        one_cell(128, 60, 60),
        0,
        ("NILM",),
        np.tile(point, 2),
        centres=point,
        sizes=point / 3,
        objectness=np.ones(1),
    )
    fields = [marked, Field(canvas.pixels(), 1, (), NO_BOXES)]
    data = [MorphSource(complete=True), MorphSource(complete=True, blood=True)]
    recipe = MorphRecipe(architecture="morph", out="x", vocabulary=["cervical"], data=data)
    return Sprites(fields, list(map(label_field, fields, data)), recipe)


@pytest.mark.parametrize("complete", [False, True])
def test_an_unlabelled_cell_is_background_only_if_the_labels_are_complete(complete):
    known = label_field(Field(one_cell(128, 40, 60), 0, (), NO_BOXES), MorphSource(complete=complete))
    weight = dense_targets(Scene(density_of(known.pixels), *known.rasters.transpose(2, 0, 1), known.cells))[1]
    assert (weight[15, 10], weight[2, 30]) == (complete, 1)


@pytest.mark.parametrize("seed", range(6))
def test_labels_follow_their_cells_through_augmentation(seed):
    field = Field(one_cell(160, 90, 75), 0, ("NILM",), np.array([[80, 65, 100, 85]]), sizes=np.zeros((1, 2)))
    scene = label_field(field, MorphSource(complete=True)).cut(192, 1.2, np.random.default_rng(seed))
    dark = np.argwhere(scene.density[..., 0] > 1)[:, ::-1].mean(axis=0) + 0.5
    assert scene.cells[0, :2] == pytest.approx(dark, abs=0.7)


def test_touching_nuclei_get_a_peak_each_from_which_their_boxes_decode():
    scene = Scene.of_glass(64)
    scene.add(np.array([[25.0, 30, 20, 22, 1], [38.5, 31, 18, 18, 1]]))
    targets = dense_targets(scene)
    rows, columns = np.nonzero((targets[0] == maximum_filter(targets[0], 3)) & (targets[0] > 0.99))
    assert (np.c_[columns, rows] + 0.5 + targets[3:5, rows, columns].T) * STRIDE == pytest.approx(
        scene.cells[:, :2]
    )
    assert np.exp(targets[5:, rows, columns].T) == pytest.approx(scene.cells[:, 2:4], rel=1e-4)


@pytest.mark.parametrize("seed", range(8))
def test_a_clot_holds_no_nucleus_and_no_sheet(sprites, seed):
    aspirate = Aspirate(scene := Scene.of_glass(160), sprites, np.random.default_rng(seed))
    aspirate.blood()
    assert scene.density.max() > 0.1 and not len(scene.cells) and not scene.sheet.any()


@pytest.mark.parametrize("seed", range(8))
def test_the_nuclei_of_a_sheet_lie_where_they_are_labelled(sprites, seed):
    aspirate = Aspirate(scene := Scene.of_glass(160), sprites, np.random.default_rng(seed))
    places = aspirate.sheet(np.full(2, 80.0), 16, 5)
    x, y = places.astype(int).T
    density = scene.density.mean(axis=2)
    assert len(places) == len(scene.cells) == 5 and scene.sheet[y, x].all()
    assert density[y, x].mean() > 1.2 * density[scene.sheet > 0].mean()
