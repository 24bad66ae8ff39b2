"""With a real scheduler and worker processes, on loopback."""

import os
import re
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster, WorkerPlugin

import wsi_screen
from tests.support import COMMAND, blocks_written, small_tiled_model, started, wait_until, write_slide
from wsi_screen.extract.plan import Job, prepare
from wsi_screen.paths import usable_cores


@pytest.fixture(scope="module")
def study(tmp_path_factory, specimen):
    folder = tmp_path_factory.mktemp("study")
    write_slide(folder / "slides/large.svs", np.tile(specimen[0], (2, 1, 1)))
    write_slide(folder / "slides/small.svs", specimen[0][200:600, 400:900])
    options = {"domain": "cervical", "model": small_tiled_model(folder / "model"), "report": False}
    expected = tables(wsi_screen.run(folder / "slides", out=folder / "alone", **options))
    return folder / "slides", options, expected


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as connected:
        yield connected


def tables(results):
    return [result.error or result.files["csv"].read_bytes() for result in results]


def test_two_local_workers_give_the_single_process_result(study, tmp_path, monkeypatch):
    slides, options, expected = study
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert tables(wsi_screen.run(slides, out=tmp_path, workers=2, **options)) == expected
    assert "OMP_NUM_THREADS" not in os.environ


@pytest.mark.skipif(usable_cores() < 2, reason="one worker is started for each core")
@pytest.mark.parametrize("moment", ["start", "work"])
def test_ctrl_c_with_workers_gives_one_line_and_leaves_no_process(study, tmp_path, moment):
    def as_in_a_terminal():
        os.setsid()
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    command = [
        *COMMAND,
        "run",
        study[0],
        "--domain",
        "cervical",
        "--model",
        study[1]["model"],
        "--workers",
        "2",
    ]
    with started(
        [*command, "--out", tmp_path], stderr=subprocess.PIPE, text=True, preexec_fn=as_in_a_terminal
    ) as process:
        children = psutil.Process(process.pid).children
        wait_until(
            lambda: (
                len(children()) >= 3
                if moment == "start"
                else blocks_written(tmp_path / "large/features.zarr")
            )
        )
        workers = children()
        os.killpg(process.pid, signal.SIGINT)
        said = process.communicate(timeout=90)[1].splitlines()
    [line] = [line for line in said if not re.match(r"\w+: \d+ of \d+", line)]  # a slow run logs its progress
    assert process.returncode == 130 and "repeat the same command" in line
    wait_until(lambda: not any(map(is_at_work, workers)))


def is_at_work(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def test_an_external_scheduler_gives_it_too_and_spreads_one_slide(study, client, tmp_path):
    slides, options, expected = study
    address = client.scheduler.address
    assert (
        tables(wsi_screen.run(slides / "large.svs", out=tmp_path, scheduler=address, **options))
        == expected[:1]
    )
    assert min(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 2
    assert tables(wsi_screen.requery(domain="cervical", out=tmp_path, scheduler=address)) == expected[:1]


def test_killing_a_worker_loses_nothing_and_doubles_nothing(study, client, tmp_path):
    slides, options, expected = study
    victim = next(iter(client.run(os.getpid).values()))
    with ThreadPoolExecutor() as pool:
        running = pool.submit(
            wsi_screen.run, slides, out=tmp_path, scheduler=client.scheduler.address, **options
        )
        wait_until(lambda: blocks_written(tmp_path / "large/features.zarr") >= 2)
        os.kill(victim, signal.SIGKILL)
        assert blocks_written(tmp_path / "large/features.zarr") < 12
        assert tables(running.result()) == expected


def test_killing_the_client_loses_nothing_and_doubles_nothing(study, client, tmp_path):
    slides, options, expected = study
    address, store = client.scheduler.address, tmp_path / "large/features.zarr"
    arguments = ["run", slides, "--domain", "cervical", "--model", options["model"], "--out", tmp_path]
    with started([*COMMAND, *arguments, "--scheduler", address], stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: blocks_written(store) >= 3)
        process.kill()
    first = min(store.glob("tiles/c.*.0.0"), key=lambda path: path.stat().st_mtime_ns)
    written_at = first.stat().st_mtime_ns
    assert not (tmp_path / "large/cervical.csv").exists()
    assert tables(wsi_screen.run(slides, out=tmp_path, scheduler=address, **options)) == expected
    assert first.stat().st_mtime_ns == written_at


def test_a_remote_workers_warning_reaches_the_client(study, client, tmp_path, caplog):
    def screen():
        address = client.scheduler.address
        return tables(wsi_screen.run(study[0] / "small.svs", out=tmp_path, scheduler=address, **study[1]))

    screen()
    next(tmp_path.glob("small/features.zarr/features/c.*")).write_bytes(b"damaged")
    assert screen() == study[2][1:]
    assert caplog.text.count("a damaged part will be encoded again") == 1


def test_a_worker_with_another_version_is_refused(study, client, tmp_path):
    def claim(version):
        import wsi_screen

        wsi_screen.__version__ = version

    client.wait_for_workers(2)
    client.run(claim, "0.0.1", workers=list(client.nthreads())[:1])
    try:
        with pytest.raises(wsi_screen.WsiScreenError, match=r"is 0\.0\.1, not"):
            wsi_screen.run(study[0], out=tmp_path, scheduler=client.scheduler.address, **study[1])
    finally:
        client.run(claim, wsi_screen.__version__)


def test_a_worker_with_other_weights_is_refused(study, client, tmp_path):
    model = shutil.copytree(study[1]["model"], tmp_path / "model")
    job = Job(study[0] / "small.svs", tmp_path / "features.zarr", str(model), "the client's hash")
    with pytest.raises(wsi_screen.WsiScreenError, match="not the model"):
        client.submit(prepare, job).result()


def test_a_block_that_keeps_killing_workers_fails_only_its_slide(study, client, tmp_path):
    class Poison(WorkerPlugin):
        def setup(self, worker):
            from wsi_screen.slides.tiles import TileReader

            read = TileReader.read
            TileReader.read = lambda reader, index: os._exit(1) if index == 20 else read(reader, index)

    slides, options, expected = study
    client.register_plugin(Poison())
    client.run_on_scheduler(lambda dask_scheduler: setattr(dask_scheduler, "allowed_failures", 1))
    large, small = tables(wsi_screen.run(slides, out=tmp_path, scheduler=client.scheduler.address, **options))
    assert "keeps killing workers" in large and small == expected[1]
