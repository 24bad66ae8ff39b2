"""How a training cell is shown, so that nothing but the cell itself tells its class.

The abnormal cells come from few slides, and a network would sooner learn their stain and their background.
So every cell is restained, and many are moved. Normal cells are also enlarged into abnormal ones, and cut
down to small dense normal ones, which gives every laboratory and every kind of cytoplasm both answers.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from wsi_screen.networks.morph.rays import DIRECTIONS
from wsi_screen.training.morph.copy_paste import CLUMP, SHEET, SYNCYTIUM, Packing
from wsi_screen.training.morph.labels import HIGH_GRADE, NORMAL, Cell, Targets
from wsi_screen.training.morph.recipe import MorphSource

_ENLARGED_SHARE, _ENLARGED_UM2 = 0.12, (115, 230)
"""Three to six times a normal intermediate cell's nucleus, which the Bethesda System calls a lesion."""
_PARABASAL_SHARE, _PARABASAL_UM2 = 0.19, 50
_OPAQUE_SHARE, _OPAQUE_UM2 = 0.35, (100, 280)
"""A whole parabasal cell can stain so darkly that it passes for one huge nucleus, without any chromatin."""
_GROUP_SHARES = dict.fromkeys((NORMAL, "squamous"), 0.28) | dict.fromkeys(
    ("ASC-US", "LSIL", *HIGH_GRADE, "leukocyte"), 0.13
)
_SYNCYTIUM_UM2, _GLANDULAR_UM2 = (60, 120), (25, 50)
"""An endocervical nucleus has about 50 µm². Those of a high-grade group are larger, and unequal."""
_NEUTROPHIL_SHARE = 0.3
"""Most leukocytes of a smear are neutrophils. Without this hint, all come to be called lymphocytes."""
_PAINTED_SHARE = 0.07
_NORMAL = (NORMAL, "squamous")
_MATURE = (*_NORMAL, "ASC-US", "LSIL")
_LOBED = {"Neutrophil": 1, "Erythroblast": 0, "Mast cell": 0, "ASC-US": 0} | dict.fromkeys(_NORMAL, 0)
_UNVACUOLATED = (*_NORMAL, "leukocyte", "Lymphocyte", "Erythroblast", "Basophil")
_ABUNDANT = 2.3
"""A cell's radius over its nucleus's, at an N:C ratio of about 0.2."""
_THIN_RIM, _SHEET_RIM, _PARABASAL_RIM, _WIDE_RIM = (1.3, 2.0), (1.5, 2.2), (1.6, 3.0), (2.8, 5.5)
_TURNS = np.arctan2(DIRECTIONS[:, 1], DIRECTIONS[:, 0])


@dataclass
class ViewPlan:
    kind: str
    zoom: float
    restaining: float
    border_px: np.ndarray | None = None
    """Where it is cut out, to be laid on another background."""
    filled: float = 0.0
    is_round: bool = False
    is_opaque: bool = False
    packing: Packing | None = None
    added: str = ""
    """`halo` or `binucleated`, if that is to be painted in."""
    attributes: dict[str, float] = field(default_factory=dict)


def plan_view(cell: Cell, source: MorphSource, targets: Targets, rng: np.random.Generator) -> ViewPlan:
    plan = ViewPlan(
        cell.kind, rng.lognormal(0, 0.07), rng.uniform(0.4, 1.15), attributes=_attributes_of(cell)
    )
    if rng.random() < _GROUP_SHARES.get(cell.kind, 0) and not source.air_dried:
        return _of_a_group(cell, plan, rng)
    is_compact, moving, luck = source.is_compact or cell.kind == "leukocyte", 0.3, rng.random()
    rim: tuple[float, ...] | None = None
    if source.air_dried and cell.kind != "abnormal":
        # A dried monocyte is as large as a carcinoma cell. Only in its own stain and place is it taught so.
        if luck < 0.55:
            plan.zoom, moving = rng.uniform(0.52, 0.68), 0.9
        else:
            plan.restaining, moving = 0.2, 0
        plan.attributes |= _tabled_attributes(cell, targets, is_as_found=not moving)
    elif cell.kind in _MATURE and rng.random() < _PAINTED_SHARE:
        # The painted cell may now look abnormal, so only its being squamous is taught.
        plan.kind, plan.added, moving = "any squamous", rng.choice(["halo", "binucleated"]), 0
        plan.attributes[plan.added] = 1
    elif cell.kind in _NORMAL and cell.nucleus_um2 > 30 and luck < _ENLARGED_SHARE:
        plan.kind, plan.zoom = "abnormal", np.sqrt(rng.uniform(*_ENLARGED_UM2) / cell.nucleus_um2)
        if rng.random() < 0.5:
            rim, plan.filled = _THIN_RIM, rng.uniform(0, 0.6)
    elif cell.kind in _NORMAL and cell.nucleus_um2 < _PARABASAL_UM2 and luck > 1 - _PARABASAL_SHARE:
        plan.kind, rim, plan.filled = "squamous", _PARABASAL_RIM, rng.uniform(0.1, 0.75)
        plan.is_round = rng.random() < 0.5
        if rng.random() < _OPAQUE_SHARE:
            plan.is_opaque, plan.is_round, plan.filled = True, True, rng.uniform(0.6, 0.95)
            rim = tuple(np.sqrt(np.array(_OPAQUE_UM2) / cell.nucleus_um2).clip(1.5))
    elif cell.kind == "leukocyte" and luck < _NEUTROPHIL_SHARE and "Neutrophil" in targets.sets:
        plan.kind = "Neutrophil"
    elif cell.kind in HIGH_GRADE:
        if luck < 0.5:  # these are all small, and from few slides
            plan.zoom, rim = plan.zoom * rng.uniform(1.05, 1.5), _THIN_RIM
        moving = 0
    elif targets.sets[cell.kind] @ targets.is_abnormal and cell.nucleus_um2 > 75 and luck < 0.18:
        plan.kind, rim, plan.filled = "abnormal", _THIN_RIM, rng.uniform(0, 0.5)
    if rim:
        plan.border_px = _rim(cell, rim, rng, 0.08 if plan.is_round else 0.35)
        plan.attributes["abundant"] = np.nan if rim[1] > _ABUNDANT else 0
    elif rng.random() < moving:
        has_outline = cell.is_clear or is_compact
        plan.border_px = cell.outline_px * rng.uniform(1, 1.15) if has_outline else _rim(cell, _WIDE_RIM, rng)
    return plan


def _of_a_group(cell: Cell, plan: ViewPlan, rng: np.random.Generator) -> ViewPlan:
    """As a cell of a lesion, of a gland or of pus."""
    if cell.kind == "leukocyte":
        return replace(plan, border_px=_rim(cell, _THIN_RIM, rng), packing=CLUMP)
    is_gland = cell.kind in _NORMAL and (cell.nucleus_um2 < 30 or rng.random() < 0.6)
    zoom = np.sqrt(rng.uniform(*(_GLANDULAR_UM2 if is_gland else _SYNCYTIUM_UM2)) / cell.nucleus_um2)
    plan = replace(plan, zoom=zoom, filled=rng.uniform(0, 0.4), attributes=plan.attributes | {"abundant": 0})
    if not is_gland:
        return replace(plan, kind="abnormal", border_px=_rim(cell, _THIN_RIM, rng), packing=SYNCYTIUM)
    if rng.random() < 0.5:
        return replace(plan, kind="glandular", border_px=_rim(cell, _SHEET_RIM, rng), packing=SHEET)
    return replace(plan, kind="glandular", border_px=_column(cell, rng))


def _attributes_of(cell: Cell) -> dict[str, float]:
    traits: dict[str, float] = {"lobed": _LOBED[cell.kind]} if cell.kind in _LOBED else {}
    if cell.kind in _UNVACUOLATED:
        traits |= {"vacuoles": 0, "halo": 0, "binucleated": 0}
    elif cell.kind in HIGH_GRADE:
        traits["halo"] = 0
    if cell.kind in (*_MATURE, *HIGH_GRADE, "leukocyte"):
        traits["abundant"] = cell.kind in _MATURE
    elif cell.is_clear:
        traits["abundant"] = np.linalg.norm(cell.outline_px, axis=1).mean() > _ABUNDANT * cell.nucleus_px
    return traits


def _tabled_attributes(cell: Cell, targets: Targets, *, is_as_found: bool) -> dict[str, float]:
    """Size and colour hold only for a cell that is shown in its own size and stain."""
    known = {c: v for c, v in cell.attributes.items() if is_as_found or not ("size" in c or "colo" in c)}
    pairs = [name.partition(":")[::2] for name in targets.attributes]
    return {f"{column}:{value}": known[column] == value for column, value in pairs if column in known}


def _rim(
    cell: Cell, widths: tuple[float, ...], rng: np.random.Generator, unevenness: float = 0.35
) -> np.ndarray:
    """An uneven ring, whose radius is some multiple of the nucleus's."""
    radius = cell.nucleus_px * rng.uniform(widths[0], widths[1])
    wobble = sum(rng.normal(0, unevenness / k) * np.cos(k * _TURNS + rng.uniform(0, 7)) for k in (1, 2, 3))
    return DIRECTIONS * (radius + (radius - 1.15 * cell.nucleus_px) * np.clip(wobble, -0.9, 1.5))[:, None]


def _column(cell: Cell, rng: np.random.Generator) -> np.ndarray:
    """A glandular cell from the side: hardly wider than its nucleus, which lies at one end."""
    border = _rim(cell, (1.15, 1.6), rng)
    border[border[:, 0] > 0, 0] *= rng.uniform(2, 4.5)
    return border
