"""Apply a study's head to stores: to each slide alone, and to the pooled rows of each case."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from wsi_screen.cohort.folders import SlideFolder, slide_folders
from wsi_screen.diagnoses import name_key
from wsi_screen.errors import WsiScreenError
from wsi_screen.heads.case import CaseHead
from wsi_screen.options import PathLike
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.study.rows import Rows, prediction


def predict(head: PathLike, stores: Mapping[str, Path], out: Path) -> dict[str, dict[str, Any] | str]:
    """By slide, the `prediction` of its summary, or why the head refuses its store."""
    model, results = CaseHead.load(head), dict[str, dict[str, Any] | str]()
    about = {
        "head": model.name,
        "table": model.inputs.table,
        "diagnoses": list(model.diagnoses),
        "auroc": model.auroc,
        "confounded": model.confounded,
    }
    for case, slides in _cases(stores, out):
        parts = {}
        for slide, store in slides.items():
            try:
                parts[slide] = Rows.read(slide, EncodedSlide(store), model.inputs)
            except WsiScreenError as refusal:
                results[slide] = str(refusal)
        pooled = None
        if case and parts:
            pooled = {
                "name": case,
                "slides": list(parts),
                **prediction(model, Rows.joined([*parts.values()])),
            }
            if lacking := len(slides) - len(parts):
                pooled["cautions"].insert(0, f"It leaves out {lacking} slide(s) of the case.")
        results |= {
            slide: about | prediction(model, rows) | {"case": pooled} for slide, rows in parts.items()
        }
    return {slide: results[slide] for slide in stores}


def _cases(stores: Mapping[str, Path], out: Path) -> list[tuple[str | None, dict[str, Path]]]:
    """Each with all its slides in `out`, asked for or not."""
    cases, names, alone = defaultdict[str, dict[str, Path]](dict), dict[str, str](), []
    for slide, store in stores.items():
        if case := SlideFolder(out / slide).record.case or SlideFolder(store.parent).record.case:
            names.setdefault(name_key(case), case)
            cases[name_key(case)][slide] = store
        else:
            alone.append((None, {slide: store}))
    for folder in slide_folders(out) if cases else ():
        if (key := name_key(folder.record.case or "")) in cases:
            cases[key].setdefault(folder.name, folder.store)
    return [*alone, *((names[key], dict(sorted(slides.items()))) for key, slides in cases.items())]
