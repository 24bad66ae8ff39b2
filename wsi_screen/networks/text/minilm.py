"""all-MiniLM-L6-v2 through OpenVINO, since importing torch takes longer than a whole requery."""

import numpy as np
from tokenizers import Tokenizer

from wsi_screen.networks.hub import HubFile
from wsi_screen.networks.runtime.cpu import cpu_runtime

TOKENIZER = HubFile(
    "sentence-transformers/all-MiniLM-L6-v2",
    "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "tokenizer.json",
    "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037",
)
WEIGHTS = HubFile(
    "Xenova/all-MiniLM-L6-v2",  # the same weights, as ONNX
    "751bff37182d3f1213fa05d7196b954e230abad9",
    "onnx/model.onnx",
    "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e",
)


class MiniLm:
    max_tokens = 256

    def __init__(self) -> None:
        self._tokenizer = Tokenizer.from_file(str(TOKENIZER.fetch()))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._network = cpu_runtime().compile_model(WEIGHTS.fetch(), "CPU")

    def tokens(self, text: str) -> list[int]:
        return self._tokenizer.encode(text).ids

    def encode(self, ids: np.ndarray) -> np.ndarray:
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return self._network.create_infer_request().infer(inputs)[0].mean(axis=1)
