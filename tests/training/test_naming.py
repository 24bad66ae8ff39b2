import numpy as np
import pytest
import torch

from wsi_screen.networks.catalog import find_model
from wsi_screen.networks.lite.network import MATCHED_CHANNELS, SURVEY_CHANNELS, LiteNetwork
from wsi_screen.training.lite.naming import Proposed, fit_names


def test_names_are_learned_from_known_targets_only(monkeypatch):
    monkeypatch.setattr("wsi_screen.training.lite.naming._BATCH", 128)
    torch.manual_seed(0)
    kinds = torch.arange(300) % 3
    survey = torch.randn(3, SURVEY_CHANNELS)[kinds] + torch.randn(300, SURVEY_CHANNELS)
    targets = torch.eye(3)[kinds, :2]
    targets[:210, 1] = torch.nan  # taken for zeros, these would outvote the second class's cells
    network = LiteNetwork()
    vectors, bias = fit_names(network, [Proposed(survey[:270], targets[:270])], [[0, 1]])
    logits = network.named(survey[270:]).numpy() @ vectors.T + bias
    assert ((logits > 0) == np.eye(3, dtype=bool)[kinds[270:], :2]).all()


def test_only_a_trained_name_reads_the_named_part():
    head = find_model("lite").head
    embeddings = np.random.default_rng(0).normal(size=(2, 384)).astype(np.float32)
    trained, unseen = head.name_vectors(["lsil", "Hurthle cell"], embeddings)
    assert np.linalg.norm(trained[MATCHED_CHANNELS:]) == pytest.approx(1)
    assert np.linalg.norm(unseen[:MATCHED_CHANNELS]) == pytest.approx(1)
    assert not trained[:MATCHED_CHANNELS].any() and not unseen[MATCHED_CHANNELS:].any()
