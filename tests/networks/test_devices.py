"""PyTorch's answers about GPUs are imitated, so these need none."""

import pytest
import torch

from wsi_screen.errors import UsageError
from wsi_screen.networks.runtime import choice


@pytest.fixture
def machine(monkeypatch):
    def having(capabilities, driver_works=True, trial_works=True):
        def ones(*shape, device):
            if not trial_works:
                raise RuntimeError("CUDA error: busy or unavailable\nmore advice")
            return torch.zeros(shape)

        monkeypatch.setattr(choice, "_has_driver", lambda: True)
        monkeypatch.setattr(torch, "ones", ones)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(capabilities))
        monkeypatch.setattr(torch.cuda, "is_available", lambda: driver_works)
        monkeypatch.setattr(torch.cuda, "get_device_capability", capabilities.__getitem__)
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_80", "sm_100", "compute_120"])

    return having


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"capabilities": [(8, 6)], "driver_works": False}, "driver is too old"),
        ({"capabilities": [(6, 1)]}, "capability 6.1"),
        ({"capabilities": [(9, 0)]}, "capability 9.0"),
    ],
)
def test_a_gpu_that_cannot_be_used_is_not_counted(machine, caplog, settings, cause):
    machine(**settings)
    assert (choice.gpu_count(), choice.resolve_device("auto")) == (0, "cpu")
    assert cause in caplog.text
    with pytest.raises(UsageError, match=cause):
        choice.resolve_device("cuda")


def test_auto_takes_the_cpu_when_the_gpu_fails_its_trial(machine, caplog):
    machine([(8, 6)], trial_works=False)
    assert choice.resolve_device("auto") == "cpu" and "busy or unavailable" in caplog.text


def test_sound_gpus_are_used_beside_an_old_one(machine):
    machine([(8, 6), (13, 0), (5, 2), (10, 0)])
    assert choice.gpu_count() == 2
    assert (choice.resolve_device("auto"), choice.resolve_device("cuda:3")) == ("cuda", "cuda:3")
