"""A model on disk: a folder with `model.json` and `weights.safetensors`, or the published checkpoint."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from wsi_screen.errors import ModelError
from wsi_screen.files import atomic, read_text, sha256_of, write_text
from wsi_screen.networks import migrate
from wsi_screen.networks.spec import MODEL_FORMAT, ModelSpec
from wsi_screen.store.layout import digest

SPEC_FILE, WEIGHTS_FILE = "model.json", "weights.safetensors"


@dataclass(frozen=True)
class Model:
    spec: ModelSpec
    weights: Path

    @classmethod
    def from_folder(cls, folder: Path) -> "Model":
        if not (folder / WEIGHTS_FILE).is_file():
            raise ModelError(f"{folder}: it holds no {WEIGHTS_FILE}. Give a folder that `train` finished.")
        model = cls(read_spec(folder), folder / WEIGHTS_FILE)
        if model.spec.architecture == "morph" and model.spec.format == 1:
            if "class_weight" not in (head := model.tensors("head.")):
                raise model._mismatch()
            return cls(migrate.upgraded_spec(model.spec, head), model.weights)
        return model

    @cached_property
    def sha256(self) -> str:
        return sha256_of(self.weights)

    @cached_property
    def identity(self) -> str:
        """Of the weights and the settings together."""
        return digest([self.sha256, self.spec.to_json()])

    @cached_property
    def embedding_id(self) -> str:
        """Of the weights that shape the embedding. Only morph's are ever kept under other heads."""
        if self.spec.architecture != "morph":
            return self.sha256
        return tensors_digest({k: v for k, v in self.tensors("").items() if not k.startswith("head.")})

    def load_into(self, network: Any, prefix: str = "network.") -> Any:
        import torch

        try:
            network.load_state_dict({k: torch.from_numpy(v) for k, v in self.tensors(prefix).items()})
        except RuntimeError:
            raise self._mismatch() from None
        return network.eval()

    def tensors(self, prefix: str) -> dict[str, np.ndarray]:
        try:
            with safe_open(self.weights, "numpy") as file:
                names = file.keys()
                is_old = migrate.MARK in names
                found = {name: file.get_tensor(name) for name in names if is_old or name.startswith(prefix)}
        except (SafetensorError, OSError) as cause:
            raise ModelError(f"{self.weights}: the file is damaged ({cause}). Copy it again.") from None
        found = migrate.upgraded_tensors(found) if is_old else found
        return {
            k.removeprefix(prefix): v.astype(np.float32) for k, v in found.items() if k.startswith(prefix)
        }

    def _mismatch(self) -> ModelError:
        return ModelError(
            f"{self.weights}: these are not the weights of a {self.spec.architecture} network. Keep a "
            f"model's {SPEC_FILE} and weights together."
        )


def tensors_digest(tensors: Mapping[str, np.ndarray]) -> str:
    return digest({name: hashlib.sha256(values.tobytes()).hexdigest() for name, values in tensors.items()})


def read_spec(folder: Path) -> ModelSpec:
    path = folder / SPEC_FILE
    try:
        values = json.loads(read_text(path, max_mb=8, error=ModelError))
        if values["format"] > MODEL_FORMAT:
            raise ModelError(f"{path}: this model was written by a newer wsi-screen. Upgrade to use it.")
        return ModelSpec.from_json(values)
    except (ValueError, KeyError, TypeError) as cause:
        raise ModelError(f"{path}: not a model's settings ({cause!r}). Restore the file.") from None


def save_model(
    folder: Path,
    spec: ModelSpec,
    network: Mapping[str, np.ndarray],
    head: Mapping[str, np.ndarray],
    others: Mapping[str, np.ndarray] | None = None,
) -> Model:
    """`others` are saved under their own names."""
    tensors = {f"network.{k}": v for k, v in network.items()} | {f"head.{k}": v for k, v in head.items()}
    tensors |= others or {}
    with atomic(folder / WEIGHTS_FILE) as scratch:
        scratch.write_bytes(save({name: np.array(value, order="C") for name, value in tensors.items()}))
    write_text(folder / SPEC_FILE, json.dumps(spec.to_json(), indent=2, ensure_ascii=False) + "\n")
    return Model.from_folder(folder)
