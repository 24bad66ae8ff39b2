import shutil

import pytest

from tests.browser import chromium
from tests.networks.conftest import checkpoint, hub, hub_files  # noqa: F401  cytospm, with synthetic weights
from tests.serving import serving


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def viewer(out):
    with serving(out) as client:
        yield client


@pytest.fixture
def two_slides(out):
    """`case`, a copy of it called `twin`, and `lost`, whose store is gone."""
    shutil.copytree(out / "case", out / "twin")
    shutil.copytree(out / "case", out / "lost", ignore=shutil.ignore_patterns("features.zarr"))
    return out
