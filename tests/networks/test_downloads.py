import hashlib
import logging
import os
import socketserver
import threading

import numpy as np
import pytest

from wsi_screen.errors import ModelError
from wsi_screen.heads.head import Head
from wsi_screen.networks import cytospm
from wsi_screen.networks.catalog import find_model
from wsi_screen.networks.hub import HubFile
from wsi_screen.networks.text import biomedclip
from wsi_screen.networks.text.embedding import compute, embed, load_encoder
from wsi_screen.vocabulary.loading import bank


def test_only_its_name_downloads_cytospm_and_only_once(hub, caplog):
    assert find_model("auto").spec.name == "morph" and not hub.requests
    caplog.set_level(logging.INFO)
    assert find_model("cytospm").spec.name == "cytospm"
    assert find_model("auto").spec.name == "morph"
    assert "GPL-3.0" in caplog.messages[0] and "estimates" in caplog.messages[0]
    assert cytospm.CHECKPOINT.revision in hub.requests[0]
    hub.requests.clear()
    assert find_model("cytospm").spec.name == "cytospm"
    assert find_model("auto").spec.name == "morph"
    assert not hub.requests


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("refused", "403"),
        ("interrupted", "without sending complete"),
        ("corrupt", "SHA-256"),
        ("offline", "ConnectError"),
    ],
)
def test_a_failed_download_is_explained_and_leaves_nothing(hub, fault, cause, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: None)  # between retries
    hub.fault, hub.files[cytospm.CHECKPOINT.name] = fault, bytes(range(256)) * 100
    if fault == "offline":
        hub.shutdown()
        hub.server_close()
    with pytest.raises(ModelError, match=cause):
        find_model("cytospm")
    assert not [path for path in hub.cache.glob("hub/**/*") if path.is_file() and path.stat().st_size > 1000]


class Socks5(socketserver.StreamRequestHandler):
    """Accepts any client, and then answers its HTTP request as the stand-in does."""

    def handle(self):
        self.rfile.read(self.rfile.read(2)[1])  # the ways in which the client could log in
        self.wfile.write(b"\x05\x00")
        self.rfile.read(10)  # connect to an IPv4 address and port
        self.wfile.write(b"\x05\x00\x00\x01" + bytes(6))
        self.server.hub.finish_request(self.request, self.client_address)


def test_a_socks_proxy_is_used_and_an_unusable_one_is_explained(hub, monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    hub.shutdown()  # so that only the proxy can answer
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Socks5) as proxy:
        proxy.hub, port = hub, proxy.server_address[1]
        monkeypatch.setenv("ALL_PROXY", f"socks4://127.0.0.1:{port}")
        with pytest.raises(ModelError, match="proxy"):
            biomedclip.CONFIG.fetch()
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{port}")
        threading.Thread(target=proxy.serve_forever, args=(0.05,), daemon=True).start()
        assert biomedclip.CONFIG.fetch().read_bytes() == hub.files[biomedclip.CONFIG.name]
        proxy.shutdown()


def test_only_a_failed_checksum_condemns_a_file(hub):
    path = biomedclip.WEIGHTS.fetch()
    assert not biomedclip.WEIGHTS.discard_if_corrupt() and path.exists()
    path.write_bytes(b"not weights")
    with pytest.raises(ModelError, match="corrupt"):
        load_encoder("biomedclip")
    assert embed("biomedclip", ["cell"]).shape == (1, 512)


@pytest.mark.parametrize("is_sound", [True, False])
def test_offline_a_file_is_taken_from_hugging_faces_own_cache(hub, tmp_path, monkeypatch, is_sound):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    file = HubFile("some/model", "a" * 40, "weights.bin", hashlib.sha256(b"weights").hexdigest())
    (theirs := tmp_path / "theirs/models--some--model/snapshots" / file.revision / file.name).parent.mkdir(
        parents=True
    )
    theirs.write_bytes(b"weights" if is_sound else b"other")
    if is_sound:
        assert file.fetch().read_bytes() == b"weights"
    else:
        with pytest.raises(ModelError, match="HF_HUB_OFFLINE"):
            file.fetch()
    assert theirs.exists() and not hub.requests


def test_embeddings_are_cached_by_text_and_do_not_depend_on_their_batch(hub):
    first = embed("biomedclip", ["a cell", "a much longer text about a nucleus"])
    np.testing.assert_allclose(compute("biomedclip", ["a cell"])[0], first[0], atol=1e-5)
    load_encoder.cache_clear()
    biomedclip.WEIGHTS.path.unlink()
    hub.fault = "refused"
    np.testing.assert_array_equal(embed("biomedclip", ["a cell"])[0], first[0])
    with pytest.raises(ModelError, match="New text"):
        embed("biomedclip", ["another cell"])


def test_the_real_checkpoint_and_text_encoder(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    try:
        model = find_model("cytospm")
    except ModelError as error:
        pytest.skip(f"the real files cannot be had: {error}")
    assert Head.of(model).tensors["projection"].shape == (3, 512, 256)
    respiratory = bank("respiratory")
    [vector] = compute(
        "biomedclip", [respiratory.classes[respiratory.index_of("Neutrophil")].text_for("cytospm")]
    )
    np.testing.assert_allclose(vector[:4], [0.00453, -0.00533, -0.02416, 0.02824], atol=1e-4)
