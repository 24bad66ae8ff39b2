import json

import httpx
import numpy as np
import pytest
import torch
from huggingface_hub.errors import GatedRepoError
from PIL import Image
from torchvision import transforms

from tests import encoders
from wsi_screen.errors import ModelError, UsageError
from wsi_screen.networks.encoders.inference import Inference, known_input
from wsi_screen.networks.encoders.loading import checked_source, load_encoder, name_of, resolve


def embedded(source, crops, **options):
    return np.concatenate(
        list(Inference(load_encoder(checked_source(source), **options), "cpu").batches(crops))
    )


def by_timm(name, picture):
    import timm

    model = timm.create_model(name, pretrained=True, num_classes=0).eval()
    return model(timm.data.create_transform(**timm.data.resolve_model_data_config(model))(picture)[None])


def by_transformers(name, picture):
    from transformers import AutoImageProcessor, AutoModel

    inputs = AutoImageProcessor.from_pretrained(name)(images=picture, return_tensors="pt")
    return AutoModel.from_pretrained(name)(**inputs).last_hidden_state[:, 0]


def by_open_clip(name, picture):
    import open_clip

    model, transform = open_clip.create_model_from_pretrained(name)
    return model.eval().encode_image(transform(picture)[None])


@pytest.mark.parametrize(
    ("save", "reference", "prefix", "margin"),
    [
        (encoders.timm_folder, by_timm, "local-dir:", 8),
        (encoders.transformers_folder, by_transformers, "", 0),
        (encoders.open_clip_folder, by_open_clip, "local-dir:", 0),
    ],
)
def test_a_folder_embeds_as_its_own_library_would(tmp_path, specimen, save, reference, prefix, margin):
    """The library's own pipeline gets the margin that its centre crop cuts off."""
    field = specimen[0][330:410, 560:640]
    expected = reference(f"{prefix}{save(tmp_path)}", Image.fromarray(field)).detach().numpy()
    values = embedded(tmp_path, field[None, margin : 80 - margin, margin : 80 - margin].copy())
    assert np.linalg.norm(values - expected) < 0.02 * np.linalg.norm(expected)


@pytest.mark.parametrize(
    ("source", "reference", "side", "margin"),
    [("timm:resnet18.a1_in1k", by_timm, 235, 6), ("hf:facebook/dinov2-small", by_transformers, 256, 16)],
)
def test_a_published_model_embeds_as_its_own_library_would(
    specimen, monkeypatch, source, reference, side, margin
):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    try:
        load_encoder(source)
    except ModelError as error:
        pytest.skip(str(error))
    field = specimen[0][300 : 300 + side, 560 : 560 + side]
    expected = reference(source.partition(":")[2], Image.fromarray(field)).detach().numpy()
    inner = field[None, margin : margin + 224, margin : margin + 224].copy()
    assert np.allclose(embedded(source, inner), expected, atol=2e-3)


def test_the_same_weights_have_one_hash_however_they_are_named(tmp_path):
    one, other = encoders.timm_folder(tmp_path / "a"), encoders.timm_folder(tmp_path / "b", seed=1)
    hashes = [Inference(load_encoder(checked_source(s)), "cpu").sha256() for s in (one, f"timm:{one}", other)]
    assert hashes[0] == hashes[1] != hashes[2]


@pytest.mark.parametrize(
    ("source", "resolved", "name"),
    [
        ("timm:resnet18.a1_in1k", ("timm", "resnet18.a1_in1k"), "resnet18.a1_in1k"),
        ("timm:hf-hub:MahmoodLab/UNI", ("timm", "hf-hub:MahmoodLab/UNI"), "UNI"),
        ("timm:paige-ai/Virchow", ("timm", "hf-hub:paige-ai/Virchow"), "Virchow"),
        ("open_clip:wisdomik/QuiltNet-B-32", ("open_clip", "hf-hub:wisdomik/QuiltNet-B-32"), "QuiltNet-B-32"),
        ("open_clip:ViT-B-32:openai", ("open_clip", "ViT-B-32:openai"), "ViT-B-32:openai"),
    ],
)
def test_what_a_name_means(source, resolved, name):
    assert (resolve(checked_source(source)), name_of(source)) == (resolved, name)


@pytest.mark.parametrize(
    ("source", "error", "cause"),
    [
        ("resnet18", UsageError, "timm:NAME"),
        (__file__, UsageError, "config.json"),
        ("timm:resnet19", ModelError, "Unknown model"),
        ("open_clip:ViT-B-32", ModelError, "needs a tag .*openai"),
        ("hf:nobody/nothing", ModelError, "not in Hugging Face's cache"),
    ],
)
def test_a_wrong_name_gets_its_remedy(source, error, cause):
    with pytest.raises(error, match=cause):
        load_encoder(checked_source(source))


@pytest.mark.parametrize("library", ["timm", "hf", "open_clip"])
def test_a_gated_model_says_how_to_get_access(monkeypatch, library):
    def refuse(*_, **__):
        raise GatedRepoError("403", response=httpx.Response(403, request=httpx.Request("GET", "mock:model")))

    monkeypatch.setattr("huggingface_hub.file_download._hf_hub_download_to_cache_dir", refuse)
    with pytest.raises(ModelError, match=r"it is gated\. Accept its terms .* lab/model\. .*hf auth login"):
        load_encoder(f"{library}:lab/model")


def test_a_repositorys_code_runs_only_when_asked(tmp_path, monkeypatch):
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", str(tmp_path / "modules"))
    folder = encoders.transformers_folder(tmp_path / "model")
    (folder / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()\n")
    config = json.loads((folder / "config.json").read_text())
    config |= {"model_type": "custom", "auto_map": {"AutoConfig": "custom.A", "AutoModel": "custom.B"}}
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(ModelError, match="add --trust-remote-code"):
        load_encoder(str(folder))
    assert not (tmp_path / "ran").exists()
    with pytest.raises(ModelError):  # it defines no model
        load_encoder(str(folder), trust_remote_code=True)
    assert (tmp_path / "ran").exists()


def test_weights_that_are_missing_are_never_left_random(tmp_path):
    (encoders.open_clip_folder(tmp_path / "clip") / "open_clip_model.safetensors").unlink()
    config = encoders.transformers_folder(tmp_path / "vit") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"num_hidden_layers": 2}))
    for folder, cause in (("clip", "pretrained weights"), ("vit", "checkpoint lacks")):
        with pytest.raises(ModelError, match=cause):
            load_encoder(str(tmp_path / folder))


def test_a_function_gets_the_size_and_colours_of_its_transform():
    def flat(pixels):
        return pixels.flatten(1)

    steps = [transforms.Resize(64), transforms.ToTensor(), transforms.Normalize([0.1, 0.2, 0.3], [0.5, 1, 2])]
    transform = transforms.Compose([*steps, lambda pixels: pixels.flip(0)])
    expected = torch.stack([transform(Image.fromarray(crop)) for crop in known_input()]).flatten(1)
    assert np.allclose(embedded(flat, known_input(), transform=transform), expected, atol=1e-4)
    with pytest.raises(ModelError, match="more than resize and normalise"):
        load_encoder(flat, transforms.Compose([transforms.ToTensor(), torch.sqrt]))
