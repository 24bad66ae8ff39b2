import cv2
import numpy as np
import pytest
import torch
from torchvision.ops import complete_box_iou

from wsi_screen.networks.cytospm.network import locations
from wsi_screen.training.blobs import optical_density
from wsi_screen.training.cytospm.losses import assign, distribution_focal_loss
from wsi_screen.training.datasets.images import LabelledImage
from wsi_screen.training.evaluation.metrics import Boxes, centre_ap, coco_ap
from wsi_screen.training.lite import augment, morphology, red_cells
from wsi_screen.training.lite.cells import TRAITS, Field, new_cells
from wsi_screen.training.lite.fields import real_field
from wsi_screen.training.lite.phrases import Lexicon
from wsi_screen.training.lite.targets import dense_targets
from wsi_screen.training.recipe import Source
from wsi_screen.training.synthetic.canvas import Canvas, Look


def one_cell(side, x, y):
    canvas = Canvas(side, side, np.random.default_rng(0))
    canvas.cell(x, y, Look(10, (1.1, 1.2, 0.7), 1.3, 30, density=0.3, elongation=1.0))
    return canvas.pixels()


def test_an_object_takes_its_ten_best_inner_locations_and_its_best_overlap():
    centres = locations(64, 64, torch.device("cpu"))[0]
    boxes, truth = torch.cat([centres - 18, centres + 18], dim=1), torch.tensor([[9.0, 9, 50, 47]])
    targets, _ = assign(torch.full((len(boxes), 3), 0.5), boxes, centres, truth, torch.tensor([2]))
    assert (targets > 0).sum(dim=0).tolist() == [0, 0, 10]
    assert targets.max() == pytest.approx(complete_box_iou(truth, boxes).max().item())


def test_distribution_loss_is_least_for_the_two_neighbouring_bins():
    sides = torch.full((1, 4, 16), -30.0)
    sides[..., 2:4] = torch.tensor([0.75, 0.25]).log()
    loss = distribution_focal_loss(
        sides, torch.tensor([[-18.0, -18, 18, 18]]), torch.zeros(1, 2), torch.tensor([[8.0]])
    )
    assert loss.item() == pytest.approx(-4 * (0.75 * np.log(0.75) + 0.25 * np.log(0.25)), abs=1e-5)


@pytest.mark.parametrize("complete", [False, True])
def test_an_unlabelled_cell_is_background_only_if_the_labels_are_complete(tmp_path, complete):
    from PIL import Image

    Image.fromarray(one_cell(128, 40, 60)).save(tmp_path / "a.png")
    image = LabelledImage(tmp_path / "a.png", np.empty((0, 4)), (), 0.5)
    weight = dense_targets(real_field(image, np.empty(0, int), 0.5, Source(complete=complete), None))[1]
    assert (weight[15, 10], weight[2, 30]) == (complete, 1)


@pytest.mark.parametrize("seed", range(6))
def test_labels_follow_their_cells_through_augmentation(seed):
    field = Field(one_cell(200, 120, 85), new_cells(np.array([[120, 85]]), 20, 1))
    crop = augment.cut(field, np.array([100, 100]), 128, 1.2, np.random.default_rng(seed))
    dark = np.argwhere(crop.pixels[..., 0] < 90)[:, ::-1].mean(axis=0) + 0.5
    assert crop.cells["centre"][0] == pytest.approx(dark, abs=0.7)


def test_touching_nuclei_get_a_valley_between_them():
    cells = new_cells(np.array([[26.0, 30], [38, 30]]), 40.0, 1.0)
    heat = dense_targets(Field(np.zeros((64, 64, 3), np.uint8), cells))[0]
    assert heat[7, 6] == heat[7, 9] == 1 and heat[7, 7:9].max() < 0.5


def test_stretching_darkens_pale_matter_and_forgets_classes():
    pale, black = (
        Field(np.full((64, 64, 3), 240, np.uint8), new_cells(np.array([[32, 32]]), 16.0, 1.0)) for _ in "ab"
    )
    pale.pixels[24:40, 24:40], black.pixels[24:40, 24:40], pale.cells["label"] = 180, 10, 3
    result = augment.stretch([black, pale], np.random.default_rng(0))
    assert 40 < result.pixels[32, 32, 1] < 150 and result.pixels[0, 0, 1] > 230
    assert (result.cells["label"][0], result.cells["presence"][0]) == (-1, 1)


def test_red_cells_are_cut_out_but_not_nuclei():
    pixels = np.full((128, 128, 3), 240, np.uint8)
    for centre, colour in (
        ((30, 30), (230, 180, 185)),
        ((90, 30), (50, 30, 90)),
        ((60, 90), (230, 180, 185)),
    ):
        cv2.circle(pixels, centre, 7, colour, -1)
    [sprite] = red_cells.cut_out(Field(pixels, new_cells(np.array([[60, 90]]), 14.0, 1.0)), paler_than=0.6)
    assert sprite[16, 16] == pytest.approx(1, abs=0.05) and sprite[0, 0] == 0


@pytest.mark.parametrize("seed", range(6))
def test_added_red_cells_hide_no_nucleus_and_are_not_cells(seed):
    field = Field(one_cell(192, 96, 96), new_cells(np.array([[96, 96]]), 24.0, 1.0))
    disc = cv2.circle(np.zeros((32, 32), np.float32), (16, 16), 7, 1, -1)
    bloody = red_cells.bleed(field, [disc], np.random.default_rng(seed))
    change = np.abs(bloody.pixels.astype(int) - field.pixels).max(axis=2)
    assert change[90:102, 90:102].max() <= 2 and (change > 20).mean() > 0.01
    assert bloody.cells["presence"].tolist() == [1, 0, 0, 0, 0]


def test_a_drawn_cell_measures_as_it_was_drawn():
    density = optical_density(one_cell(128, 64, 64))
    traits = morphology.measure(density, *morphology.outline_at_point(density, 60), 0.5)
    assert (traits["nucleus_um"], traits["cell_um"]) == pytest.approx((10, 30), rel=0.15)
    assert traits["warmth"] < 0


def test_opposite_phrases_have_opposite_truth_and_unknown_traits_none():
    lexicon, traits = Lexicon(), torch.full((1, len(TRAITS)), torch.nan)
    traits[0, TRAITS.index("nc_ratio")] = 0.8
    texts = ["high N:C ratio", "scant cytoplasm", "low N:C ratio", "dark nucleus"]
    truth = lexicon.truth(traits, torch.from_numpy(lexicon.meanings[[lexicon.texts.index(t) for t in texts]]))
    assert truth[0].tolist() == pytest.approx([1, 1, 0, np.nan], abs=0.02, nan_ok=True)


def test_metrics_on_a_case_worked_by_hand():
    def boxes(xs, scores):
        return Boxes(
            np.array([[x, 0, x + 10, 10] for x in xs], float), np.zeros(len(xs), int), np.array(scores)
        )

    truth, found = boxes([0, 100, 200], [1, 1, 1]), boxes([0, 1, 102], [0.9, 0.8, 0.7])
    assert centre_ap([found], [truth], [5]) == pytest.approx((1 + 2 / 3) / 3)
    figures = coco_ap([found], [truth], [0])[0]
    assert (figures["AP50"], figures["AP75"]) == pytest.approx(((34 + 33 * 2 / 3) / 101, 34 / 101))
