"""Score stores again. Neither the slide nor the network is needed."""

import logging
from pathlib import Path

from wsi_screen.api import shared
from wsi_screen.cohort.folders import SlideFolder
from wsi_screen.cohort.stores import StoredSlide, holder_of_name, name_stores, stored_slides
from wsi_screen.cohort.tasks import Progress, Silence, cause_of
from wsi_screen.errors import StoreError, VocabularyError
from wsi_screen.files import file_name
from wsi_screen.options import DEFAULT_OUT, OutputSettings, PathLike, Paths
from wsi_screen.outputs.files import ResultFiles
from wsi_screen.outputs.results import SlideResult, write_results
from wsi_screen.paths import real_path
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.remote import to_write_in
from wsi_screen.vocabulary.loading import load_vocabulary

log = logging.getLogger(__name__)


def requery(
    stores: Paths = (),
    *,
    vocab: PathLike | None = None,
    domain: str | None = None,
    examples: PathLike | None = None,
    out: PathLike = DEFAULT_OUT,
    min_score: float | None = None,
    name: str | None = None,
    report: bool = True,
    gzip: bool = False,
    uncropped: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> list[SlideResult]:
    """Score stores, or every store under `out`. The arguments are those of `wsi-screen requery`.

    A slide that fails has `error` set in its result; only a fault in the request itself raises.
    """
    shared.check_min_score(min_score)
    vocabulary, out = load_vocabulary(vocab, domain), to_write_in(out)
    found = name_stores(stored_slides(shared.as_paths(stores) or [out]), out)
    name = file_name(name or (f"{vocabulary.name}-examples" if examples else vocabulary.name))
    targets = {slide: ResultFiles(real_path(out) / slide, name) for slide in found}
    shared.refuse_to_overwrite([vocab, examples], targets.values())
    if examples:
        from wsi_screen.api.teach import teach

        paths = {slide: stored.store for slide, stored in found.items()}
        vocabulary = teach(vocabulary, paths, Path(examples), out / f"{name}.yaml", min_score, uncropped)
    settings, scorers, watcher = (
        OutputSettings(min_score=min_score, report=report, gzip=gzip, uncropped=uncropped),
        shared.Scorers(),
        progress or Silence(),
    )

    def score(slide: str, stored: StoredSlide) -> SlideResult:
        folder = SlideFolder(targets[slide].folder)
        try:
            if stored.problem:
                raise StoreError(stored.problem)
            scorer = scorers.get(EncodedSlide(stored.store), vocabulary)
            result = runner.call(write_results, stored.store, scorer, targets[slide], settings)
        except Exception as failure:
            if isinstance(failure, VocabularyError) and (len(found) == 1 or not vocabulary.taught_with):
                raise
            result = SlideResult(slide, folder.path, folder.with_first_cause(cause_of(failure)))
        folder.remember_query(stored.store, name, result.error, SlideFolder(stored.place).record.case)
        watcher.advance("slides", 1)
        return shared.announce(result)

    if len(found) == 1 and (holder := holder_of_name(*next(iter(found.items())), out)):
        refusal = f"{holder} holds the results of another store with the same name. Use another --out."
        return [shared.announce(SlideResult(holder.name, holder, refusal))]
    watcher.begin("slides", len(found))
    with shared.runner_for(workers, scheduler) as runner:
        results = runner.each_slide(score, found.items())
    watcher.end("slides")
    return shared.conclude(out, name, results, len(found) > 1)
