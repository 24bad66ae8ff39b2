"""The text tower of the open_clip model that made an embedding."""

import json

import numpy as np

from wsi_screen.errors import ModelError
from wsi_screen.networks.encoders.loading import explained, resolve

PREFIX = "clip:"


def text_encoder_name(weights_sha256: str, source: str) -> str:
    """With the hash in it, a name stands for one set of weights for good, as the cache of texts requires."""
    return f"{PREFIX}{weights_sha256}:{source}"


class ClipText:
    def __init__(self, name: str) -> None:
        import open_clip

        from wsi_screen.networks.encoders.encoder import sha256_of_weights
        from wsi_screen.networks.encoders.libraries import open_clip_architecture, open_clip_model

        sha256, _, source = name.removeprefix(PREFIX).partition(":")
        with explained(source):
            architecture = open_clip_architecture(model_name := resolve(source)[1])
            if "trust_remote_code" in json.dumps(open_clip.get_model_config(architecture)):
                raise ModelError("its tokenizer would run Python code from its repository")
            self._model, _ = open_clip_model(model_name)
            self._tokenizer = open_clip.get_tokenizer(architecture)
        if sha256_of_weights(self._model.state_dict()) != sha256:
            raise ModelError(
                f"{source} no longer has the weights that made this embedding. Put them back, or run "
                "`wsi-screen embed --overwrite`."
            )
        self.max_tokens = len(self._ids(""))

    def tokens(self, text: str) -> list[int]:
        """One too many for a text that the tokenizer would silently cut short."""
        ids = self._ids(text)
        return ids + [0] * (ids == self._ids(f"{text} more"))

    def encode(self, ids: np.ndarray) -> np.ndarray:
        import torch

        with torch.inference_mode():
            return self._model.encode_text(torch.from_numpy(ids)).numpy()

    def _ids(self, text: str) -> list[int]:
        return self._tokenizer([text])[0].tolist()
