"""One slide of a `run`: choose its model, encode what is left, score it, and put the results in place."""

import logging
import time
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from wsi_screen.api import shared, uploading
from wsi_screen.cohort import replacing
from wsi_screen.cohort.folders import SlideFolder
from wsi_screen.cohort.inputs import SlideInput
from wsi_screen.cohort.tasks import Runner, Silence, cause_of
from wsi_screen.errors import SlideError, StoreError, UsageError
from wsi_screen.extract.blocks import encode_block, encode_blocks
from wsi_screen.extract.plan import Compute, Job, prepare
from wsi_screen.heads.head import Head
from wsi_screen.networks.catalog import find_model, source_of
from wsi_screen.options import EncodeSettings, OutputSettings, picked
from wsi_screen.outputs.files import ResultFiles, remove_results
from wsi_screen.outputs.results import SlideResult, write_results_of
from wsi_screen.paths import real_path
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.finishing import finish
from wsi_screen.query.scale import check_scale
from wsi_screen.query.scoring import Scorer
from wsi_screen.remote import as_text, is_remote, kind_at, size_and_mtime
from wsi_screen.store.layout import STORE_NAME
from wsi_screen.store.reading import Store
from wsi_screen.store.writing import exclusive
from wsi_screen.vocabulary.schema import Vocabulary

log = logging.getLogger(__name__)


class Screening:
    def __init__(self, options: dict[str, Any], address: Path | None) -> None:
        """Each finished slide is uploaded to `address`, if there is one."""
        self._options, self._address = options, address
        self._overwrite, self._progress = (
            options.get("overwrite", False),
            options.get("progress") or Silence(),
        )
        self._model_name = str(options.get("model", "auto"))
        self._find_model = cache(find_model)
        self._scorers = shared.Scorers()
        self._checked: set[int] = set()

    def model_for(self, slide: SlideInput, vocabulary: Vocabulary, files: ResultFiles) -> tuple[str, str]:
        """The model's source and identity. With `auto`, an existing store keeps the model that wrote it."""
        if slide.refusal or not (is_remote(slide.path) or kind_at(slide.path)):
            return "", ""  # it is about to fail, which needs no download
        if self._model_name == "auto" and not self._overwrite:
            try:
                known = Store(files.folder / STORE_NAME).provenance.model
                return known["source"], known["identity"]
            except (StoreError, OSError):
                pass
        model = self._find_model(self._model_name)
        if (
            model.spec.architecture == "morph"
            and self._options.get("model_mpp", model.spec.mpp) != model.spec.mpp
        ):
            raise UsageError(
                f"{model.spec.name} judges cells by their true size, and so takes no --model-mpp. If the "
                "slide's own pixel size is wrong, give --mpp."
            )
        if id(vocabulary) not in self._checked:  # a fault in the text must show before the long work
            Scorer(Head.of(model), vocabulary)
            self._checked.add(id(vocabulary))
        return source_of(self._model_name, model), model.identity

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
        if (done := encoded.store.tiles_in_all - sum(left.values())) > 0:
            log.info("%s: %d of %d tiles are already in the store.", name, done, encoded.store.tiles_in_all)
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
                if not (self._overwrite or _corrects_pixel_size(job)):
                    raise
        job = replace(job, store=replacing.beside(job.store), overwrite=True)
        return job, runner.call(prepare, job)


def _corrects_pixel_size(job: Job) -> bool:
    """A store whose pixel size failed its check asked for this --mpp, and is worth nothing beside it."""
    with suppress(StoreError):
        encoded = EncodedSlide(job.store)
        known = encoded.provenance.slide
        is_same = known["path"] == as_text(real_path(job.slide)) and known[
            "size_and_mtime"
        ] == size_and_mtime(job.slide)
        return bool(job.settings.mpp and is_same and check_scale(encoded))
    return False
