import numpy as np
import pytest
import torch

from wsi_screen.extract.cells import describe_cells
from wsi_screen.extract.sampling import Sampler, TensorSampler
from wsi_screen.networks.catalog import find_model
from wsi_screen.networks.morph.encoder import Encoder
from wsi_screen.networks.morph.segmenter import Segmenter

SHOWN_PX = np.array([[0, 0, 320, 320], [0, 16, 250, 320]])


@pytest.fixture(scope="module")
def batch(specimen):
    """Two tiles, the second of which runs off its slide, and their cells."""
    corners = np.array([[400, 200], [700, 400]])
    tiles = [specimen[0][top : top + 320, left : left + 320].copy() for left, top in corners]
    moved = [specimen[1] - corner for corner in corners]
    inside = [p[((p > box[:2]) & (p < box[2:])).all(axis=1)] for p, box in zip(moved, SHOWN_PX, strict=True)]
    return tiles, np.repeat([0, 1], list(map(len, inside))), np.concatenate(inside).astype(np.float32)


def describe(sampler, tile, origins_px):
    segmenter = find_model("morph").load_into(Segmenter(), "segmenter.")
    back = (lambda x: x) if isinstance(sampler, TensorSampler) else torch.Tensor.numpy
    with torch.no_grad():
        described = describe_cells(
            sampler,
            lambda rays: list(map(back, segmenter(torch.as_tensor(rays)))),
            lambda crops: [back(torch.as_tensor(crops).float().mean(dim=(2, 3)))],
            tile,
            origins_px,
            np.ones(len(tile)),
        )
    return {name: sampler.get(values) for name, values in described.items()}


def test_tensors_give_what_arrays_do_in_batches_of_any_size(batch):
    tiles, tile, origins_px = batch
    (sampler := Sampler(tiles, SHOWN_PX)).cells_at_once = 5
    expected, found = (
        describe(s, tile, origins_px) for s in (sampler, TensorSampler(tiles, SHOWN_PX, "cpu"))
    )
    assert len(tile) > 15 and np.isfinite(expected["nc_ratio"]).sum() > 5
    for name, values in expected.items():
        assert np.isclose(found[name], values, rtol=0.02, atol=0.01, equal_nan=True).mean() > 0.9, name


def test_a_cell_is_described_alike_whichever_tiles_share_its_batch(batch):
    tiles, tile, origins_px = batch
    together = describe(Sampler(tiles, SHOWN_PX), tile, origins_px)
    alone = describe(Sampler(tiles[1:], SHOWN_PX[1:]), tile[tile == 1] - 1, origins_px[tile == 1])
    for name, values in alone.items():
        np.testing.assert_allclose(together[name][tile == 1], values, rtol=1e-3, atol=1e-3, err_msg=name)


def test_every_step_stays_on_the_device(batch):
    """Meta tensors hold no values, so a step that read one, or that mixed in a CPU's, would fail."""
    tiles, tile, origins_px = batch
    with torch.no_grad():
        segmenter, encoder = Segmenter().eval().to("meta"), Encoder(2).eval().to("meta")
        sampler = TensorSampler(tiles, SHOWN_PX, "meta")
        described = describe_cells(
            sampler, segmenter, lambda x: [encoder(x)], tile, origins_px, np.ones(len(tile))
        )
    assert {(values.device.type, len(values)) for values in described.values()} == {("meta", len(tile))}
