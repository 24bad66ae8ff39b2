"""What a reviewer must know of a slide before believing any count, from its summary."""

import re
from collections.abc import Iterable
from typing import Any

from wsi_screen.query.adequacy import WAIVED

_NOT_SCREENED = re.compile("(not|nothing was) screened|pixel size")


def alert(words: str, title: str = "", *, is_grave: bool = False) -> dict[str, Any]:
    return {"title": title, "words": words, "isGrave": is_grave}


def alerts_of(summary: dict[str, Any], warnings: Iterable[str] | None = None) -> list[dict[str, Any]]:
    """The grave ones first. `warnings` take the place of the summary's own."""
    adequacy, area, alerts = summary["adequacy"], summary["area_mm2"], []
    if adequacy and adequacy["estimate"] is not None and adequacy["estimate"] < adequacy["needed"]:
        is_waived = adequacy.get("status") == WAIVED
        words = cellularity(summary) + " That minimum is waived if the atypia is confirmed." * is_waived
        alerts.append(alert(words, "Low cellularity.", is_grave=not is_waived))
    if area["outside_roi"]:
        words = f"{square_mm(area['outside_roi'])} lies outside the region that was chosen."
        alerts.append(alert(words, "Part of the slide was not screened.", is_grave=True))
    for warning in summary["warnings"] if warnings is None else warnings:
        alerts.append(alert(warning, is_grave=bool(_NOT_SCREENED.search(warning))))
    return sorted(alerts, key=lambda item: not item["isGrave"])


def cellularity(summary: dict[str, Any]) -> str:
    if not (adequacy := summary["adequacy"]):
        return ""
    if adequacy["estimate"] is None:
        return f"Cellularity is {adequacy['note'][0].lower()}{adequacy['note'][1:]}"
    unit = adequacy["unit"] if adequacy["estimate"] != 1 else adequacy["unit"].removesuffix("s")
    return f"An estimated {adequacy['estimate']:,} {unit}, where adequacy needs {adequacy['needed']:,}."


def square_mm(area_mm2: float) -> str:
    return f"{area_mm2:.3g} mm²" if area_mm2 < 100 else f"{area_mm2:,.0f} mm²"
