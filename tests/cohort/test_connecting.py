"""Clusters that cannot do the work. Each scheduler is the test's own, on loopback."""

import os
from collections import Counter

import pytest
import yaml
from dask.utils import parse_bytes
from distributed import LocalCluster

import wsi_screen
from tests.support import rows_of
from wsi_screen.cohort import cluster
from wsi_screen.cohort.connecting import slurm_cluster
from wsi_screen.cohort.pipeline import Pipeline
from wsi_screen.extract.plan import Compute

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


@pytest.fixture
def run_with(put, tmp_path):
    def run_with(**settings):
        (preset := tmp_path / "preset.yaml").write_text(yaml.safe_dump(settings))
        slides = [put("a.svs"), put("b.svs")]
        wsi_screen.run(slides, domain="cervical", model="lite", out=tmp_path / "out", pipeline=preset)

    return run_with


def test_a_run_gives_up_on_workers_that_never_come_and_lists_its_slides(run_with, tmp_path):
    message = r"no workers for 0\.001 minutes.*dask worker"
    with (
        LocalCluster(n_workers=0, **LOOPBACK) as empty,
        pytest.raises(wsi_screen.WsiScreenError, match=message),
    ):
        run_with(scheduler=empty.scheduler_address, wait_minutes=0.001)
    rows = rows_of(tmp_path / "out/cervical.cohort.csv")
    assert Counter(row["status"] for row in rows) == {"failed": 2} and "not finished" in rows[0]["message"]


def test_workers_that_dask_has_paused_are_not_waited_for_either(run_with):
    options = {"n_workers": 1, "processes": False, "protocol": "tcp", "memory_limit": "10MB", **LOOPBACK}
    with (
        LocalCluster(worker_dashboard_address="127.0.0.1:0", silence_logs=50, **options) as starved,
        pytest.raises(wsi_screen.WsiScreenError, match="lack of memory"),
    ):
        run_with(scheduler=starved.scheduler_address, wait_minutes=0.001)


@pytest.mark.parametrize(
    ("sbatch", "message"),
    [
        ("echo 'sbatch: error: invalid partition' >&2; exit 1", "did not take the jobs .*invalid partition"),
        ("echo Submitted batch job 7", "no workers for .*sacct"),
    ],
)
def test_slurm_jobs_that_are_refused_or_never_start(run_with, tmp_path, monkeypatch, caplog, sbatch, message):
    for command, script in (("sbatch", sbatch), ("scancel", "true")):
        (tmp_path / command).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / command).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    with pytest.raises(wsi_screen.WsiScreenError, match=message):
        run_with(
            slurm=Pipeline.load("slurm").slurm | {"jobs": 2, "scheduler_options": LOOPBACK},
            wait_minutes=0.001,
        )
    assert "Traceback" not in caplog.text


def test_the_presets_load_and_slurm_workers_have_room(tmp_path):
    assert Pipeline.load("laptop").threads == 4 and Pipeline.load("server").workers == 8
    slurm = Pipeline.load("slurm").slurm
    assert parse_bytes(slurm["memory"]) / slurm["processes"] >= 4e9
    with slurm_cluster(
        slurm | {"scheduler_options": LOOPBACK, "job_script_prologue": ["module load x"]}
    ) as jobs:
        assert all(
            line in jobs.job_script() for line in ("--cpus-per-task=16", "PAUSE=False", "module load x")
        )
    (tmp_path / "p.yaml").write_text("wokers: 2")
    with pytest.raises(wsi_screen.UsageError, match="`wokers` is not a known setting"):
        Pipeline.load(tmp_path / "p.yaml")


@pytest.mark.parametrize(
    ("device", "neighbours", "local_number", "expected"),
    [
        ("cpu", 16, None, ("cpu", 1)),
        ("cpu", 1, None, ("cpu", 1)),
        ("auto", 1, None, ("auto", 32)),
        ("auto", 4, None, ("auto", 8)),
        ("auto", 2, 1, ("cuda:1", 16)),
        ("cpu", 4, 3, ("cpu", 8)),
    ],
)
def test_a_workers_share_of_a_node_with_gpus(monkeypatch, device, neighbours, local_number, expected):
    monkeypatch.setattr(cluster, "gpu_count", lambda: 2)
    monkeypatch.setattr(cluster, "usable_cores", lambda: 32)
    monkeypatch.setattr(os, "cpu_count", lambda: 32)
    share = cluster.share_of_machine(Compute(device=device), neighbours, local_number)
    assert (share.device, share.threads) == expected
