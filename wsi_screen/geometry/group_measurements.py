"""What is measured of a group. Each measurement is declared once, with its unit, label and function."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

_FEWEST_FOR_A_PATTERN = 5
_FEWEST_FOR_A_SPREAD = 3
_USUAL_NUCLEUS_UM2 = 45
"""Stands in for a nucleus whose outline a crowd hides."""


@dataclass(frozen=True)
class Observed:
    """Groups, and the nuclei that belong to them."""

    shapes_um: np.ndarray
    """A polygon for each group."""
    density: np.ndarray
    group: np.ndarray
    """For each nucleus, its row in `shapes_um`."""
    centres_um: np.ndarray
    nucleus_um2: np.ndarray
    """NaN where it could not be outlined."""

    @cached_property
    def nuclei(self) -> np.ndarray:
        return np.bincount(self.group, minlength=len(self.shapes_um)).astype(np.int32)

    @cached_property
    def area_um2(self) -> np.ndarray:
        import shapely

        return np.asarray(shapely.area(self.shapes_um))

    def mean(self, values: np.ndarray, fewest: int = 1) -> np.ndarray:
        """Over the nuclei that have a value. NaN where a group has too few."""
        known, count = np.isfinite(values), len(self.shapes_um)
        sizes = np.bincount(self.group[known], minlength=count)
        sums = np.bincount(self.group[known], values[known], count)
        return np.where(sizes >= fewest, sums / sizes.clip(1), np.nan)

    def variation(self, values: np.ndarray, fewest: int) -> np.ndarray:
        """The coefficient of variation."""
        mean = self.mean(values, fewest)
        return np.sqrt(self.mean((values - mean[self.group]) ** 2)) / mean.clip(1e-6)

    def quantile(self, values: np.ndarray, share: float) -> np.ndarray:
        known = np.isfinite(values)
        ordered = np.append(values[known][np.lexsort((values[known], self.group[known]))], np.nan)
        sizes = np.bincount(self.group[known], minlength=len(self.shapes_um))
        place = np.where(sizes > 0, sizes.cumsum() - sizes + share * (sizes - 1), -1)
        return np.asarray(ordered[np.floor(place).astype(int)] + ordered[np.ceil(place).astype(int)]) / 2


@dataclass(frozen=True)
class Measurement:
    name: str
    unit: str
    label: str
    function: Callable[[Observed], np.ndarray]


def _crowding(groups: Observed) -> np.ndarray:
    """The nuclei's area over the group's. Overlapping nuclei count twice, so it can pass 1."""
    usual = groups.mean(np.nan_to_num(groups.nucleus_um2, nan=_USUAL_NUCLEUS_UM2))
    return np.asarray(groups.nuclei * usual / groups.area_um2)


def _spacing_regularity(groups: Observed) -> np.ndarray:
    """1 less the variation of the distances from each nucleus to its two nearest neighbours."""
    from scipy.spatial import KDTree

    apart = np.column_stack([groups.centres_um, groups.group * 1e6])  # so that no other group is near
    distances = KDTree(apart).query(apart, [2, 3])[0]
    mean = groups.mean(distances.mean(axis=1), _FEWEST_FOR_A_PATTERN)
    squares = groups.mean(((distances - mean[groups.group, None]) ** 2).mean(axis=1))
    return np.asarray(1 - np.sqrt(squares) / mean.clip(1e-6)).clip(0)


def _lumen(groups: Observed) -> np.ndarray:
    """How far the innermost nucleus is from their middle, over how far they are on average."""
    middle = np.column_stack([groups.mean(axis) for axis in groups.centres_um.T])
    distances = np.hypot(*(groups.centres_um - middle[groups.group]).T)
    return np.asarray(
        groups.quantile(distances, 0) / groups.mean(distances, _FEWEST_FOR_A_PATTERN).clip(1e-6)
    )


def _solidity(groups: Observed) -> np.ndarray:
    import shapely

    return np.asarray(groups.area_um2 / shapely.area(shapely.convex_hull(groups.shapes_um)))


def _elongation(groups: Observed) -> np.ndarray:
    """The long side over the short one, of the smallest rectangle round it."""
    import shapely

    corners = shapely.get_coordinates(shapely.oriented_envelope(groups.shapes_um)).reshape(-1, 5, 2)
    sides = np.linalg.norm(np.diff(corners[:, :3], axis=1), axis=2)
    return np.asarray(sides.max(axis=1) / sides.min(axis=1))


GROUP_MEASUREMENTS = {
    measurement.name: measurement
    for measurement in (
        Measurement("nuclei", "", "Nuclei", lambda groups: groups.nuclei),
        Measurement("area_um2", "µm²", "Area", lambda groups: groups.area_um2),
        Measurement(
            "nucleus_area_um2",
            "µm²",
            "Median nuclear area",
            lambda groups: groups.quantile(groups.nucleus_um2, 0.5),
        ),
        Measurement(
            "anisonucleosis",
            "",
            "Anisonucleosis",
            lambda groups: groups.variation(groups.nucleus_um2, _FEWEST_FOR_A_SPREAD),
        ),
        Measurement("crowding", "", "Crowding", _crowding),
        Measurement("spacing_regularity", "", "Regularity of spacing", _spacing_regularity),
        Measurement("density", "", "Optical density", lambda groups: groups.density),
        Measurement("solidity", "", "Solidity", _solidity),
        Measurement("elongation", "", "Elongation", _elongation),
        Measurement("lumen", "", "Empty centre", _lumen),
    )
}


def measure(groups: Observed) -> dict[str, np.ndarray]:
    columns = {name: measurement.function(groups) for name, measurement in GROUP_MEASUREMENTS.items()}
    return {
        name: values.astype(np.float32) if values.dtype.kind == "f" else values
        for name, values in columns.items()
    }
