import numpy as np
import pytest

from wsi_screen.errors import VocabularyError
from wsi_screen.networks.text.embedding import compute, shipped_path
from wsi_screen.training.shipped_text import built_in_texts


def test_every_built_in_text_ships():
    assert set(np.load(shipped_path("minilm"))["texts"].tolist()) >= set(built_in_texts())


def test_shipped_embeddings_are_the_encoders(minilm):
    shipped = np.load(shipped_path("minilm"))
    np.testing.assert_allclose(
        shipped["vectors"][::20], compute("minilm", shipped["texts"][::20].tolist()), atol=1e-5
    )


def test_a_prompt_too_long_for_the_encoder_is_reported(minilm):
    with pytest.raises(VocabularyError, match=r"'dark dark.*too long"):
        compute("minilm", ["dark " * 300])
