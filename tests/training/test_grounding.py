from types import SimpleNamespace

import numpy as np
import torch

from wsi_screen.heads.head import adapt
from wsi_screen.heads.spm import SpmSettings
from wsi_screen.networks.lite.network import DESCRIPTION_CHANNELS, LiteNetwork
from wsi_screen.networks.text.embedding import embed
from wsi_screen.training.lite import phrases
from wsi_screen.training.lite.cells import columns, new_cells
from wsi_screen.training.lite.grounding import Sample, fit_words
from wsi_screen.training.lite.language import Language
from wsi_screen.vocabulary.loading import bank


def test_a_phrase_and_its_opposite_come_to_follow_their_measurement(minilm, monkeypatch):
    monkeypatch.setattr(phrases, "_COMPOUNDS", 10)
    torch.manual_seed(0)
    rng, count = np.random.default_rng(0), 5000
    sizes = rng.uniform(5, 13, count + 200).astype(np.float32)
    descriptions = torch.randn(len(sizes), DESCRIPTION_CHANNELS)
    descriptions[:, :100] += torch.from_numpy(sizes[:, None] - 9)
    cells = new_cells(np.zeros((count, 2)), 10.0, 1.0)
    cells["traits"][:, columns("nucleus_um")] = sizes[:count, None]
    corpus = SimpleNamespace(labels=[0], beliefs=np.full((1, 1), np.nan))
    network, language = (
        LiteNetwork().eval(),
        Language(bank("cervical").classes, corpus, "minilm", SpmSettings()),
    )

    fit_words(network, language, Sample(descriptions[:count], cells, np.zeros(count, int)), rng)

    matched = network.matched(network.standardise(descriptions[count:])).detach().numpy()
    large, small = (
        adapt(embed("minilm", ["enlarged nucleus", "small nucleus"]), language.tensors()) @ matched.T
    )
    assert np.corrcoef(large, sizes[count:])[0, 1] > 0.8
    assert np.corrcoef(small, sizes[count:])[0, 1] < -0.8
