"""From the encoder's logits and the size of the nucleus to a cell's atypia and its chance of each class."""

from dataclasses import dataclass

import numpy as np

from wsi_screen.heads.matcher import sigmoid

LOGIT_SCALE = 2.0
"""Class logits are stored divided by this, which gives them about the spread of the concepts."""
_USUAL_NUCLEUS_UM2 = 60
_MOST_TRUSTED_LOGIT = 1.0
_SIZE_WEIGHT = 2.0
_COMPANY_WEIGHT = 4.0
_COMPANY_UM = (5, 25)
"""Any nearer, and it is the same nucleus found twice."""
_EPITHELIAL_NUCLEUS_UM2 = 30


@dataclass(frozen=True)
class Judge:
    is_abnormal: np.ndarray
    """For each of the encoder's classes."""
    bias: float

    def atypia(
        self,
        logits: np.ndarray,
        nucleus_um2: np.ndarray,
        centres_um: np.ndarray,
        trust: np.ndarray | float = 1,
    ) -> np.ndarray:
        """The encoder says whether a cell is suspect, and the size of its nucleus says how much.

        In another laboratory the encoder is as sure of a small glandular cell as of a carcinoma, so its
        certainty is capped. No stain changes the size of a nucleus. The size counts only as far as there is
        `trust` in its outline, which in a dark clump may take in several nuclei.
        """
        abnormal, normal = (np.logaddexp.reduce(logits[:, side], axis=1) for side in self._sides)
        suspicion = abnormal - normal + self.bias
        suspicion += _COMPANY_WEIGHT * _company(sigmoid(suspicion), nucleus_um2, centres_um)
        enlargement = trust * np.log(nucleus_um2 / _USUAL_NUCLEUS_UM2).clip(0)
        capped = -np.logaddexp(-suspicion, -_MOST_TRUSTED_LOGIT)
        return sigmoid(capped + _SIZE_WEIGHT * enlargement * sigmoid(suspicion))

    def chances(self, logits: np.ndarray, atypia: np.ndarray) -> np.ndarray:
        """[cells, classes]. The normal classes share what the cell's atypia leaves.

        The likeliest abnormal class gets all of the atypia, so that doubt about the grade hides no cell.
        """
        chances, (abnormal, normal) = np.empty_like(logits), (logits[:, side] for side in self._sides)
        chances[:, self.is_abnormal] = atypia[:, None] * np.exp(
            abnormal - abnormal.max(axis=1, keepdims=True)
        )
        shares = np.exp(normal - np.logaddexp.reduce(normal, axis=1, keepdims=True))
        chances[:, ~self.is_abnormal] = (1 - atypia[:, None]) * shares
        return chances

    @property
    def _sides(self) -> tuple[np.ndarray, np.ndarray]:
        return self.is_abnormal, ~self.is_abnormal


def _company(chance: np.ndarray, nucleus_um2: np.ndarray, centres_um: np.ndarray) -> np.ndarray:
    """How suspect a cell's neighbours of like size are, since a lesion's cells come in groups. 0 if alone."""
    from scipy.spatial import KDTree

    pairs = KDTree(centres_um).query_pairs(_COMPANY_UM[1], output_type="ndarray")
    own, other = np.concatenate([pairs, pairs[:, ::-1]]).T
    is_alike = np.abs(np.log2(nucleus_um2[own] / nucleus_um2[other])) < 1
    is_apart = np.linalg.norm(centres_um[own] - centres_um[other], axis=1) > _COMPANY_UM[0]
    counts = is_alike & is_apart & (nucleus_um2[other] > _EPITHELIAL_NUCLEUS_UM2)
    return np.bincount(own, chance[other] * counts, len(chance)) / (np.bincount(own, counts, len(chance)) + 1)


def logit(chances: np.ndarray) -> np.ndarray:
    chances = chances.clip(1e-5, 1 - 1e-5)
    return np.log(chances / (1 - chances))


def presence(objectness: np.ndarray) -> np.ndarray:
    """The detector is less sure of cells from other laboratories, and its doubt must not hide them."""
    return 1 - (1 - objectness) ** 2
