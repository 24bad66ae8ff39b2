import numpy as np
import pytest
import torch

from tests.golden import golden, golden_state, tensor_rows
from wsi_screen.errors import ModelError
from wsi_screen.heads.spm import PromptBank, SpmSettings
from wsi_screen.networks.cytospm.checkpoint import head_tensors, load_published, published_name
from wsi_screen.training.evaluation.metrics import paper_detections

STRIDES = (8, 16, 32)


@pytest.fixture(scope="module")
def network(checkpoint):
    return load_published(checkpoint)


def logits_of(bank, embeddings, scales, biases):
    levels = zip(embeddings, scales, biases, strict=True)
    sums = [bank.match(bank.vectors @ v.reshape(512, -1)).total(bank.settings) * s + b for v, s, b in levels]
    return np.concatenate([np.asarray(level) for level in sums], axis=1).T


def test_golden_weights_are_rebuilt_exactly():
    sums = [tensor.double().sum().item() for tensor in golden_state().values()]
    np.testing.assert_allclose(sums, golden()["weight_sums"], atol=1e-6, rtol=0)


def test_golden_checkpoint_supplies_exactly_the_tensors_in_use(network):
    ours = {published_name(name) for name in network.state_dict() if "num_batches" not in name}
    assert ours == {row["name"] for row in tensor_rows() if row["used_in_inference"] == "yes"}
    assert len(ours) == 524


@torch.no_grad()
def test_golden_case_a_whole_network(network):
    g, pixels = golden(), torch.from_numpy(golden()["a_image"][None])
    backbone = network.backbone(pixels.permute(0, 3, 1, 2) / 255)
    embeddings = [level.embed(x) for level, x in zip(network.heads(), network.dense(pixels)[0], strict=True)]
    stages = {"backbone": backbone, "neck": network.neck(*backbone), "embed": embeddings}
    for stage, maps in stages.items():
        for stride, values in zip((4, *STRIDES)[-len(maps) :], maps, strict=True):
            np.testing.assert_allclose(values.flatten()[::53], g[f"a_{stage}_s{stride}"], atol=1e-4, rtol=0)
    np.testing.assert_allclose(network(pixels).box, g["a_boxes"], atol=2e-3, rtol=0)
    head, bank = head_tensors(network), PromptBank(g["a_names"], g["a_bank"], g["a_mask"], SpmSettings())
    logits = logits_of(bank, [v.numpy() for v in embeddings], head["scale"], head["bias"])
    np.testing.assert_allclose(logits, g["a_logits"], atol=1e-4, rtol=0)


def test_golden_case_a_post_processing():
    g = golden()
    found = paper_detections(g["a_boxes"], torch.from_numpy(g["a_logits"]).sigmoid().numpy(), (320, 256))
    np.testing.assert_array_equal(found.label, g["a_det_labels"])
    np.testing.assert_allclose(found.box, g["a_det_boxes"], atol=2e-3, rtol=0)
    np.testing.assert_allclose(found.score, g["a_det_scores"], atol=1e-4, rtol=0)


@pytest.mark.parametrize("array", [np.asarray, torch.from_numpy], ids=["scoring", "training"])
@pytest.mark.parametrize("setting", range(8))
def test_golden_case_b_stage_two(array, setting):
    g = golden()
    settings = SpmSettings(*g["b_settings"][setting].tolist())
    bank = PromptBank(array(g["b_names"]), array(g["b_bank"]), array(g["b_mask"]), settings)
    for image in range(2):
        embeddings = [array(g[f"b_embed_s{stride}"][image].astype(np.float32)) for stride in STRIDES]
        logits = logits_of(bank, embeddings, np.exp(g["b_logit_scale"]).tolist(), g["b_bias"].tolist())
        np.testing.assert_allclose(logits, g["b_logits"][setting, image], atol=1e-4, rtol=0)


def test_a_bare_state_with_a_module_prefix_loads_and_extras_are_reported(tmp_path, network, caplog):
    torch.save(
        {f"module.{k}": v for k, v in golden_state().items()} | {"ema.x": torch.ones(1)}, tmp_path / "m.pth"
    )
    loaded = load_published(tmp_path / "m.pth").state_dict()
    assert all(torch.equal(loaded[name], value) for name, value in network.state_dict().items())
    assert "1 tensor(s) not in use, such as ema.x" in caplog.text


@pytest.mark.parametrize(("value", "cause"), [(None, "is missing"), (torch.ones(2), "is not of shape")])
def test_a_missing_or_misshapen_tensor_is_refused(tmp_path, value, cause):
    name = tensor_rows()[0]["name"]
    torch.save({} if value is None else {name: value}, tmp_path / "m.pth")
    with pytest.raises(ModelError, match=f"{name} {cause}"):
        load_published(tmp_path / "m.pth")


def test_a_checkpoint_never_runs_code(tmp_path):
    class MakesAFile:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    torch.save({"state_dict": MakesAFile()}, tmp_path / "m.pth")
    with pytest.raises(ModelError, match="not a plain checkpoint"):
        load_published(tmp_path / "m.pth")
    assert not (tmp_path / "ran").exists()
