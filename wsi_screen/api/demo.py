"""The whole flow on a synthetic slide, offline."""

import logging
from pathlib import Path

from wsi_screen.api.requery import requery
from wsi_screen.api.run import run
from wsi_screen.cohort.tasks import Progress
from wsi_screen.options import PathLike
from wsi_screen.outputs.results import SlideResult
from wsi_screen.paths import bundled
from wsi_screen.training.synthetic.demo_slide import write_demo_slide

log = logging.getLogger(__name__)


def demo(out: PathLike = "wsi-screen-demo", *, progress: Progress | None = None) -> list[SlideResult]:
    """Draw a slide, screen it with the cervical bank, then requery it with the example vocabulary."""
    slide = Path(out) / "synthetic-demo.tif"
    log.info("Drawing a synthetic slide. It shows how the tool works, not how well.")
    write_demo_slide(slide)
    [first] = run(slide, domain="cervical", model="morph", out=out, overwrite=True, progress=progress)
    if first.error:
        return [first]
    log.info("Asking the stored features about another vocabulary, without running the network again.")
    return [first, *requery(first.folder, vocab=bundled("prompt_banks") / "novel.yaml", out=out)]
