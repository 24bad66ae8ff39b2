"""Fields with no cell labels, of which only the slide's diagnosis is known."""

import logging
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from wsi_screen.diagnoses import name_key, negatives_among, read_diagnoses, split_of
from wsi_screen.errors import UsageError
from wsi_screen.training.datasets.images import LabelledImage

log = logging.getLogger(__name__)


def read_diagnosed(
    path: Path, *, negative: Iterable[str] = (), split: str = "train", mpp: float | None = None
) -> list[LabelledImage]:
    """The rows of `split`, and those of none. `negative` names diagnoses beyond NILM, benign and the like."""
    rows, wanted = read_diagnoses(path), ("", split_of(split, "The recipe"))
    negatives = negatives_among({row.diagnosis for row in rows}, negative)
    if blank := [row for row in rows if not row.diagnosis]:
        log.warning("%s: it has no diagnosis. Such rows are left out: %d in all.", blank[0].where, len(blank))
    verdicts, images = defaultdict(set), []
    for row in (row for row in rows if row.diagnosis and row.split in wanted):
        if not row.path or not (slide := name_key(row.slide or row.case)):
            raise UsageError(f"{row.where}: the image or the slide is empty. Fill it in, or remove the row.")
        verdicts[slide].add(is_negative := row.diagnosis in negatives)
        if len(verdicts[slide]) > 1:
            raise UsageError(
                f"{row.where}: an earlier row gives its slide the opposite diagnosis. Settle it."
            )
        file = path.parent / row.path.replace("\\", "/")
        images.append(LabelledImage(file, mpp=mpp, slide=slide, is_negative=is_negative))
    if not images:
        raise UsageError(f"{path}: no row of the split {split!r} has a diagnosis. Check the `split` column.")
    return images
