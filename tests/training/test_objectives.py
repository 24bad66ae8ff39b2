import numpy as np
import pytest
import torch
from torchvision.ops import complete_box_iou

from wsi_screen.networks.cytospm.network import locations
from wsi_screen.training.cytospm.losses import assign, distribution_focal_loss
from wsi_screen.training.evaluation.metrics import Boxes, centre_ap, coco_ap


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


def test_metrics_on_a_case_worked_by_hand():
    def boxes(xs, scores):
        return Boxes(
            np.array([[x, 0, x + 10, 10] for x in xs], float), np.zeros(len(xs), int), np.array(scores)
        )

    truth, found = boxes([0, 100, 200], [1, 1, 1]), boxes([0, 1, 102], [0.9, 0.8, 0.7])
    assert centre_ap([found], [truth], [5]) == pytest.approx((1 + 2 / 3) / 3)
    figures = coco_ap([found], [truth], [0])[0]
    assert (figures["AP50"], figures["AP75"]) == pytest.approx(((34 + 33 * 2 / 3) / 101, 34 / 101))
