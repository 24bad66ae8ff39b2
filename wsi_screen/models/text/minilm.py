"""all-MiniLM-L6-v2 in NumPy.

Importing torch and transformers takes several times longer than a whole requery, and the model is only six
plain BERT layers. A test holds this equal to transformers.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from wsi_screen.models.hub import HubFile

_REPO, _REVISION = "sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
TOKENIZER = HubFile(
    _REPO, _REVISION, "tokenizer.json", "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037"
)
WEIGHTS = HubFile(
    _REPO, _REVISION, "model.safetensors", "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db"
)
_LAYERS, _HEADS, _BATCH = 6, 12, 128


class MiniLm:
    max_tokens = 256

    def __init__(self) -> None:
        self._tokenizer = Tokenizer.from_file(str(TOKENIZER.fetch()))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._weights = load_file(WEIGHTS.fetch())

    def count_tokens(self, text: str) -> int:
        return len(self._tokenizer.encode(text).ids)

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        tokens = [self._tokenizer.encode(text).ids for text in texts]
        by_length = defaultdict(list)  # equal lengths need neither padding nor a mask
        for index, ids in enumerate(tokens):
            by_length[len(ids)].append(index)
        result = np.empty((len(texts), 384), np.float32)
        for indices in by_length.values():
            for start in range(0, len(indices), _BATCH):
                batch = indices[start : start + _BATCH]
                result[batch] = self._forward(np.array([tokens[index] for index in batch]))
        return result

    def _forward(self, ids: np.ndarray) -> np.ndarray:
        from scipy.special import ndtr

        count, length = ids.shape
        x = self._weights["embeddings.word_embeddings.weight"][ids]
        x += self._weights["embeddings.position_embeddings.weight"][:length]
        x += self._weights["embeddings.token_type_embeddings.weight"][0]
        x = self._norm(x.reshape(count * length, -1), "embeddings")
        for layer in (f"encoder.layer.{number}" for number in range(_LAYERS)):
            query, key, value = (
                self._dense(x, f"{layer}.attention.self.{part}")
                .reshape(count, length, _HEADS, -1)
                .swapaxes(1, 2)
                for part in ("query", "key", "value")
            )
            logits = query @ key.swapaxes(2, 3) / query.shape[3] ** 0.5
            attention = np.exp(logits - logits.max(axis=3, keepdims=True))
            mixed = (attention / attention.sum(axis=3, keepdims=True) @ value).swapaxes(1, 2).reshape(x.shape)
            x = self._norm(
                x + self._dense(mixed, f"{layer}.attention.output.dense"), f"{layer}.attention.output"
            )
            hidden = self._dense(x, f"{layer}.intermediate.dense")
            x = self._norm(x + self._dense(hidden * ndtr(hidden), f"{layer}.output.dense"), f"{layer}.output")
        return x.reshape(count, length, -1).mean(axis=1)

    def _dense(self, x: np.ndarray, name: str) -> np.ndarray:
        return x @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]

    def _norm(self, x: np.ndarray, block: str) -> np.ndarray:
        x = (x - x.mean(axis=1, keepdims=True)) / np.sqrt(x.var(axis=1, keepdims=True) + 1e-12)
        return x * self._weights[f"{block}.LayerNorm.weight"] + self._weights[f"{block}.LayerNorm.bias"]
