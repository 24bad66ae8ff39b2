"""A laboratory's own case model, which `study` learns: attention pooling, then a linear classifier."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from wsi_screen.errors import UsageError
from wsi_screen.files import atomic

_KEY, _FORMAT = "wsi_screen_case_head", 1


def softmax(logits: np.ndarray, axis: int = -1) -> np.ndarray:
    shares = np.exp(logits - logits.max(axis=axis, keepdims=True))
    return shares / shares.sum(axis=axis, keepdims=True)


@dataclass(frozen=True)
class Inputs:
    """What is read of each row of a case: an embedding, and after it some columns."""

    table: str
    embedding: str | None
    """None is the model's own."""
    embedding_id: str
    columns: tuple[str, ...]
    model_sha256: str
    """Of the model that found the rows and gave their columns."""


@dataclass(frozen=True)
class Classifier:
    attention: np.ndarray
    """[poolings, channels]. Zeros give the plain mean of the rows."""
    centre: np.ndarray
    """[poolings, channels]: the pooled features of the average case."""
    weight: np.ndarray
    """[diagnoses, poolings, channels]"""
    bias: np.ndarray

    def logits(self, pooled: np.ndarray) -> np.ndarray:
        return np.einsum("...pc,dpc->...d", pooled - self.centre, self.weight) + self.bias

    def judge(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The probability of each diagnosis, and [rows, diagnoses]: what each row adds to its logit.

        Neither depends on the order of the rows, nor on which slide each came from.
        """
        added = np.zeros((len(features), len(self.bias)))
        for attention, centre, weight in zip(
            self.attention, self.centre, self.weight.swapaxes(0, 1), strict=True
        ):
            added += softmax((features @ attention).astype(float))[:, None] * (
                features @ weight.T - weight @ centre
            )
        return softmax(added.sum(axis=0) + self.bias), added


@dataclass(frozen=True)
class Familiarity:
    """Mahalanobis distance from the cases that were learned from, by probabilistic PCA of their mean rows."""

    mean: np.ndarray
    scale: np.ndarray
    axes: np.ndarray
    """[components, channels], each shortened by as much as the cases vary along it."""
    limit: np.ndarray

    def distance(self, means: np.ndarray) -> np.ndarray:
        offsets = (means - self.mean) / self.scale
        return np.sqrt(((offsets**2).sum(axis=-1) - ((offsets @ self.axes.T) ** 2).sum(axis=-1)).clip(0))


@dataclass(frozen=True)
class CaseHead:
    """It holds no name of a patient, case, slide or site."""

    name: str
    diagnoses: tuple[str, ...]
    inputs: Inputs
    classifier: Classifier
    familiarity: Familiarity
    domain: str | None
    auroc: float | None
    """On cases that were left out."""
    confounded: bool
    cautions: tuple[str, ...]
    """To be shown wherever it is used."""

    def save(self, path: Path) -> None:
        about = asdict(self)
        tensors = {
            f"{part}.{name}": np.array(values, np.float32, order="C")
            for part in ("classifier", "familiarity")
            for name, values in about.pop(part).items()
        }
        with atomic(path) as scratch:
            scratch.write_bytes(save(tensors, {_KEY: json.dumps({"format": _FORMAT} | about)}))

    @classmethod
    def load(cls, path: str | Path) -> "CaseHead":
        try:
            with safe_open(path, "numpy") as file:
                about, names = json.loads((file.metadata() or {})[_KEY]), file.keys()
                tensors = {name: file.get_tensor(name) for name in names}
            if about.pop("format") > _FORMAT:
                raise UsageError(f"{path}: a later wsi-screen wrote this head. Upgrade wsi-screen.")
            parts = {
                "classifier": _part(Classifier, tensors),
                "familiarity": _part(Familiarity, tensors),
                "inputs": Inputs(**_with_tuples(about["inputs"])),
            }
            head = cls(**_with_tuples(about) | parts)
            head._check()
        except OSError:
            raise UsageError(f"{path}: no such head can be read. Give a study's head.safetensors.") from None
        except (SafetensorError, KeyError, TypeError, ValueError):
            raise UsageError(
                f"{path}: not a case head, or a damaged one. `wsi-screen study` makes one."
            ) from None
        return head

    def _check(self) -> None:
        probabilities, _ = self.classifier.judge(self.familiarity.mean[None])
        margin = self.familiarity.limit - self.familiarity.distance(self.familiarity.mean)
        if len(probabilities) != len(self.diagnoses) or not np.isfinite([*probabilities, margin]).all():
            raise ValueError("its parts do not fit together")


def _part(kind: Any, tensors: Mapping[str, np.ndarray]) -> Any:
    return kind(*(tensors[f"{kind.__name__.lower()}.{field.name}"] for field in fields(kind)))


def _with_tuples(values: Mapping[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in values.items()}
