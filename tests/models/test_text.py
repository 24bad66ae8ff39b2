import numpy as np
import pytest
import torch

from wsi_screen.errors import VocabularyError
from wsi_screen.models.text import minilm as files
from wsi_screen.models.text.embedding import compute, shipped_path
from wsi_screen.training.shipped_text import built_in_texts


def test_our_minilm_equals_transformers(minilm):
    from safetensors.torch import load_file
    from tokenizers import Tokenizer
    from transformers import BertConfig, BertModel

    sizes = {"hidden_size": 384, "num_hidden_layers": 6, "num_attention_heads": 12, "intermediate_size": 1536}
    reference = BertModel(BertConfig(**sizes)).eval()
    assert not reference.load_state_dict(load_file(files.WEIGHTS.path), strict=False).missing_keys
    texts = ["high N:C ratio", "cell", "große Zelle mit dunklem Kern, 核", "low N:C ratio"]
    encodings = Tokenizer.from_file(str(files.TOKENIZER.path)).encode_batch(texts)
    ids, mask = (torch.tensor([getattr(e, key) for e in encodings]) for key in ("ids", "attention_mask"))
    with torch.no_grad():
        sums = (reference(ids, mask).last_hidden_state * mask[..., None]).sum(dim=1)
    np.testing.assert_allclose(compute("minilm", texts), torch.nn.functional.normalize(sums), atol=1e-5)


def test_every_built_in_text_ships():
    assert np.load(shipped_path("minilm"))["texts"].tolist() == built_in_texts()


def test_shipped_embeddings_are_the_encoders(minilm):
    shipped = np.load(shipped_path("minilm"))
    np.testing.assert_allclose(
        shipped["vectors"][::20], compute("minilm", shipped["texts"][::20].tolist()), atol=1e-5
    )


def test_a_prompt_too_long_for_the_encoder_is_reported(minilm):
    with pytest.raises(VocabularyError, match=r"'dark dark.*too long"):
        compute("minilm", ["dark " * 300])
