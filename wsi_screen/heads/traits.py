"""The columns that words read: stored traits and the encoder's outputs, judged against the whole slide."""

from collections.abc import Callable

import numpy as np

from wsi_screen.heads.atypia import logit, sigmoid
from wsi_screen.heads.head import Head
from wsi_screen.store.table import Lazy, Table
from wsi_screen.vocabulary.lexicon import lexicon

ABUNDANT_NC_RATIO = 0.2
"""The highest at which the encoder was taught to call the cytoplasm abundant."""
_SQUAMOUS_UM2 = 1100
_USUAL_DARKNESS, _USUAL_CELLS = 1.1, 8
"""A slide's normal nuclei are its standard of darkness, together with this many of the usual kind."""
_STANDARD_NUCLEUS_UM2 = 30
"""Smaller nuclei are mostly leukocytes' or pyknotic, and darker than those that cytologists compare with."""
_UNSHRUNKEN_NUCLEUS_UM2 = 50
"""A pyknotic nucleus is dark for having shrunk, and no cytologist calls it hyperchromatic."""
_GROUP_LOG_ODDS, _GROUP_SIZES = 3.0, (2, 8)
"""How much likelier a nucleus is to be epithelial for being in a group. A few may touch by chance."""
_EPITHELIAL_SHARE, _EPITHELIAL_CELLS = (0.05, 0.15), (100, 300)
"""From none to enough epithelium on a slide, as a share of the cells' area or as a count."""
_UNASKED_LEUKOCYTE, _WITHOUT_EPITHELIUM = 0.02, 0.7


def is_standard(nucleus_um2: np.ndarray, atypia: np.ndarray, cell_score: np.ndarray) -> np.ndarray:
    """Which nuclei are the normal ones that darkness is judged against."""
    return (nucleus_um2 > _STANDARD_NUCLEUS_UM2) & (atypia < 0.1) & (cell_score > 0.5)


def trait_columns(cells: Table, head: Head) -> dict[str, Lazy]:
    """Words must rank every cell, so they also use the outlines that are too unsure to be reported."""
    options = head.spec.options
    is_leukocyte = np.isin(options["classes"], lexicon().features["leukocyte"].classes)
    is_abnormal = np.isin(options["classes"], options["abnormal_classes"])
    is_epithelial = ~is_leukocyte & ~np.isin(options["classes"], options["not_cells"])

    def abundant() -> np.ndarray:
        return sigmoid(cells["head.attribute_logits"][:, options["attributes"].index("abundant")])

    # In a heap of flat cells the segmenter stops at the first fold, while the encoder still sees cytoplasm.
    doubted = Lazy(lambda: abundant() * (1 - cells["trait.has_cell"]))
    cell_um2 = Lazy(
        lambda: cells["trait.cell_um2"] * np.maximum(_SQUAMOUS_UM2 / cells["trait.cell_um2"], 1) ** doubted[:]
    )

    def nc_ratio() -> np.ndarray:
        ratio = cells["trait.nucleus_um2"] / cell_um2[:]
        return ratio * np.minimum(ABUNDANT_NC_RATIO / ratio, 1) ** abundant()

    def kinds(epithelial_log_odds: np.ndarray) -> np.ndarray:
        prior = np.outer(epithelial_log_odds, is_epithelial).astype(np.float32)
        return _kinds(cells, cells["head.class_logits"] + prior, is_abnormal)

    def subject() -> np.ndarray:
        by_itself = kinds(np.zeros(len(cells)))  # or the neutrophils that lie on a sheet would pass
        return _subject(
            cells, by_itself[:, is_epithelial].sum(axis=1), by_itself[:, is_leukocyte].sum(axis=1)
        )

    def in_groups() -> np.ndarray:
        sizes = cells["group_size"] if "group_size" in cells else np.ones(len(cells))
        return kinds(np.interp(sizes, _GROUP_SIZES, (0, _GROUP_LOG_ODDS)))

    in_context = Lazy(in_groups)
    ratio, darkness = Lazy(nc_ratio), Lazy(lambda: _relative_darkness(cells))
    return {
        "head.nucleus_um": Lazy(lambda: _diameter(cells["trait.nucleus_um2"])),
        "head.cell_um": Lazy(lambda: _diameter(cell_um2[:])),
        "head.nc_ratio": ratio,
        "head.has_cytoplasm": Lazy(lambda: cells["trait.has_cell"] + doubted[:]),
        "head.eccentricity": Lazy(lambda: cells["trait.offset"] * (1 - doubted[:])),
        "head.darkness": darkness,
        "head.hyperchromasia": Lazy(
            lambda: darkness[:] * (cells["trait.nucleus_um2"] / _UNSHRUNKEN_NUCLEUS_UM2).clip(max=1)
        ),
        "head.halo": Lazy(lambda: np.where(ratio[:] < 0.25, cells["trait.halo"], np.float32(-0.3))),
        "head.atypia": Lazy(lambda: logit(cells["atypia"] / cells.objectness)),
        "head.kinds": in_context,
        "head.leukocyte": Lazy(lambda: in_context[:] @ is_leukocyte.astype(np.float32)),
        "head.subject": Lazy(subject),
    }


def with_architecture(cells: Table, groups: Callable[[], Table]) -> Table:
    """Gives each cell its group's `architecture_traits`, which are NaN if it has no group."""

    def traits() -> np.ndarray:
        of_groups = np.column_stack([groups()[name] for name in architecture_traits()]).astype(np.float32)
        return np.pad(of_groups, [(0, 1), (0, 0)], constant_values=np.nan)[cells["group"]]

    return cells.add(**{"head.architecture": Lazy(traits)})


def architecture_traits() -> list[str]:
    return sorted({"sheet", *(str(f.trait) for f in lexicon().features.values() if f.table == "groups")})


def _diameter(area_um2: np.ndarray) -> np.ndarray:
    return 2 * np.sqrt(area_um2 / np.float32(np.pi))


def _relative_darkness(cells: Table) -> np.ndarray:
    darkness = cells["trait.darkness"]
    normal = darkness[is_standard(cells["trait.nucleus_um2"], cells["atypia"], cells.objectness)]
    return darkness / np.float32(
        (normal.sum() + _USUAL_CELLS * _USUAL_DARKNESS) / (len(normal) + _USUAL_CELLS)
    )


def _kinds(cells: Table, logits: np.ndarray, is_abnormal: np.ndarray) -> np.ndarray:
    """[cells, classes], summing to 1. The abnormal classes share the atypia, and the others the rest."""
    atypia, kinds = cells["atypia"] / cells.objectness, np.empty_like(logits)
    for side, share in ((is_abnormal, atypia), (~is_abnormal, 1 - atypia)):
        odds = np.exp(logits[:, side] - logits[:, side].max(axis=1, keepdims=True))
        kinds[:, side] = odds * (share / odds.sum(axis=1))[:, None]
    return kinds


def _subject(cells: Table, epithelial: np.ndarray, leukocyte: np.ndarray) -> np.ndarray:
    """How surely words that name no kind of cell are about this one.

    On a smear, "coarse chromatin" is asked of the epithelium, though it is truer of every neutrophil. On a
    blood film it can only be asked of the leukocytes, which then rank below the epithelium of other slides.
    """
    area_um2, is_sure = (
        cells["trait.cell_um2"] * cells.objectness,
        (epithelial > 0.8) & (cells.objectness >= 0.3),
    )
    share = area_um2 @ is_sure / max(area_um2 @ (epithelial + leukocyte), 1)
    enough = max(
        np.interp(share, _EPITHELIAL_SHARE, (0, 1)), np.interp(is_sure.sum(), _EPITHELIAL_CELLS, (0, 1))
    )
    if_enough = epithelial + _UNASKED_LEUKOCYTE * leukocyte
    return (enough * if_enough + (1 - enough) * _WITHOUT_EPITHELIUM * (epithelial + leukocyte)).astype(
        np.float32
    )
