"""Score stores again. Neither the slide nor the network is needed."""

import logging
from pathlib import Path

from wsi_screen.api import shared
from wsi_screen.cohort.inputs import find_stores
from wsi_screen.cohort.tasks import Progress, Silence, cause_of
from wsi_screen.errors import StoreError, VocabularyError
from wsi_screen.files import file_name
from wsi_screen.options import DEFAULT_OUT, OutputSettings, PathLike, Paths
from wsi_screen.outputs.files import ResultFiles
from wsi_screen.outputs.results import SlideResult, write_results
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.store.layout import STORE_NAME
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
    vocabulary, out = load_vocabulary(vocab, domain), Path(out)
    found = find_stores(shared.as_paths(stores) or [out])
    name = file_name(name or (f"{vocabulary.name}-examples" if examples else vocabulary.name))
    targets = {slide: ResultFiles((out / slide).resolve(), name) for slide in found}
    shared.refuse_to_overwrite([vocab, examples], targets.values())
    if examples:
        from wsi_screen.api.teach import teach

        vocabulary = teach(vocabulary, found, Path(examples), out / f"{name}.yaml", min_score, uncropped)
    settings, scorers, watcher = (
        OutputSettings(min_score=min_score, report=report, gzip=gzip, uncropped=uncropped),
        shared.Scorers(),
        progress or Silence(),
    )

    def score(slide: str, store: Path) -> SlideResult:
        try:
            encoded = EncodedSlide(store)
            _refuse_foreign_folder(encoded, targets[slide].folder)
            result = runner.call(
                write_results, store, scorers.get(encoded, vocabulary), targets[slide], settings
            )
        except Exception as failure:
            if isinstance(failure, VocabularyError) and (len(found) == 1 or not vocabulary.taught_with):
                raise
            result = SlideResult(slide, targets[slide].folder, cause_of(failure))
        watcher.advance("slides", 1)
        return shared.announce(result)

    watcher.begin("slides", len(found))
    with shared.runner_for(workers, scheduler) as runner:
        results = runner.each_slide(score, found.items())
    watcher.end("slides")
    return shared.conclude(out, name, results, len(found) > 1)


def _refuse_foreign_folder(encoded: EncodedSlide, folder: Path) -> None:
    resident = folder / STORE_NAME
    is_other = resident.exists() and resident.resolve() != encoded.store.path
    if is_other and EncodedSlide(resident).provenance.identity != encoded.provenance.identity:
        raise StoreError(
            f"{folder} holds the results of another store with the same name. Use another --out."
        )
