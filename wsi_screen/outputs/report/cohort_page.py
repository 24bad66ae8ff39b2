"""The page that ranks a cohort's cases and links their reports: the worklist."""

from typing import Any
from urllib.parse import urlencode

from wsi_screen.outputs.report.alerts import alerts_of
from wsi_screen.outputs.report.pages import render
from wsi_screen.review.conclusions import CONCLUDED


def cohort_page(name: str, cases: list[dict[str, Any]], slides: list[dict[str, Any]]) -> str:
    """Both are in their ranked order. A slide that has no case is among `cases` too.

    Each link tells its report which come before and after.
    """
    chain = ["", *(case["result"].name for case in cases if case["link"]), ""]
    neighbours = {
        here: {"cohort": name, "previous": before, "next": after, "place": f"{place} of {len(chain) - 2}"}
        for place, (before, here, after) in enumerate(zip(chain, chain[1:], chain[2:], strict=False), 1)
    }
    links, rows = {slide["result"].name: slide["link"] for slide in slides}, []
    for case in cases:
        result = case["result"]
        rows.append(
            case
            | {
                "link": case["link"]
                and f"{case['link']}#{urlencode(neighbours[result.name], errors='replace')}",
                "alerts": [] if result.error else alerts_of(result.summary, case["notes"]),
                "slides": {slide.result.name: links[slide.result.name] for slide in case["member"].slides},
                "prediction": result.summary.get("prediction"),
            }
        )
    has_cases = any(row["slides"] for row in rows)
    return render(
        "cohort.html",
        title=f"{name}: {f'{len(cases)} cases, ' if has_cases else ''}{len(slides)} slides",
        rows=rows,
        concluded=sum(row["review"] == CONCLUDED for row in rows),
        next_up=next((row for row in rows if row["review"] != CONCLUDED and row["link"]), None),
        unit="case" if has_cases else "slide",
        models=list(dict.fromkeys(slide["model"] for slide in slides if slide["model"])),
        has_priority=any("priority" in slide["result"].summary for slide in slides),
        has_predictions=any(row["prediction"] for row in rows),
    )
