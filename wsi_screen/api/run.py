"""Encode slides, then score them."""

import logging
import time
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from wsi_screen.api import shared
from wsi_screen.cohort.inputs import SlideInput, find_slides
from wsi_screen.cohort.tasks import Progress, Runner, Silence, cause_of
from wsi_screen.encode.blocks import encode_blocks, finish
from wsi_screen.encode.plan import Compute, Job, prepare
from wsi_screen.errors import SlideError, StoreError, UsageError
from wsi_screen.files import file_name
from wsi_screen.models.catalog import find_model, source_of
from wsi_screen.models.runtime.choice import check_device, resolve_device
from wsi_screen.options import (
    EncodeSettings,
    OutputSettings,
    RunOptions,
    picked,
    takes,
)
from wsi_screen.outputs.files import ResultFiles, remove_results
from wsi_screen.outputs.results import SlideResult, write_results
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.scoring import Scorer
from wsi_screen.qupath import read_objects
from wsi_screen.slides.pixel_size import check_mpp
from wsi_screen.store.layout import STORE_NAME
from wsi_screen.store.reading import Store
from wsi_screen.store.writing import exclusive
from wsi_screen.vocabulary.loading import load_vocabulary
from wsi_screen.vocabulary.schema import Vocabulary

log = logging.getLogger(__name__)


@takes(RunOptions)
def run(given: dict[str, Any]) -> list[SlideResult]:
    """Screen slide files, folders or CSV manifests. The arguments are those of `wsi-screen run`.

    None means the pipeline's value, else the default. A slide that fails has `error` set in its result;
    only a fault in the request itself raises.
    """
    options = _over_pipeline(given)
    request: RunOptions = picked(RunOptions, options)
    domain, vocab, out = request.domain, request.vocab, request.out
    sources = shared.as_paths(request.slides)
    inputs = find_slides(sources)
    vocabulary_for = cache(partial(load_vocabulary, vocab))
    if (
        not vocab
        and not domain
        and (lacking := [s for s in inputs if not s.domain])
        and len(lacking) < len(inputs)
    ):
        raise UsageError(
            f"{lacking[0].path}: it has no domain in the manifest. Fill that in, or give --domain."
        )
    vocabularies = [vocabulary_for(slide.domain or domain) for slide in inputs]
    results = [
        ResultFiles(Path(out) / s.name, file_name(request.name or v.name))
        for s, v in zip(inputs, vocabularies, strict=True)
    ]
    shared.refuse_to_overwrite([vocab, request.roi, *sources], results)

    screening = _Screening(options, request.overwrite, request.progress or Silence())
    models = [
        screening.model_for(s, v, files) for s, v, files in zip(inputs, vocabularies, results, strict=True)
    ]
    cluster = {key: options[key] for key in ("workers", "scheduler", "slurm", "device") if key in options}
    with shared.runner_for(**cluster) as runner:
        work = zip(inputs, vocabularies, results, models, strict=True)
        outcomes = runner.each_slide(partial(screening.screen, runner), work)
    names = {files.name for files in results}
    is_cohort = len(inputs) > 1 or sources[0].suffix.lower() in (".csv", ".tsv")
    return shared.conclude(Path(out), names.pop() if len(names) == 1 else "all", outcomes, is_cohort)


def _over_pipeline(options: dict[str, Any]) -> dict[str, Any]:
    if pipeline := options.get("pipeline"):
        from wsi_screen.cohort.pipeline import Pipeline

        overridden = {"workers", "scheduler", "slurm"} if options.keys() & {"workers", "scheduler"} else set()
        options = Pipeline.load(pipeline).model_dump(exclude_none=True, exclude=overridden) | options
    shared.check_min_score(options.get("min_score"))
    for key, flag in (("mpp", "--mpp"), ("model_mpp", "--model-mpp")):
        if key in options:
            check_mpp(options[key], flag)
    if roi := options.pop("roi", None):
        options["roi"] = Path(roi).resolve()
        read_objects(options["roi"])
    options["device"] = check_device(options.get("device", "auto"))
    if options["device"] != "auto" and not options.keys() & {"scheduler", "slurm"}:
        resolve_device(options["device"])
    return options


class _Screening:
    def __init__(self, options: dict[str, Any], overwrite: bool, progress: Progress) -> None:
        self._options, self._overwrite, self._progress = options, overwrite, progress
        self._model_name = str(options.get("model", "auto"))
        self._find_model = cache(find_model)
        self._scorers = shared.Scorers()
        self._checked: set[int] = set()

    def model_for(self, slide: SlideInput, vocabulary: Vocabulary, files: ResultFiles) -> tuple[str, str]:
        """The model's source and hash. With `auto`, an existing store keeps the model that wrote it."""
        if not slide.path.is_file():
            return "", ""  # it is about to fail, which needs no download
        if self._model_name == "auto" and not self._overwrite:
            try:
                known = Store(files.folder / STORE_NAME).provenance.model
                return known["source"], known["sha256"]
            except StoreError:
                pass
        model = self._find_model(self._model_name)
        if id(vocabulary) not in self._checked:  # a fault in the text must show before the long work
            Scorer(model.head, vocabulary)
            self._checked.add(id(vocabulary))
        return source_of(self._model_name, model), model.sha256

    def screen(
        self,
        runner: Runner,
        slide: SlideInput,
        vocabulary: Vocabulary,
        files: ResultFiles,
        model: tuple[str, str],
    ) -> SlideResult:
        settings = picked(EncodeSettings, self._options)
        folder, advance = files.folder.resolve(), partial(self._progress.advance, slide.name)
        job = Job(
            slide.path.absolute(),
            folder / STORE_NAME,
            *model,
            settings=replace(settings, mpp=slide.mpp or settings.mpp),
            compute=picked(Compute, self._options),
            overwrite=self._overwrite,
            uncropped=self._options.get("uncropped", False),
        )
        try:
            if not slide.path.is_file():
                raise SlideError(f"{slide.path}: no such slide file. Check the path.")
            with exclusive(job.store):
                started = time.monotonic()
                left = runner.call(prepare, job, remove_results)
                encoded = EncodedSlide(job.store)
                scorer = self._scorers.get(encoded, vocabulary)
                if (done := len(encoded.grid) - sum(left.values())) > 0:
                    log.info(
                        "%s: %d of %d tiles are already in the store.", slide.name, done, len(encoded.grid)
                    )
                self._progress.begin(slide.name, sum(left.values()))
                if runner.is_local:  # one stream, so that reading never pauses between blocks
                    encode_blocks(job, list(left), advance)
                else:
                    blocks = runner.map(encode_blocks, [(job, [block]) for block in left])
                    for _, tiles in zip(blocks, left.values(), strict=True):
                        advance(tiles)
                runner.call(finish, job.store)
                outputs = picked(OutputSettings, self._options)
                files, seconds = replace(files, folder=folder), time.monotonic() - started
                result = runner.call(write_results, job.store, scorer, files, outputs, seconds)
        except Exception as failure:
            result = SlideResult(slide.name, folder, cause_of(failure))
        finally:
            self._progress.end(slide.name)
        return shared.announce(result)
