"""The group head: a group's class and score, from its members' scores and its own measurements."""

import numpy as np

from wsi_screen.geometry.groups import NO_GROUP, pooled
from wsi_screen.heads.matcher import sigmoid
from wsi_screen.store.table import Table

_ARCHITECTURE_WEIGHT = 0.3
_DARK_DENSITY, _DENSITY_SOFTNESS = 0.5, 0.04
_PACKED_CROWDING, _CROWDING_SOFTNESS = 0.33, 0.03
_SMALLEST_CROWD_UM2 = 600


def class_fit(scores: np.ndarray, group: np.ndarray, architecture: np.ndarray) -> np.ndarray:
    """[groups, classes]: the cubic mean of the members' scores, moved by the words on `architecture`.

    The mean leans to the best members, since many nuclei in a crowd are too hidden to look like anything.
    """
    mean = np.cbrt(pooled(np.square(scores) * scores, group, len(architecture)))
    return np.asarray(mean + _ARCHITECTURE_WEIGHT * architecture * mean * (1 - mean), np.float32)


def shared_evidence(evidence: np.ndarray, group: np.ndarray, count: int) -> np.ndarray:
    """For a group of n nuclei, the evidence that √n of them reach. One odd nucleus flags no group."""
    rows = np.flatnonzero(group != NO_GROUP)
    # One sort orders both, since evidence lies between 0 and 1 and doubles have room for it beside the group.
    keys = np.sort(2.0 * group[rows] + 1 - np.nan_to_num(evidence[rows]))
    ordered = np.append(1 - keys % 2, 0)
    sizes = np.bincount(group[rows], minlength=count)
    ranks = np.ceil(np.sqrt(sizes)).clip(2).astype(int)
    return np.asarray(ordered[np.where(sizes >= ranks, sizes.cumsum() - sizes + ranks - 1, -1)], np.float32)


def dark_and_crowded(groups: Table) -> np.ndarray:
    """From 0 to 1: a hyperchromatic crowded group, which a person must read whatever its nuclei seem."""
    dark = sigmoid((groups["density"] - _DARK_DENSITY) / _DENSITY_SOFTNESS)
    packed = sigmoid((groups["crowding"] - _PACKED_CROWDING) / _CROWDING_SOFTNESS)
    is_large = groups["area_um2"] >= _SMALLEST_CROWD_UM2
    return np.asarray(np.nan_to_num(dark * np.fmax(packed, groups["sheet"]) * is_large), np.float32)
