"""Encode slides, then score them."""

import logging
import time
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from wsi_screen.api import shared
from wsi_screen.api.tables import MIXED, update_tables
from wsi_screen.cohort import replacing, uploading
from wsi_screen.cohort.folders import SlideFolder
from wsi_screen.cohort.inputs import SlideInput, find_slides, keep_own_name, name_slides
from wsi_screen.cohort.manifest import is_manifest
from wsi_screen.cohort.tasks import Progress, Runner, Silence, cause_of
from wsi_screen.errors import OutputError, SlideError, StoreError, UsageError
from wsi_screen.extract.blocks import encode_block, encode_blocks, finish
from wsi_screen.extract.plan import Compute, Job, prepare
from wsi_screen.files import file_name
from wsi_screen.networks.catalog import find_model, source_of
from wsi_screen.networks.runtime.choice import check_device, resolve_device
from wsi_screen.options import (
    EncodeSettings,
    OutputSettings,
    RunOptions,
    picked,
    takes,
)
from wsi_screen.outputs.files import ResultFiles, remove_results
from wsi_screen.outputs.results import SlideResult, write_results_of
from wsi_screen.paths import real_path
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.scoring import Scorer
from wsi_screen.qupath import read_objects
from wsi_screen.remote import as_path, is_remote, kind_at
from wsi_screen.slides.formats import Kind, identify
from wsi_screen.slides.pixel_size import check_mpp
from wsi_screen.store.layout import STORE_NAME
from wsi_screen.store.reading import Store
from wsi_screen.store.writing import exclusive
from wsi_screen.vocabulary.loading import load_vocabulary
from wsi_screen.vocabulary.schema import Vocabulary

log = logging.getLogger(__name__)

_CLUSTER_OPTIONS = ("workers", "scheduler", "slurm", "device", "wait_minutes")


@takes(RunOptions)
def run(given: dict[str, Any]) -> list[SlideResult]:
    """Screen slide files, folders or CSV manifests. The arguments are those of `wsi-screen run`.

    None means the pipeline's value, else the default. A slide that fails has `error` set in its result;
    only a fault in the request itself raises.
    """
    options = _over_pipeline(given)
    request: RunOptions = picked(RunOptions, options)
    address = target if is_remote(target := as_path(request.out)) else None
    folder = uploading.local_folder_for(address) if address else target
    domain, vocab, out = request.domain, request.vocab, real_path(folder)
    sources = shared.as_paths(request.slides)
    found = find_slides(sources, cases=request.cases)
    inputs = name_slides(found, out)
    is_cohort = len(inputs) > 1 or is_manifest(sources[0])
    if not is_cohort and identify(sources[0]).kind != Kind.FOLDER:
        inputs = [keep_own_name(found[0], inputs[0], out, overwrite=request.overwrite)]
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
        ResultFiles(out / s.name, file_name(request.name or v.name))
        for s, v in zip(inputs, vocabularies, strict=True)
    ]
    shared.refuse_to_overwrite([vocab, request.roi, *sources], results)

    screening = _Screening(options, request.overwrite, request.progress or Silence(), address)
    models = [
        screening.model_for(s, v, files) for s, v, files in zip(inputs, vocabularies, results, strict=True)
    ]
    names = {files.name for files in results}
    table = names.pop() if len(names) == 1 else MIXED
    cluster = shared.runner_for(**{key: options[key] for key in _CLUSTER_OPTIONS if key in options})
    for slide, files in zip(inputs, results, strict=True):
        SlideFolder(files.folder).enrol(slide.path, files.name, slide.case)
    try:
        with cluster as runner:
            work = zip(inputs, vocabularies, results, models, strict=True)
            outcomes = runner.each_slide(partial(screening.screen, runner), work)
    except BaseException:  # even after Ctrl-C, no table may go on showing the cohort as it was
        with suppress(OutputError):
            update_tables(out, table, is_cohort=is_cohort)
        raise
    concluded = shared.conclude(folder, table, outcomes, is_cohort)
    if address:
        uploading.upload_cohort(out, address)
    return concluded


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
    def __init__(
        self, options: dict[str, Any], overwrite: bool, progress: Progress, address: Path | None
    ) -> None:
        """Each finished slide is uploaded to `address`, if there is one."""
        self._options, self._overwrite, self._progress, self._address = options, overwrite, progress, address
        self._model_name = str(options.get("model", "auto"))
        self._find_model = cache(find_model)
        self._scorers = shared.Scorers()
        self._checked: set[int] = set()

    def model_for(self, slide: SlideInput, vocabulary: Vocabulary, files: ResultFiles) -> tuple[str, str]:
        """The model's source and hash. With `auto`, an existing store keeps the model that wrote it."""
        if slide.refusal or not (is_remote(slide.path) or kind_at(slide.path)):
            return "", ""  # it is about to fail, which needs no download
        if self._model_name == "auto" and not self._overwrite:
            try:
                known = Store(files.folder / STORE_NAME).provenance.model
                return known["source"], known["sha256"]
            except (StoreError, OSError):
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
        job = Job(
            slide.path.absolute(),
            files.folder / STORE_NAME,
            *model,
            settings=replace(settings, mpp=slide.mpp or settings.mpp),
            compute=picked(Compute, self._options),
            uncropped=self._options.get("uncropped", False),
        )
        try:
            if slide.refusal:
                raise StoreError(slide.refusal)
            if not kind_at(slide.path):
                raise SlideError(f"{slide.path}: no such slide file. Check the path.")
            replacing.refuse_if_foreign(job.store)
            files.refuse_if_foreign()
            with exclusive(job.store):
                result = self._encode_and_score(runner, job, vocabulary, files)
                if self._address:
                    uploading.upload_slide(files.folder, self._address, overwrite=self._overwrite)
        except Exception as failure:
            result = SlideResult(slide.name, files.folder, cause_of(failure))
        finally:
            self._progress.end(slide.name)
        SlideFolder(files.folder).remember_run(slide.path, files.name, result.error, bool(slide.refusal))
        return shared.announce(result)

    def _encode_and_score(
        self, runner: Runner, job: Job, vocabulary: Vocabulary, files: ResultFiles
    ) -> SlideResult:
        started, name, home = time.monotonic(), files.folder.name, job.store
        job, left = self._prepare(runner, job)
        encoded, advance = EncodedSlide(job.store), partial(self._progress.advance, name)
        scorer = self._scorers.get(encoded, vocabulary)
        if (done := len(encoded.grid) - sum(left.values())) > 0:
            log.info("%s: %d of %d tiles are already in the store.", name, done, len(encoded.grid))
        self._progress.begin(name, sum(left.values()))
        if runner.is_local:  # one stream, so that reading never pauses between blocks
            encode_blocks(job, list(left), advance)
        else:
            blocks = runner.map(encode_block, [(job, block) for block in left])
            for _, tiles in zip(blocks, left.values(), strict=True):
                advance(tiles)
        runner.call(finish, job.store)
        outputs, seconds = picked(OutputSettings, self._options), time.monotonic() - started
        result = runner.call(write_results_of, job, scorer, files, outputs, seconds)
        if job.store != home:
            remove_results(files.folder, keep=result.files.values())
            replacing.move_in(home)
        replacing.clear(home)
        return result

    def _prepare(self, runner: Runner, job: Job) -> tuple[Job, dict[int, int]]:
        """A store that will replace earlier work is made beside it, which stays until the new is whole."""
        if job.store.exists() or not SlideFolder(job.store.parent).has_work:
            try:
                return job, runner.call(prepare, job)
            except StoreError:
                if not self._overwrite:
                    raise
        job = replace(job, store=replacing.beside(job.store), overwrite=True)
        return job, runner.call(prepare, job)
