"""The summary: counts, trust, what was and was not screened, and provenance."""

from pathlib import PurePath
from typing import Any

import numpy as np

from wsi_screen import __version__
from wsi_screen.outputs.shortlist import review_order
from wsi_screen.query import groups
from wsi_screen.query.adequacy import estimate_adequacy
from wsi_screen.query.findings import Findings
from wsi_screen.query.notices import notices
from wsi_screen.query.priority import priority_facts
from wsi_screen.query.scale import check_scale
from wsi_screen.query.trust import is_calibrated
from wsi_screen.remote import without_secrets
from wsi_screen.store.layout import Status
from wsi_screen.summaries import SUMMARY_MARK

DISCLAIMER = "Research software, not a diagnostic device. It gives no diagnosis."
_AREAS_LISTED = 200


def summarise(findings: Findings, *, uncropped: bool) -> dict[str, Any]:
    encoded, records = findings.encoded, findings.coverage.records
    slide, spec, vocabulary = encoded.provenance.slide, encoded.spec, findings.scorer.vocabulary
    offset = encoded.offset_px(uncropped)
    scale_doubt = check_scale(encoded)
    unreadable = np.flatnonzero(records["unreadable_share"])
    return {
        SUMMARY_MARK: 1,
        "notice": DISCLAIMER,
        "slide": {
            "file": PurePath(without_secrets(slide["path"])).name,
            "vendor": slide["vendor"],
            "size_px": [encoded.grid.width_px, encoded.grid.height_px],
            "mpp": encoded.mpp.tolist(),
            "mpp_source": slide["mpp_source"],
            "mpp_is_doubted": bool(scale_doubt),
            "planes": slide["planes"],
            "frame": "uncropped" if uncropped else "qupath",
            "bounds_offset_px": slide["bounds_offset_px"],
        },
        "vocabulary": {"name": vocabulary.name, "domain": vocabulary.domain, "system": vocabulary.system},
        "min_score": findings.min_score,
        "min_score_is_calibrated": is_calibrated(vocabulary, spec, findings.min_score),
        "cells": int(findings.classified.sum()),
        "unclassified": int((~findings.classified).sum()),
        "classes": [_class(findings, index) for index in review_order(findings)],
        **_priority(findings, bool(scale_doubt)),
        **({"groups": groups.summary(findings)} if findings.has_groups else {}),
        "adequacy": estimate_adequacy(findings),
        "area_mm2": findings.coverage.area_mm2,
        "tiles": {
            "total": len(records),
            **{s.name.lower(): int((records["status"] == s).sum()) for s in Status if s != Status.PENDING},
            "blurred": int(findings.coverage.blurred.sum()),
            "unreadable": len(unreadable),
        },
        "unreadable_tiles": [
            {
                "box_px": (encoded.grid.core_px(tile) + np.tile(offset, 2)).round().tolist(),
                "share": round(share, 4),
            }
            for tile, share in zip(
                unreadable.tolist(), records["unreadable_share"][unreadable].tolist(), strict=True
            )
        ],
        "not_screened": [
            {
                "cause": area.cause,
                "area_mm2": round(area.area_mm2, 6),
                "box_px": (np.array(area.shape_px.bounds) + np.tile(offset, 2)).round().tolist(),
            }
            for area in findings.coverage.unscreened[:_AREAS_LISTED]
        ],
        "warnings": [*filter(None, [scale_doubt]), *findings.coverage.warnings],
        "notices": notices(findings.scorer),
        "provenance": {
            "version": __version__,
            "slide_fingerprint": slide["fingerprint"],
            "model": spec.name,
            "model_sha256": encoded.provenance.model["sha256"],
            "model_identity": encoded.head.identity,
            "text_encoder": spec.text_encoder.partition(":")[0],  # the rest may be a local path
            "embedding": spec.options.get("embedding"),
            "settings": {k: v for k, v in encoded.provenance.settings.items() if k != "roi_wkb"},
            "has_roi": encoded.roi is not None,
            "encoded_by": dict(encoded.provenance.written_by),
        },
    }


def _priority(findings: Findings, is_scale_doubted: bool) -> dict[str, Any]:
    """A slide that could not be judged has none, lest it rank among those where nothing was found."""
    coverage = findings.coverage
    if is_scale_doubted or (coverage.shapes_px and not coverage.area_mm2["screened"]):
        return {"priority": None, "priority_evidence": []}
    return {} if findings.scorer.rules.unexplained is None else priority_facts(findings)


def _class(findings: Findings, index: int) -> dict[str, Any]:
    cell_class, cells = findings.scorer.classes[index], findings.cells
    obstacle = findings.scorer.not_screened[index]
    left, top, right, bottom = (boxes := cells.box_px.take(findings.members(index), axis=0)).T
    sides_um = ((right - left) * findings.encoded.mpp[0] + (bottom - top) * findings.encoded.mpp[1]) / 2
    return {
        "name": cell_class.name,
        "role": cell_class.role,
        "trust": findings.scorer.trust[index],
        "count": None if obstacle else findings.counts[index],
        "not_screened": obstacle,
        "where": [str(criterion) for criterion in findings.scorer.rules.where[index]],
        "unread": list(findings.scorer.rules.unread[index]),
        "top_score": None if obstacle else round(float(cells.scores[:, index].max(initial=0)), 4),
        "examples": int(findings.scorer.lessons.members[index])
        + (cell_class.lesson.count if cell_class.lesson else 0),
        "box_side_um_quartiles": np.percentile(sides_um, [25, 50, 75]).round(1).tolist()
        if len(boxes)
        else None,
    }
