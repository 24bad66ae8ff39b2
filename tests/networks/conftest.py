import hashlib
import io
import json
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import torch
from huggingface_hub import close_session

from tests.golden import golden_state
from wsi_screen.extract import plan
from wsi_screen.networks import cytospm
from wsi_screen.networks.text import biomedclip
from wsi_screen.networks.text.embedding import load_encoder
from wsi_screen.paths import cache_folder


@pytest.fixture(scope="session")
def checkpoint(tmp_path_factory):
    path = tmp_path_factory.mktemp("golden") / "cytospm_convnext_t.pth"
    torch.save({"state_dict": golden_state()}, path)
    return path


@pytest.fixture(scope="session")
def hub_files(checkpoint, tmp_path_factory):
    """The golden checkpoint, and a tiny text tower laid out like BiomedCLIP's."""
    from open_clip.hf_model import HFTextEncoder
    from tokenizers import BertWordPieceTokenizer
    from transformers import BertConfig

    folder = tmp_path_factory.mktemp("bert")
    letters = "abcdefghijklmnopqrstuvwxyz"
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *letters, *(f"##{letter}" for letter in letters)]
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    BertConfig(vocab_size=len(words), initializer_range=1.0, **sizes).save_pretrained(folder)
    torch.manual_seed(0)
    pooler = "cls_last_hidden_state_pooler"
    tower = HFTextEncoder(str(folder), output_dim=512, pooler_type=pooler, proj_type="mlp", pretrained=False)
    state = {f"text.{key}": value for key, value in tower.state_dict().items()}
    extras = {"logit_scale": torch.ones(()), "text.transformer.embeddings.position_ids": torch.arange(512)}
    torch.save(state | extras, weights := io.BytesIO())
    text_config = {"hf_proj_type": "mlp", "hf_pooler_type": pooler, "context_length": 256}
    return {
        cytospm.CHECKPOINT.name: checkpoint.read_bytes(),
        biomedclip.CONFIG.name: json.dumps(
            {"model_cfg": {"embed_dim": 512, "text_cfg": text_config}}
        ).encode(),
        biomedclip.BERT_CONFIG.name: (folder / "config.json").read_bytes(),
        biomedclip.TOKENIZER.name: BertWordPieceTokenizer({w: i for i, w in enumerate(words)})
        .to_str()
        .encode(),
        biomedclip.WEIGHTS.name: weights.getvalue(),
    }


class StandIn(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append(self.path)
        body = self.server.files[self.path.rpartition("/")[2]]
        self.send_response(403 if self.server.fault == "refused" else 200)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("X-Repo-Commit", "0" * 40)
        self.end_headers()
        return body

    def do_GET(self):
        body, fault = self.do_HEAD(), self.server.fault
        self.wfile.write(body[: len(body) // 2] if fault == "interrupted" else body[::-1] if fault else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(hub_files, tmp_path, monkeypatch):
    """A stand-in for Hugging Face on loopback, and an empty cache."""
    compiled = cache_folder() / "compiled"
    server = ThreadingHTTPServer(("127.0.0.1", 0), StandIn)
    server.files, server.requests, server.fault, server.cache = dict(hub_files), [], None, tmp_path / "cache"
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    digest = hashlib.sha256(hub_files[cytospm.CHECKPOINT.name]).hexdigest()
    monkeypatch.setattr(cytospm, "CHECKPOINT", replace(cytospm.CHECKPOINT, sha256=digest))
    url = f"http://127.0.0.1:{server.server_port}/{{repo_id}}/resolve/{{revision}}/{{filename}}"
    monkeypatch.setattr("huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", url)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "theirs"))
    monkeypatch.setenv("WSI_SCREEN_CACHE", str(server.cache))
    server.cache.mkdir()
    compiled.mkdir(parents=True, exist_ok=True)
    (server.cache / "compiled").symlink_to(compiled)  # which takes long to fill
    load_encoder.cache_clear()
    plan._model.cache_clear()  # it would point into an earlier test's cache
    close_session()
    yield server
    close_session()  # it keeps the proxy settings that it started with
    server.shutdown()
    server.server_close()
    load_encoder.cache_clear()
