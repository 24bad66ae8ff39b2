"""Encode slides, then score them."""

import logging
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from wsi_screen.api import shared, uploading
from wsi_screen.api.screening import Screening
from wsi_screen.api.tables import MIXED, update_tables
from wsi_screen.cohort.folders import SlideFolder
from wsi_screen.cohort.inputs import SlideInput, find_slides, keep_own_name, name_slides
from wsi_screen.cohort.manifest import is_manifest
from wsi_screen.errors import OutputError, UsageError
from wsi_screen.files import file_name
from wsi_screen.networks.runtime.choice import check_device, resolve_device
from wsi_screen.options import (
    RunOptions,
    picked,
    takes,
)
from wsi_screen.outputs.files import ResultFiles
from wsi_screen.outputs.results import SlideResult
from wsi_screen.paths import real_path
from wsi_screen.qupath import read_objects
from wsi_screen.remote import as_path, is_remote
from wsi_screen.slides.formats import Kind, identify
from wsi_screen.slides.pixel_size import check_mpp
from wsi_screen.vocabulary.loading import load_vocabulary
from wsi_screen.vocabulary.schema import Vocabulary

log = logging.getLogger(__name__)

_CLUSTER_OPTIONS = ("workers", "scheduler", "slurm", "device", "wait_minutes")
_ONLY_CYTOSPM_HAS_SEEN = ("thyroid", "urinary", "serous", "respiratory")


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
    out, sources = real_path(folder), shared.as_paths(request.slides)
    found = find_slides(sources, cases=request.cases)
    slides = name_slides(found, out)
    is_cohort = len(slides) > 1 or is_manifest(sources[0])
    if not is_cohort and identify(sources[0]).kind != Kind.FOLDER:
        slides = [keep_own_name(found[0], slides[0], out, overwrite=request.overwrite)]
    vocabularies = _vocabularies(slides, request)
    results = [
        ResultFiles(out / slide.name, file_name(request.name or vocabulary.name))
        for slide, vocabulary in zip(slides, vocabularies, strict=True)
    ]
    shared.refuse_to_overwrite([request.vocab, request.roi, *sources], results)

    screening = Screening(options, address)
    models = list(map(screening.model_for, slides, vocabularies, results))
    if request.model in (None, "auto"):
        _name_the_papers_model(vocabularies, [source for source, _ in models])
    names = {files.name for files in results}
    table = names.pop() if len(names) == 1 else MIXED
    cluster = shared.runner_for(**{key: options[key] for key in _CLUSTER_OPTIONS if key in options})
    for slide, files in zip(slides, results, strict=True):
        SlideFolder(files.folder).enrol(slide.path, files.name, slide.case)
    try:
        with cluster as runner:
            work = zip(slides, vocabularies, results, models, strict=True)
            outcomes = runner.each_slide(partial(screening.screen, runner), work)
    except BaseException:  # even after Ctrl-C, no table may go on showing the cohort as it was
        with suppress(OutputError):
            update_tables(out, table, is_cohort=is_cohort)
        raise
    concluded = shared.conclude(folder, table, outcomes, is_cohort=is_cohort, report=request.report)
    if address:
        uploading.upload_cohort(out, address)
    return concluded


def _vocabularies(slides: list[SlideInput], request: RunOptions) -> list[Vocabulary]:
    lacking = [slide for slide in slides if not (slide.domain or request.domain or request.vocab)]
    if 0 < len(lacking) < len(slides):
        raise UsageError(
            f"{lacking[0].path}: it has no domain in the manifest. Fill that in, or give --domain."
        )
    vocabulary_for = cache(partial(load_vocabulary, request.vocab))
    return [vocabulary_for(slide.domain or request.domain) for slide in slides]


def _name_the_papers_model(vocabularies: list[Vocabulary], models: list[str]) -> None:
    domains = {v.domain for v, model in zip(vocabularies, models, strict=True) if model == "morph"}
    if unseen := [domain for domain in _ONLY_CYTOSPM_HAS_SEEN if domain in domains]:
        log.info(
            "morph has seen no %s diagnoses. The paper's model has: --model cytospm, with another --out.",
            " or ".join(unseen),
        )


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
