import numpy as np
import pytest


@pytest.fixture(scope="session")
def pixels(specimen):
    return np.ascontiguousarray(specimen[0][100:612, 300:1068])


@pytest.fixture(scope="session")
def other(pixels):
    """Another field of the same size."""
    return np.ascontiguousarray(pixels[::-1, ::-1])
