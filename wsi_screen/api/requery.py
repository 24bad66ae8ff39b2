"""Score stores again. Neither the slide nor the network is needed."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from wsi_screen.api import shared
from wsi_screen.cohort.folders import SlideFolder
from wsi_screen.cohort.stores import StoredSlide, holder_of_name, name_stores, stored_slides
from wsi_screen.cohort.tasks import Progress, Silence, cause_of
from wsi_screen.errors import StoreError, UsageError, VocabularyError, suggestion
from wsi_screen.files import file_name
from wsi_screen.networks.catalog import find_model
from wsi_screen.options import DEFAULT_OUT, TABLES, OutputSettings, PathLike, Paths
from wsi_screen.outputs.files import ResultFiles
from wsi_screen.outputs.results import SlideResult, write_results
from wsi_screen.paths import real_path
from wsi_screen.query.embedded import open_encoded
from wsi_screen.remote import to_write_in
from wsi_screen.vocabulary.loading import load_vocabulary
from wsi_screen.vocabulary.schema import Vocabulary

if TYPE_CHECKING:
    from pandas import DataFrame


def requery(
    stores: Paths = (),
    *,
    vocab: PathLike | None = None,
    domain: str | None = None,
    examples: "PathLike | DataFrame | None" = None,
    table: str = "cells",
    embedding: str | None = None,
    head: PathLike | None = None,
    model: PathLike | None = None,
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

    `examples` may also be a DataFrame with the columns `id` and `label`. A slide that fails has `error` set
    in its result; only a fault in the request itself raises.
    """
    shared.check_min_score(min_score)
    if table not in TABLES:
        raise UsageError(f"There is no table {table!r}. {suggestion(table, TABLES)}")
    if head and not (vocab or domain):
        from wsi_screen.heads.case import CaseHead

        domain = CaseHead.load(head).domain
    vocabulary, out = load_vocabulary(vocab, domain), to_write_in(out)
    found = name_stores(stored_slides(shared.as_paths(stores) or [out]), out)
    if len(found) == 1 and (holder := holder_of_name(*next(iter(found.items())), out)):
        refusal = f"{holder} holds the results of another store with the same name. Use another --out."
        return [shared.announce(SlideResult(holder.name, holder, refusal))]
    name = file_name(name or _default_name(vocabulary, table, embedding, examples is not None))
    targets = {slide: ResultFiles(real_path(out) / slide, name) for slide in found}
    examples_file = Path(examples) if isinstance(examples, str | Path) else None
    shared.refuse_to_overwrite([vocab, examples_file], targets.values())

    paths, predictions = {slide: stored.store for slide, stored in found.items()}, {}
    if head:
        from wsi_screen.api.predict import predict

        predictions = predict(head, paths, out)
    if examples is not None:
        from wsi_screen.api.teach import teach

        lesson = (examples_file or examples, out / f"{name}.yaml", min_score, uncropped)
        vocabulary = teach(vocabulary, paths, *lesson, table=table, embedding=embedding)
    if {lessons.table for lessons in vocabulary.lessons} == {"patches"}:
        table = "patches"
    opener = partial(
        open_encoded,
        table=table,
        embedding=embedding,
        taught_with=vocabulary.taught_with,
        model=find_model(model) if model not in (None, "auto") else None,
    )
    settings = OutputSettings(min_score=min_score, report=report, gzip=gzip, uncropped=uncropped)
    scorers, watcher = shared.Scorers(), progress or Silence()

    def score(slide: str, stored: StoredSlide) -> SlideResult:
        folder, prediction = SlideFolder(targets[slide].folder), predictions.get(slide)
        try:
            if stored.problem or isinstance(prediction, str):
                raise StoreError(stored.problem or prediction)
            scorer = scorers.get(opener(stored.store), vocabulary)
            write = partial(write_results, opener=opener, prediction=prediction)
            result = runner.call(write, stored.store, scorer, targets[slide], settings)
        except Exception as failure:
            is_about_all = isinstance(failure, VocabularyError) and not vocabulary.taught_with
            if is_about_all or (isinstance(failure, UsageError) and len(found) == 1):
                raise
            result = SlideResult(slide, folder.path, folder.with_first_cause(cause_of(failure)))
        folder.remember_query(stored.store, name, result.error, SlideFolder(stored.place).record.case)
        watcher.advance("slides", 1)
        return shared.announce(result)

    watcher.begin("slides", len(found))
    with shared.runner_for(workers, scheduler) as runner:
        results = runner.each_slide(score, found.items())
    watcher.end("slides")
    return shared.conclude(out, name, results, is_cohort=len(found) > 1, report=report)


def _default_name(vocabulary: Vocabulary, table: str, embedding: str | None, is_taught: bool) -> str:
    """The results of another table or embedding never replace the model's own."""
    is_another = not vocabulary.taught_with and (embedding or table == "patches")
    parts = [table * (table != "cells"), embedding] if is_another else []
    return "-".join(filter(None, [vocabulary.name, *parts, "examples" * is_taught]))
