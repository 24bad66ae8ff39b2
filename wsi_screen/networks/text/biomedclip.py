"""BiomedCLIP's text tower, through open_clip. Its image tower is never built."""

import json

import numpy as np

from wsi_screen.errors import ModelError
from wsi_screen.networks.hub import HubFile

_REPO = "microsoft/BiomedCLIP-PubMedBERT_256-vit_base_patch16_224"
_REVISION = "9f341de24bfb00180f1b847274256e9b65a3a32e"
CONFIG = HubFile(_REPO, _REVISION, "open_clip_config.json")
TOKENIZER = HubFile(_REPO, _REVISION, "tokenizer.json")
WEIGHTS = HubFile(_REPO, _REVISION, "open_clip_pytorch_model.bin")
# Only the layer sizes come from this file, and loading the pinned weights checks them.
BERT_CONFIG = HubFile("microsoft/BiomedNLP-BiomedBERT-base-uncased-abstract", "main", "config.json")
FILES = (CONFIG, TOKENIZER, BERT_CONFIG, WEIGHTS)


class BiomedClip:
    def __init__(self) -> None:
        for file in FILES:
            file.fetch()
        import torch
        from open_clip.hf_model import HFTextEncoder
        from tokenizers import Tokenizer

        try:
            config = json.loads(CONFIG.path.read_text())["model_cfg"]
            self.max_tokens = int(config["text_cfg"]["context_length"])
            self._tokenizer = Tokenizer.from_file(str(TOKENIZER.path))
            self._tower = HFTextEncoder(
                str(BERT_CONFIG.path.parent),
                output_dim=config["embed_dim"],
                pooler_type=config["text_cfg"]["hf_pooler_type"],
                proj_type=config["text_cfg"]["hf_proj_type"],
                pretrained=False,
            ).eval()
            state = torch.load(WEIGHTS.path, map_location="cpu", weights_only=True)
            self._tower.load_state_dict({key: state[f"text.{key}"] for key in self._tower.state_dict()})
        except Exception as cause:
            if corrupt := [file.name for file in FILES if file.discard_if_corrupt()]:
                raise ModelError(
                    f"BiomedCLIP's {' and '.join(corrupt)} is corrupt, and has been removed from the cache. "
                    "Run `wsi-screen models pull cytospm` to download it again."
                ) from None
            raise ModelError(
                f"BiomedCLIP cannot be loaded ({type(cause).__name__}: {cause}). Free some memory."
            ) from None
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()

    def tokens(self, text: str) -> list[int]:
        from open_clip.tokenizer import get_clean_fn

        return self._tokenizer.encode(get_clean_fn("whitespace")(text)).ids

    def encode(self, ids: np.ndarray) -> np.ndarray:
        import torch

        with torch.inference_mode():
            return self._tower(torch.from_numpy(ids)).numpy()
