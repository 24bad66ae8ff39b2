"""A morph folder of format 1, with tiny tensors in place of its networks."""

import json

import numpy as np
import pytest
from safetensors.numpy import save_file

from tests.support import DATA
from wsi_screen.heads.head import Head
from wsi_screen.networks.catalog import find_model
from wsi_screen.store.reading import Store


@pytest.mark.parametrize(("is_fine_tuned", "channels"), [(False, 256), (True, 384)])
def test_the_encoders_last_layer_becomes_the_heads(tmp_path, is_fine_tuned, channels):
    rng, store = np.random.default_rng(0), Store(DATA / "morph-v2/synthetic/features.zarr")
    weight, bias, embedding = rng.normal(size=(20, 192)), rng.normal(size=20), rng.normal(size=channels)
    tensors = {f"head.{name}": values for name, values in store.head_tensors().items()}
    tensors |= {
        "encoder.head.3.weight": weight,
        "encoder.head.3.bias": bias,
        "outliner.clear.bias": np.ones(1),
    }
    tensors |= {"look.projection": np.ones((1536, 64)), "look.ranges": np.ones((64, 3))}
    save_file(
        tensors | ({"head.name_bias": np.ones(30)} if is_fine_tuned else {}), tmp_path / "weights.safetensors"
    )
    (tmp_path / "model.json").write_text(json.dumps(store.provenance.model["spec"]))

    head = Head.of(model := find_model(tmp_path))
    logits = [
        head.tensors[f"{k}_weight"] @ embedding + head.tensors[f"{k}_bias"] for k in ("class", "attribute")
    ]
    np.testing.assert_allclose(np.concatenate(logits), weight @ embedding[:192] + bias, atol=1e-4)
    assert [len(part) for part in logits] == [len(head.spec.options[k]) for k in ("classes", "attributes")]
    assert (head.spec.format, head.spec.embedding_channels) == (2, channels) and model.tensors("segmenter.")
    assert head.sha256 != model.sha256, "lessons on the former embedding name the file's hash"
