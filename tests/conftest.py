import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

import wsi_screen
from tests import measuring
from tests.support import write_slide
from wsi_screen.errors import ModelError
from wsi_screen.networks.text.embedding import load_encoder
from wsi_screen.training.synthetic.demo_slide import draw_specimen

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def offline_with_an_empty_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        # A developer may name a folder that keeps compiled networks from one test run to the next.
        cache = os.environ.get("WSI_SCREEN_TEST_CACHE") or tmp_path_factory.mktemp("cache")
        patch.setenv("WSI_SCREEN_CACHE", str(cache))
        patch.setenv("HF_HUB_OFFLINE", "1")  # for child processes
        patch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
        yield


@pytest.fixture(scope="session")
def minilm(offline_with_an_empty_cache):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
        try:
            return load_encoder("minilm")
        except ModelError as error:
            pytest.skip(str(error))


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("WSI_SCREEN_DATA"):
        pytest.skip("WSI_SCREEN_DATA does not name a folder of real data")
    return Path(os.environ["WSI_SCREEN_DATA"])


@pytest.fixture(scope="session")
def specimen():
    """Synthetic pixels at 0.5 µm, two tiles wide, and the centres of their nuclei."""
    return draw_specimen(1300, 800, seed=1)


@pytest.fixture(scope="session")
def screened_once(tmp_path_factory, specimen):
    folder = tmp_path_factory.mktemp("screened")
    slide = write_slide(folder / "case.svs", specimen[0])
    [result] = wsi_screen.run(slide, domain="cervical", model="lite", out=folder / "out")
    assert result.error is None
    return slide, result


@pytest.fixture
def slide(screened_once):
    return screened_once[0]


@pytest.fixture
def out(screened_once, tmp_path):
    """A private copy of the output folder of `slide`."""
    return shutil.copytree(screened_once[1].folder.parent, tmp_path / "out")


@pytest.fixture(scope="session")
def measured_once(tmp_path_factory, specimen):
    """The specimen scanned at 0.25 µm, and screened with a stand-in model that outlines and measures."""
    folder = tmp_path_factory.mktemp("measured")
    slide = write_slide(folder / "case.svs", specimen[0].repeat(2, axis=0).repeat(2, axis=1), "0.25")
    with pytest.MonkeyPatch.context() as patch:
        measuring.install(patch)
        model = measuring.write_model(folder / "model")
        [result] = wsi_screen.run(slide, domain="cervical", model=model, out=folder / "out", report=False)
    assert result.error is None
    return slide, result


@pytest.fixture
def measured(measured_once, tmp_path, monkeypatch):
    """A private copy of the output folder of `measured_once`."""
    measuring.install(monkeypatch)
    return shutil.copytree(measured_once[1].folder.parent, tmp_path / "measured")
