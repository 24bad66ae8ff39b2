"""From the encoder's logits and the size of the nucleus to a cell's atypia and its class probabilities."""

from dataclasses import dataclass

import numpy as np

from wsi_screen.geometry.neighbours import pairs_within

LOGIT_SCALE = 2.0
"""Class logits are divided by this, which gives them about the spread of the concepts."""
_USUAL_NUCLEUS_UM2 = 60
_MOST_TRUSTED_LOGIT = 1.0
_SIZE_WEIGHT, _LOW_GRADE_WEIGHT = 2.0, 6.0
_NEIGHBOUR_WEIGHT = 4.0
_NEIGHBOUR_UM = (5, 25)
"""Any nearer, and it is the same nucleus found twice."""
_EPITHELIAL_NUCLEUS_UM2 = 30


@dataclass(frozen=True)
class AtypiaHead:
    is_abnormal: np.ndarray
    """For each of the encoder's classes."""
    bias: float
    is_low_grade: np.ndarray | bool = False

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
        `trust` in its outline, which in a dark clump may take in several nuclei. A low-grade lesion has an
        enlarged nucleus by definition, whereas a high-grade one may have a small one.
        """
        size = trust * np.log(nucleus_um2 / _USUAL_NUCLEUS_UM2)
        logit = self.log_odds(logits + _LOW_GRADE_WEIGHT * size.clip(max=0)[:, None] * self.is_low_grade)
        logit += _NEIGHBOUR_WEIGHT * _neighbour_term(sigmoid(logit), nucleus_um2, centres_um)
        capped = -np.logaddexp(-logit, -_MOST_TRUSTED_LOGIT)
        return sigmoid(capped + _SIZE_WEIGHT * size.clip(0) * sigmoid(logit))

    def log_odds(self, logits: np.ndarray) -> np.ndarray:
        """Of being abnormal, by the encoder alone."""
        abnormal, normal = (_log_sum_exp(logits[:, side]) for side in self._sides)
        return abnormal - normal + self.bias

    def probabilities(self, logits: np.ndarray, atypia: np.ndarray) -> np.ndarray:
        """[cells, classes]. The normal classes share what the cell's atypia leaves.

        The likeliest abnormal class gets all of the atypia, so that doubt about the grade hides no cell.
        """
        probabilities, (abnormal, normal) = np.empty_like(logits), (logits[:, side] for side in self._sides)
        probabilities[:, self.is_abnormal] = atypia[:, None] * np.exp(
            abnormal - abnormal.max(axis=1, keepdims=True)
        )
        shares = np.exp(normal - _log_sum_exp(normal)[:, None])
        probabilities[:, ~self.is_abnormal] = (1 - atypia[:, None]) * shares
        return probabilities

    @property
    def _sides(self) -> tuple[np.ndarray, np.ndarray]:
        return self.is_abnormal, ~self.is_abnormal


def _neighbour_term(suspect: np.ndarray, nucleus_um2: np.ndarray, centres_um: np.ndarray) -> np.ndarray:
    """How suspect a cell's neighbours of like size are, since a lesion's cells come in groups. 0 if alone."""
    total, count = np.zeros(len(suspect), np.float32), np.ones(len(suspect), np.float32)
    rows = np.flatnonzero(nucleus_um2 > _EPITHELIAL_NUCLEUS_UM2 / 2)  # the rest are like none that count
    for first, second, distance_um in pairs_within(centres_um[rows], _NEIGHBOUR_UM[1]):
        pairs = rows[np.stack([first, second])[:, distance_um > _NEIGHBOUR_UM[0]]]
        cell, other = np.hstack([pairs, pairs[::-1]])
        area, theirs = nucleus_um2[cell], nucleus_um2[other]
        counts = (theirs > _EPITHELIAL_NUCLEUS_UM2) & (theirs < 2 * area) & (area < 2 * theirs)
        np.add.at(total, cell[counts], suspect[other[counts]].astype(np.float32))
        np.add.at(count, cell[counts], np.float32(1))
    return total / count


def _log_sum_exp(logits: np.ndarray) -> np.ndarray:
    top = logits.max(axis=1)
    return top + np.log(np.exp(logits - top[:, None]).sum(axis=1))


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-logits.clip(-60, 60)))


def logit(probabilities: np.ndarray) -> np.ndarray:
    probabilities = probabilities.clip(1e-5, 1 - 1e-5)
    return np.log(probabilities / (1 - probabilities))
