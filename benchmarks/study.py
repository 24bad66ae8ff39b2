"""The figures of `wsi-screen study` and of priority. docs/accuracy.md has the results.

python -m benchmarks.study [--work DIR] [MEASURE...]

With --work, the stores are kept, and a second call screens and embeds nothing again.
"""

import argparse
import json
import logging
import tempfile
from csv import DictReader
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.special import expit, ndtri
from sklearn.metrics import roc_auc_score

import wsi_screen
from benchmarks import laboratories
from benchmarks.archive import CELLS_PER_STORE, write_archive
from benchmarks.harness import command, data
from benchmarks.made_up_cases import INPUTS, Field, cric_fields, made_up_cases
from wsi_screen.outputs.detections import write_table
from wsi_screen.query.encoded import EncodedSlide
from wsi_screen.query.findings import find
from wsi_screen.query.priority import evidence_of, priority
from wsi_screen.query.scoring import Scorer
from wsi_screen.study.bags import Bag
from wsi_screen.study.conduct import Protocol, conduct
from wsi_screen.study.folds import folds_of
from wsi_screen.study.learning import POOLINGS, Cases, learn
from wsi_screen.study.statistics import auroc
from wsi_screen.study.validation import cross_validate
from wsi_screen.vocabulary.loading import load_vocabulary

MEASURES = ("dilution", "cric", "lbc", "thyroid", "dinov2", "intervals", "poolings", "scale")
THYROID_FIELD_HEIGHT_UM = 245
DRAWS = 5


class Measures:
    def __init__(self, work: Path) -> None:
        self._work = work

    def thyroid(self) -> None:
        _print(
            "thyroid-bethesda, the bundled embedding",
            wsi_screen.study(self._thyroid, out=self._work / "thyroid"),
        )

    def dinov2(self) -> None:
        labels, out = self._thyroid, self._work / "thyroid"
        wsi_screen.embed(
            out, encoder="hf:facebook/dinov2-small", table="patches", crop_um=THYROID_FIELD_HEIGHT_UM, out=out
        )
        _print(
            "thyroid-bethesda, DINOv2-small",
            wsi_screen.study(labels, table="patches", name="dinov2", out=out),
        )

    def lbc(self) -> None:
        """Each slide's fields are one case."""
        _print("lbc", wsi_screen.study(self._lbc, out=self._work / "lbc"))

    def dilution(self) -> None:
        """The normal cells are drawn from lbc's negative val slides, with the false flags that they have."""
        with tempfile.TemporaryDirectory() as scratch:
            out, cases = laboratories.Measures("morph", None, Path(scratch))._screen_lbc("morph", "val")
            stores = {case: EncodedSlide(out / case / "features.zarr") for case in cases}
            scorer = Scorer(next(iter(stores.values())).head, load_vocabulary(None, "cervical"))
            evidence = {case: evidence_of(find(encoded, scorer)) for case, encoded in stores.items()}
        is_abnormal = [not case.startswith("NILM") for case in evidence]
        normal = np.concatenate([values for case, values in evidence.items() if case.startswith("NILM")])
        rng = np.random.default_rng(0)

        def among(backgrounds: list[np.ndarray]) -> float:
            pairs = zip(evidence.values(), backgrounds, strict=True)
            return roc_auc_score(is_abnormal, [priority(np.append(*pair)) for pair in pairs])

        same = np.mean([among([rng.choice(normal, 30_000)] * len(evidence)) for _ in range(20)])
        apart = np.mean([among([rng.choice(normal, 30_000) for _ in evidence]) for _ in range(20)])
        print(
            f"lbc val, AUROC of priority: {among([[]] * len(evidence)):.3f} undiluted; {same:.3f} among the "
            f"same 30,000 normal cells; {apart:.3f} when each slide has its own draw of them"
        )

    def cric(self) -> None:
        """Only the val fields are new to the encoder."""
        for name, fields in (("val", [f for f in self._cric if f.split == "val"]), ("all", self._cric)):
            areas, shares, marks = [], [], []
            for seed in range(DRAWS):
                cases = made_up_cases(fields, 40, np.random.default_rng(seed))
                outcome = conduct(cases, Protocol("cric", INPUTS, ["negative"]))
                called = [r["case"] for r in outcome.cases if r["predicted"] == r["diagnosis"] == "positive"]
                top = [item["id"] for case in called for item in outcome.evidence[case][:3]]
                shares.append(np.mean([label != "NILM" for label in top]))
                areas.append(outcome.summary["model"]["auroc"])
                marks.append(outcome.summary["confounded"])
            print(
                f"40 made-up cases of CRIC's {name} fields, {DRAWS} draws: AUROC {np.mean(areas):.3f} "
                f"({min(areas):.2f} to {max(areas):.2f}); {np.mean(shares):.0%} of the top three of a "
                f"rightly positive case are abnormal; confounded in {sum(marks)}"
            )

    def poolings(self) -> None:
        """Without atypia is how patches are, and any finding that the bundled model does not know."""
        for has_atypia, count in ((True, 30), (True, 300), (False, 30), (False, 300)):
            made = made_up_cases([f for f in self._cric if f.split == "val"], count, np.random.default_rng(0))
            bags = [
                Bag.of(case.rows().features[:, : None if has_atypia else -2], has_atypia, 500)
                for case in made
            ]
            truth = np.array([case.diagnosis == "positive" for case in made], int)
            cases, areas = Cases(bags, truth, np.array([case.patient for case in made]), 2), []
            for name in (
                name for name in (*POOLINGS, "blend") if has_atypia or name in ("mean", "attention", "blend")
            ):
                members = POOLINGS if name == "blend" else [name]
                result = cross_validate(
                    cases, folds_of(truth, cases.patients), lambda some, m=members: learn(some, m)
                )
                areas.append(f"{name} {result.auroc.value:.2f}")
            print(f"{count} cases, with{'' if has_atypia else 'out'} atypia: {', '.join(areas)}")

    def intervals(self) -> None:
        """For a score that is not fitted, as priority is. Then for a model, against new cases."""
        rng = np.random.default_rng(0)
        for positives, per_patient in ((20, 1), (8, 1), (20, 4)):
            truth, patients, shares = np.arange(40) < positives, np.arange(40) // per_patient, []
            for true in (0.5, 0.8, 0.95):
                noise = 0.5**0.5 * (rng.normal(size=(500, 40))[:, patients] + rng.normal(size=(500, 40)))
                ends = np.array(
                    [auroc(truth, row + truth * ndtri(true) * 2**0.5, patients).interval for row in noise]
                )
                shares.append(f"{((ends[:, 0] <= true) & (true <= ends[:, 1])).mean():.0%} at {true}")
            print(
                f"40 cases, {positives} positive, {per_patient} a patient: intervals hold {', '.join(shares)}"
            )
        hits, truth = [], np.arange(1040) % 2
        for gap in np.repeat([0, 0.3, 0.6], 40):
            bags = [Bag.single(row) for row in rng.normal(size=(1040, 16)) + gap * truth[:, None]]
            cases = Cases(bags, truth, np.arange(1040), 2)
            known, new = cases[np.arange(40)], cases[np.arange(40, 1040)]
            low, high = cross_validate(known, folds_of(known.truth, known.patients)).auroc.interval
            hits.append(low <= roc_auc_score(new.truth, expit(learn(known).logits(new) @ [-1, 1])) <= high)
        print(f"40 cases, a cross-validated model: {np.mean(hits):.0%} of {len(hits)} intervals hold")

    def scale(self, count: int = 300) -> None:
        """A case is one or two of some made-up stores, which link to no slide. Diagnoses are arbitrary."""
        archive, rng = self._work / "archive", np.random.default_rng(0)
        [source] = wsi_screen.run(
            data() / "slides/csf-breast-pap-small.svs",
            domain="cervical",
            out=self._work / "source",
            report=False,
        )
        write_archive(EncodedSlide(source.folder / "features.zarr"), archive, 10)
        stored, rows = wsi_screen.requery(domain="cervical", out=archive, report=False), []
        with tempfile.TemporaryDirectory() as scratch:
            for case in range(count):
                for index in rng.choice(len(stored), 1 + case % 2, replace=False):
                    _link(stored[index], Path(scratch, slide := f"{case}-{index}"))
                    rows.append((slide, case, ("NILM", "HSIL")[case // 2 % 2]))
            write_table(labels := Path(scratch, "diagnoses.csv"), [("slide", "case", "diagnosis"), *rows])
            cost = command("study", labels, "--out", scratch)
        print(f"{count} cases of {len(rows) * CELLS_PER_STORE // count:,} cells on average: {cost}")

    @cached_property
    def _cric(self) -> list[Field]:
        return cric_fields("val") + cric_fields("train")

    @cached_property
    def _thyroid(self) -> Path:
        return self._screened(data() / "measure-only/thyroid-bethesda/cases.csv", "thyroid", "thyroid")

    @cached_property
    def _lbc(self) -> Path:
        rows = [
            (str(data() / "train/lbc" / row["image"]), row["slide"], row["diagnosis"], laboratories.LBC_MPP)
            for row in _rows(data() / "train/lbc/fields.csv")
        ]
        write_table(manifest := self._work / "lbc.csv", [("path", "case", "diagnosis", "mpp"), *rows])
        return self._screened(manifest, "cervical", "lbc")

    def _screened(self, manifest: Path, domain: str, name: str) -> Path:
        stems = (Path(row["path"]).stem for row in _rows(manifest))
        if not all((self._work / name / stem / f"{domain}.json").exists() for stem in stems):
            wsi_screen.run(manifest, domain=domain, out=self._work / name, report=False)
        return manifest


def _link(result: wsi_screen.SlideResult, folder: Path) -> None:
    """A slide that has the store of another, and does not pass for the same picture."""
    folder.mkdir()
    (folder / "features.zarr").symlink_to(result.folder / "features.zarr")
    provenance = result.summary["provenance"] | {"slide_fingerprint": folder.name}
    (folder / "cervical.json").write_text(json.dumps(result.summary | {"provenance": provenance}))


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig") as file:
        return list(DictReader(file))


def _print(name: str, result: wsi_screen.StudyResult) -> None:
    summary, model = result.summary, result.summary["model"]
    print(
        f"{name}: AUROC {model['auroc']} {model['interval']} on {model['cases']} cases, mostly by "
        f"{model['pooling']}; confounded {summary['confounded']}; controls {summary['controls']}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--work", type=Path)
    parser.add_argument("measures", nargs="*", default=MEASURES, help=", ".join(MEASURES))
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch:
        (work := (arguments.work or Path(scratch)).resolve()).mkdir(parents=True, exist_ok=True)
        measures = Measures(work)
        for name in arguments.measures:
            getattr(measures, name)()


if __name__ == "__main__":
    main()
