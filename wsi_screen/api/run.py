"""Encode slides, then score them."""

import logging
import time
from dataclasses import fields, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

from wsi_screen.api import shared
from wsi_screen.api.shared import PathLike, Paths
from wsi_screen.cohort.inputs import SlideInput, find_slides
from wsi_screen.cohort.tasks import Progress, Runner, Silence, cause_of
from wsi_screen.encode.blocks import encode_blocks
from wsi_screen.encode.plan import Compute, EncodeSettings, Job, prepare
from wsi_screen.errors import SlideError, StoreError, UsageError
from wsi_screen.files import file_name
from wsi_screen.models.catalog import find_model
from wsi_screen.models.runtime.choice import check_device, resolve_device
from wsi_screen.outputs.files import ResultFiles
from wsi_screen.outputs.results import OutputSettings, SlideResult, write_results
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.scoring import Scorer
from wsi_screen.qupath import read_objects
from wsi_screen.slides.pixel_size import check_mpp
from wsi_screen.store.layout import STORE_NAME
from wsi_screen.store.writing import exclusive, tidy_up
from wsi_screen.vocabulary.loading import load_vocabulary
from wsi_screen.vocabulary.schema import Vocabulary

log = logging.getLogger(__name__)

S = TypeVar("S", EncodeSettings, Compute, OutputSettings)


def run(
    slides: Paths,
    *,
    domain: str | None = None,
    vocab: PathLike | None = None,
    out: PathLike = shared.DEFAULT_OUT,
    model: PathLike | None = None,
    mpp: float | None = None,
    model_mpp: float | None = None,
    roi: PathLike | None = None,
    min_score: float | None = None,
    device: str | None = None,
    pipeline: PathLike | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    name: str | None = None,
    report: bool | None = None,
    overwrite: bool = False,
    plane: int | None = None,
    icc: bool | None = None,
    lossless: bool | None = None,
    gzip: bool | None = None,
    uncropped: bool = False,
    progress: Progress | None = None,
) -> list[SlideResult]:
    """Screen slide files, folders or CSV manifests. The arguments are those of `wsi-screen run`.

    None means the pipeline's value, else the default. A slide that fails has `error` set in its result;
    only a fault in the request itself raises.
    """
    given: dict[str, Any] = {
        **{"model": model, "mpp": mpp, "model_mpp": model_mpp, "roi": Path(roi).resolve() if roi else None},
        **{
            "min_score": min_score,
            "device": device,
            "workers": workers,
            "scheduler": scheduler,
            "report": report,
        },
        **{"plane": plane, "icc": icc, "lossless": lossless, "gzip": gzip, "uncropped": uncropped},
    }
    options = _over_pipeline(pipeline, given)
    sources = shared.as_paths(slides)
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
        ResultFiles(Path(out) / s.name, file_name(name or v.name))
        for s, v in zip(inputs, vocabularies, strict=True)
    ]
    shared.refuse_to_overwrite([vocab, roi, *sources], results)

    screening = _Screening(options, overwrite, progress or Silence())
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


def _over_pipeline(pipeline: PathLike | None, given: dict[str, Any]) -> dict[str, Any]:
    options = {key: value for key, value in given.items() if value is not None}
    if pipeline:
        from wsi_screen.cohort.pipeline import Pipeline

        overridden = {"workers", "scheduler", "slurm"} if options.keys() & {"workers", "scheduler"} else set()
        options = Pipeline.load(pipeline).model_dump(exclude_none=True, exclude=overridden) | options
    shared.check_min_score(options.get("min_score"))
    for key, flag in (("mpp", "--mpp"), ("model_mpp", "--model-mpp")):
        if key in options:
            check_mpp(options[key], flag)
    if "roi" in options:
        read_objects(options["roi"])
    options["device"] = check_device(options.get("device", "auto"))
    if options["device"] != "auto" and not options.keys() & {"scheduler", "slurm"}:
        resolve_device(options["device"])
    return options


def _settings(kind: type[S], options: dict[str, Any]) -> S:
    return kind(**{field.name: options[field.name] for field in fields(kind) if field.name in options})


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
                known = EncodedSlide(files.folder / STORE_NAME).provenance.model
                return known["source"], known["sha256"]
            except StoreError:
                pass
        model = self._find_model(self._model_name)
        if id(vocabulary) not in self._checked:  # a fault in the text must show before the long work
            Scorer(model.head, vocabulary)
            self._checked.add(id(vocabulary))
        is_named = self._model_name in ("auto", "lite", "cytospm")
        return model.spec.architecture if is_named else str(Path(self._model_name).resolve()), model.sha256

    def screen(
        self,
        runner: Runner,
        slide: SlideInput,
        vocabulary: Vocabulary,
        files: ResultFiles,
        model: tuple[str, str],
    ) -> SlideResult:
        settings = _settings(EncodeSettings, self._options)
        folder, advance = files.folder.resolve(), partial(self._progress.advance, slide.name)
        job = Job(
            slide.path.absolute(),
            folder / STORE_NAME,
            *model,
            settings=replace(settings, mpp=slide.mpp or settings.mpp),
            compute=_settings(Compute, self._options),
            overwrite=self._overwrite,
        )
        try:
            if not slide.path.is_file():
                raise SlideError(f"{slide.path}: no such slide file. Check the path.")
            with exclusive(job.store):
                started = time.monotonic()
                left = runner.call(prepare, job)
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
                tidy_up(encoded.store)
                outputs = _settings(OutputSettings, self._options)
                files, seconds = replace(files, folder=folder), time.monotonic() - started
                result = runner.call(write_results, job.store, scorer, files, outputs, seconds)
        except Exception as failure:
            result = SlideResult(slide.name, folder, cause_of(failure))
        finally:
            self._progress.end(slide.name)
        return shared.announce(result)
