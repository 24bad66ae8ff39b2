"""The best cells of many stores."""

import hashlib
import heapq
import logging
import re
from pathlib import Path

import numpy as np

from wsi_screen.api import shared
from wsi_screen.cohort.inputs import find_stores
from wsi_screen.cohort.tasks import cause_of
from wsi_screen.errors import ModelError, UsageError
from wsi_screen.files import tidy
from wsi_screen.options import DEFAULT_OUT, PathLike, Paths
from wsi_screen.outputs.matches import Match, SearchResult, write_matches
from wsi_screen.query.coverage import coverage_of
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.scoring import Scorer
from wsi_screen.query.search import Likeness, best_cells, text_matcher

log = logging.getLogger(__name__)


def search(
    text: str | None = None,
    stores: Paths = (),
    *,
    like: str | None = None,
    out: PathLike = DEFAULT_OUT,
    top: int = 48,
    uncropped: bool = False,
) -> SearchResult:
    """The `top` cells for `text`, or those most like the cell with the id `like`."""
    text = tidy(text or "")
    if bool(text) == bool(like) or top < 1:
        raise UsageError("Give either some text or --like CELL_ID, and a --top of at least 1.")
    found = find_stores(shared.as_paths(stores) or [Path(out)])
    matcher: Scorer | Likeness | None = Likeness.of(like, found.values()) if like else None
    matches: list[Match] = []
    failures = {}
    for slide, store in found.items():
        try:
            encoded = EncodedSlide(store)
            for warning in coverage_of(encoded).warnings:
                log.warning("%s: %s", slide, warning)
            matcher = matcher or text_matcher(encoded.head, text)
            cells = best_cells(encoded, matcher, top)
        except (UsageError, ModelError):
            raise
        except Exception as failure:
            failures[slide] = cause_of(failure)
            log.error("%s was not searched. %s", slide, failures[slide])
            continue
        boxes = (cells.box_px.astype(float) + np.tile(encoded.offset_px(uncropped), 2)).round(1).tolist()
        rows = zip(encoded.cell_ids(cells.tile, cells.location), boxes, cells.score.tolist(), strict=True)
        matches += [Match(slide, store, cell_id, tuple(box), round(score, 4)) for cell_id, box, score in rows]
        matches = heapq.nlargest(top, matches, key=lambda match: match.score)

    query = text or f"Like {like}"
    words = re.sub(r"\W+", "-", query.casefold()).strip("-")[:48]
    result = SearchResult(
        matches,
        Path(out) / "searches" / f"{words}-{hashlib.sha256(query.encode()).hexdigest()[:6]}",
        failures,
    )
    trust = matcher.trust[0] if isinstance(matcher, Scorer) else "examples"
    write_matches(result, query, trust, len(found) - len(failures), uncropped=uncropped)
    return result
