import numpy as np
import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode

from tests import encoders
from wsi_screen.errors import ModelError
from wsi_screen.networks.encoders.inference import Inference, embed_batch, known_input
from wsi_screen.networks.encoders.loading import load_encoder

CROPS = np.random.default_rng(0).integers(0, 256, (11, 20, 20, 3), np.uint8)


def started(function, **options):
    return Inference(load_encoder(function), "cpu", **options)


def embedded(inference, crops=CROPS):
    return np.concatenate(list(inference.batches(crops)))


def is_half():
    return torch.is_autocast_enabled("cpu") and torch.get_autocast_dtype("cpu")


@pytest.mark.parametrize(
    "save", [encoders.timm_folder, encoders.transformers_folder, encoders.open_clip_folder]
)
def test_every_step_runs_on_the_chosen_device(tmp_path, save):
    encoder, device = load_encoder(str(save(tmp_path))), torch.device("cuda:1")
    with FakeTensorMode(allow_non_fake_inputs=True):
        for part in encoder.module.eval().modules():
            for tensors in (part._parameters, part._buffers):
                moved = {
                    k: torch.empty(t.shape, dtype=t.dtype, device=device)
                    for k, t in tensors.items()
                    if t is not None
                }
                tensors.update(moved)
        values = embed_batch(
            encoder, torch.empty(CROPS.shape, dtype=torch.uint8, device=device), device, torch.float32
        )
    assert (values.device, values.shape) == (device, (11, 16))


def test_the_batch_is_halved_until_it_fits():
    def needy(pixels):
        if len(pixels) > room:
            raise torch.OutOfMemoryError
        return encoders.mean_colour(pixels)

    room = 3
    inference = started(needy, batch_size=16)
    assert (
        np.allclose(embedded(inference), embedded(started(encoders.mean_colour)))
        and inference.batch_size == 2
    )
    room = 0
    with pytest.raises(ModelError, match="no room"):
        embedded(inference)


@pytest.mark.parametrize(
    ("spoilt", "factor", "chosen"),
    [
        ((), 1, torch.float16),
        ((torch.float16,), np.nan, torch.bfloat16),
        ((torch.float16, torch.bfloat16), 1.1, torch.float32),
    ],
)
def test_half_precision_is_used_only_if_it_reproduces_the_known_input(spoilt, factor, chosen):
    inference = started(lambda pixels: encoders.mean_colour(pixels) * (factor if is_half() in spoilt else 1))
    inference.lower_precision()
    assert inference.dtype == chosen


def test_an_overflow_is_done_again_in_full_precision_and_fails_if_it_stays():
    def fragile(pixels):
        return encoders.mean_colour(pixels) * (np.inf if len(pixels) > len(known_input()) and is_bad() else 1)

    is_bad, inference = is_half, started(fragile)
    inference.lower_precision()
    assert np.allclose(embedded(inference), embedded(started(encoders.mean_colour)))
    is_bad = torch.ones(1).bool
    with pytest.raises(ModelError, match="not finite"):
        embedded(inference)


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (lambda pixels: pixels, r"gives \[2, 3, 224, 224\]"),
        (lambda pixels: {"features": pixels}, "gives a dict"),
        (lambda pixels: torch.rand(len(pixels), 8), "two embeddings"),
        (lambda pixels: pixels.flatten(1) / 0, "not finite"),
        (lambda pixels: pixels.width, "fails on a float32 batch"),
    ],
)
def test_a_function_that_is_no_encoder_is_refused(function, cause):
    with pytest.raises(ModelError, match=cause):
        started(function)


def test_a_function_is_known_by_its_answers():
    functions = [
        encoders.mean_colour,
        lambda p: encoders.mean_colour(p).numpy(),
        lambda p: encoders.mean_colour(p**2),
    ]
    same, again, other = (started(function).sha256() for function in functions)
    assert same == again != other
