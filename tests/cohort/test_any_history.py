"""Every slide that was asked for is in the cohort table exactly once, with its result or its cause."""

import hashlib
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import wsi_screen
from tests.support import rows_of
from wsi_screen.cohort.tasks import Silence

PATHS = ["may/case.svs", "june/case.svs", "may/Case.tif", "may/case-june.svs", "june/other.svs"]
one_slide = st.sampled_from(PATHS)
some_slides = st.lists(one_slide, min_size=1, max_size=3, unique=True)
domains = st.sampled_from(["cervical", "serous"])


class CtrlC(Silence):
    def begin(self, slide, tiles):
        raise KeyboardInterrupt


class Cohort(RuleBasedStateMachine):
    def __init__(self, scans, parent):
        super().__init__()
        self.root = Path(tempfile.mkdtemp(dir=parent))
        self.out, self.scans = self.root / "out", dict(zip(PATHS, scans, strict=False))
        self.asked, self.names, self.stored = set(), {}, set()
        for path in PATHS:
            (self.root / path).parent.mkdir(exist_ok=True)
            (self.root / path).write_bytes(self.scans[path])

    def screen(self, paths, domain, **options):
        self.asked |= set(paths)
        (manifest := self.root / "list.csv").write_text("\n".join(["path", *paths]))
        return wsi_screen.run(manifest, domain=domain, model="lite", out=self.out, report=False, **options)

    def check(self, domain, results):
        """Each row is what the command said, and each result is of the slide that the name stands for."""
        rows = {row["slide"]: row for row in rows_of(self.out / f"{domain}.cohort.csv")}
        scans = {name: hashlib.sha256(self.scans[path]).hexdigest() for path, name in self.names.items()}
        for result in results:
            row = rows[result.name]
            if result.error:
                assert (row["status"], row["message"]) == ("failed", result.error)
            else:
                assert row["status"] == "done"
                assert {name: int(row[f"count:{name}"]) for name in result.counts} == result.counts
                fingerprint = result.summary["provenance"]["slide_fingerprint"]
                assert scans.get(result.name, fingerprint) == fingerprint

    @initialize(paths=some_slides)
    def begin(self, paths):
        self.run(paths, "cervical", False)

    @rule(paths=some_slides, domain=domains, overwrite=st.booleans())
    def run(self, paths, domain, overwrite):
        results = self.screen(paths, domain, overwrite=overwrite)
        for path, result in zip(paths, results, strict=True):
            assert self.names.setdefault(path, result.name) == result.name
            is_sound = (self.root / path).exists() and (self.root / path).read_bytes() == self.scans[path]
            assert (result.error is None) == is_sound
            self.stored |= {path} if is_sound else set()
        self.check(domain, results)

    @rule(paths=some_slides, domain=domains)
    def run_and_press_ctrl_c(self, paths, domain):
        with suppress(KeyboardInterrupt):
            self.screen(paths, domain, progress=CtrlC())

    @rule(domain=domains)
    def requery(self, domain):
        results = wsi_screen.requery(domain=domain, out=self.out, report=False)
        assert len(results) == len(self.asked)
        assert {r.name for r in results if not r.error} == {self.names[path] for path in self.stored}
        self.check(domain, results)

    @rule(path=one_slide, state=st.sampled_from(["damaged", "gone", "sound"]))
    def change_slide_file(self, path, state):
        (self.root / path).write_bytes(self.scans[path] if state == "sound" else b"II*\0 cut short")
        if state == "gone":
            (self.root / path).unlink()

    @precondition(lambda self: self.stored)
    @rule(data=st.data())
    def lose_a_store(self, data):
        self.stored.remove(path := data.draw(st.sampled_from(sorted(self.stored))))
        shutil.rmtree(self.out / self.names[path] / "features.zarr")

    @precondition(lambda self: self.names)
    @rule(data=st.data())
    def move_a_folder_to_another_disk(self, data):
        folder = self.out / data.draw(st.sampled_from(sorted(self.names.values())))
        if not folder.is_symlink():
            folder.symlink_to(folder.rename(Path(tempfile.mkdtemp(dir=self.root)) / "results"))

    @invariant()
    def every_table_has_every_slide_once(self):
        tables = list(self.out.glob("*.cohort.csv"))
        assert bool(tables) == bool(self.asked)
        assert len(set(self.names.values())) == len(self.names)
        for rows in map(rows_of, tables):
            names = {row["slide"] for row in rows}
            assert len(rows) == len(names) == len(self.asked) and names >= set(self.names.values())
            assert all(row["screened_mm2"] if row["status"] == "done" else row["message"] for row in rows)


def test_every_slide_is_in_every_table_once_after_any_history(scans, tmp_path):
    limits = settings(max_examples=8, stateful_step_count=10, suppress_health_check=list(HealthCheck))
    run_state_machine_as_test(lambda: Cohort(scans, tmp_path), settings=limits)
