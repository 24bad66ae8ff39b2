"""The page that ranks a cohort and links its reports."""

from typing import Any
from urllib.parse import urlencode

from wsi_screen.outputs.report.alerts import alerts_of
from wsi_screen.outputs.report.pages import render


def cohort_page(name: str, slides: list[dict[str, Any]], models: list[str], ranked_by: str) -> str:
    """`slides` are in their ranked order. Each link tells its report which slides come before and after."""
    chain = ["", *(slide["result"].name for slide in slides if slide["link"]), ""]
    neighbours = {
        own: {"cohort": name, "previous": before, "next": after, "place": f"{place} of {len(chain) - 2}"}
        for place, (before, own, after) in enumerate(zip(chain, chain[1:], chain[2:], strict=False), 1)
    }
    rows = []
    for slide in slides:
        result = slide["result"]
        link = slide["link"] and f"{slide['link']}#{urlencode(neighbours[result.name], errors='replace')}"
        alerts = [] if result.error else alerts_of(result.summary, slide["notes"])
        rows.append(slide | {"link": link, "alerts": alerts})
    title = f"{name}: {len(slides)} slides"
    return render("cohort.html", title=title, slides=rows, models=models, ranked_by=ranked_by)
