"""Slides and stores in S3. The server is moto, started here on loopback, and nothing else is asked."""

import logging
import os
import shutil
import subprocess
import sys
import uuid
from pathlib import Path

import pytest
import s3fs
from distributed import LocalCluster
from PIL import Image

import wsi_screen
from tests.support import rows_of, write_slide
from wsi_screen import remote
from wsi_screen.api.index import update_index
from wsi_screen.api.uploading import local_folder_for
from wsi_screen.errors import RemoteError, SlideError, UsageError
from wsi_screen.slides.opening import open_slide
from wsi_screen.slides.tiles import TileReader
from wsi_screen.store.reading import Store
from wsi_screen.store.writing import update_slide

ThreadedMotoServer = pytest.importorskip("moto.server", reason="moto is not installed").ThreadedMotoServer
boto3 = pytest.importorskip("boto3")

OPTIONS = {"domain": "cervical", "model": "lite"}


@pytest.fixture(scope="module")
def s3():
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
            patch.delenv(name)
        settings = {
            "ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
            **{"ACCESS_KEY_ID": "dummy", "SECRET_ACCESS_KEY": "dummy", "DEFAULT_REGION": "us-east-1"},
            **{"CONFIG_FILE": os.devnull, "SHARED_CREDENTIALS_FILE": os.devnull},
            "EC2_METADATA_DISABLED": "true",
        }
        for name, value in settings.items():
            patch.setenv(f"AWS_{name}", value)
        patch.setenv("no_proxy", "127.0.0.1")
        patch.setattr(remote, "RETRY_AFTER_S", (0, 0))
        s3fs.S3FileSystem.clear_instance_cache()
        yield boto3.Session().client("s3")
    server.stop()


@pytest.fixture
def upload(s3):
    """Copy a file or a folder into a new bucket, and give its address."""
    s3.create_bucket(Bucket=(bucket := uuid.uuid4().hex))

    def upload(path, key):
        for file in [path] if path.is_file() else filter(Path.is_file, path.rglob("*")):
            s3.put_object(
                Bucket=bucket, Key=(key / file.relative_to(path)).as_posix(), Body=file.read_bytes()
            )
        return f"s3://{bucket}/{key}"

    return upload


def cells(result):
    assert result.error is None
    return result.files["csv"].read_bytes()


def fail_fetches(patch, times):
    fetch, left = s3fs.S3File.read, [ConnectionResetError("reset by peer")] * times

    def flaky(file, size):
        if left:
            raise left.pop()
        return fetch(file, size)

    patch.setattr(s3fs.S3File, "read", flaky)
    return left


def test_a_folder_of_slides_gives_the_local_cells_and_names_what_it_cannot_read(
    upload, screened_once, tmp_path
):
    slide, local = screened_once
    (other := tmp_path / "other").write_bytes(bytes(128) + b"DICM")
    (notes := tmp_path / "notes").write_text("no slide")
    upload(other, "scans/may/IM0001"), upload(notes, "scans/b.mrxs"), upload(notes, "scans/notes.txt")
    folder = upload(slide, "scans/may/case.svs").removesuffix("/may/case.svs")
    # The command line hands over a Path, in which the two slashes have become one.
    mrxs, dicom, case = wsi_screen.run(Path(folder), out=tmp_path / "out", **OPTIONS)
    assert cells(case) == cells(local) and case.summary["report_has_pictures"]
    assert "Copy this slide to a disk" in mrxs.error and "Copy this slide to a disk" in dicom.error
    again = wsi_screen.requery(case.folder, domain="cervical", out=tmp_path / "out")
    assert again[0].summary["report_has_pictures"]
    wsi_screen.run(slide, out=tmp_path / "out", report=False, **OPTIONS)
    assert len(rows_of(tmp_path / "out/cervical.cohort.csv")) == 3


def test_manifests_list_addresses_and_lie_at_them_and_workers_read_them(upload, screened_once, tmp_path):
    slide, local = screened_once
    address = upload(slide, "study/scans/case.svs")
    (manifest := tmp_path / "m.csv").write_text(
        f"path,id\n{address},whole\nscans/case.svs,relative\ngone.svs,"
    )
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(n_workers=1, threads_per_worker=1, **loopback) as cluster:
        options = {"out": tmp_path / "out", "scheduler": cluster.scheduler_address, "report": False}
        whole, relative, gone = wsi_screen.run(upload(manifest, "study/m.csv"), **options, **OPTIONS)
    assert cells(whole) == cells(relative) == cells(local) and "no such slide" in gone.error


def test_stores_are_requeried_searched_and_exported_where_they_lie(upload, out, screened_once, tmp_path):
    shutil.copytree(out / "case", out / "lost", ignore=shutil.ignore_patterns("features.zarr"))
    shutil.copytree(out / "case", out / "torn", ignore=shutil.ignore_patterns("c.0.0.0"))
    archive, here = upload(out, "archive"), tmp_path / "here"
    case, lost, torn = wsi_screen.requery(archive, domain="cervical", out=here, report=False)
    assert cells(case) == cells(screened_once[1]) and "not there" in lost.error and torn.error
    assert wsi_screen.requery(domain="serous", out=here, report=False)[0].error is None

    found, expected = (
        wsi_screen.search("large nucleus", where, out=here, top=5) for where in (archive, out / "case")
    )
    assert [(m.id, m.score) for m in found.matches] == [(m.id, m.score) for m in expected.matches]
    assert found.failures.keys() == {"lost", "torn"}
    assert update_index(here).slides == 1
    assert [m.id for m in wsi_screen.search("large nucleus", out=here, top=5).matches] == [
        m.id for m in expected.matches
    ]
    assert wsi_screen.cells(f"{archive}/case/features.zarr").equals(wsi_screen.cells(out / "case"))
    there, local = wsi_screen.inspect(f"{archive}/case"), wsi_screen.inspect(out / "case")
    assert there == local | {"path": f"{archive}/case/features.zarr"}


@pytest.mark.parametrize("name", ["deflate.svs", "field.png"])
def test_pixels_are_the_local_ones_after_two_dropped_connections(
    upload, specimen, tmp_path, monkeypatch, name
):
    pixels, path = specimen[0][:400, :600], tmp_path / name
    if name.endswith("png"):
        Image.fromarray(pixels).save(path)
    else:
        write_slide(path, pixels, compression="zlib", compressionargs={})
    address, left = remote.as_path(upload(path, name)), fail_fetches(monkeypatch, 2)
    with open_slide(address, mpp=0.5) as slide:
        read, lost = slide.read((0, 0, 600, 400), (600, 400))
        assert slide.reader.name == ("pillow" if name.endswith("png") else "tiffslide")
    assert (read == pixels).all() and not lost and not left


def test_an_outage_fails_the_slide_and_is_never_taken_for_damaged_tiles(
    upload, screened_once, tmp_path, monkeypatch
):
    slide, local = screened_once
    address, read = upload(slide, "case.svs"), TileReader.read
    with monkeypatch.context() as patch:
        patch.setattr(TileReader, "read", lambda *arguments: fail_fetches(patch, 1000) and read(*arguments))
        [failed] = wsi_screen.run(address, out=tmp_path, **OPTIONS)
    assert "cannot be reached (reset by peer)" in failed.error
    [resumed] = wsi_screen.run(address, out=tmp_path, report=False, **OPTIONS)
    assert cells(resumed) == cells(local) and resumed.summary["area_mm2"]["unreadable"] == 0


def test_a_store_out_of_reach_is_not_called_damaged(upload, out, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError("Access Denied")

    address = upload(out / "case", "case")
    monkeypatch.setattr(s3fs.S3File, "read", refuse)
    with pytest.raises(RemoteError, match=r"Access Denied.*credentials"):
        wsi_screen.inspect(address)


def test_run_uploads_finished_slides_and_replaces_none_unasked(upload, specimen, tmp_path, monkeypatch):
    ours, theirs = (
        write_slide(tmp_path / folder / "case [1].svs", specimen[0][top : top + 200, 300:500])
        for folder, top in (("ours", 200), ("theirs", 400))
    )
    (tmp_path / "ours/bad.svs").write_text("no slide")
    address, options = upload(ours, "unrelated").replace("unrelated", "results"), {"report": False, **OPTIONS}

    def stored():
        results = wsi_screen.requery(
            address, domain="cervical", out=tmp_path / uuid.uuid4().hex, report=False
        )
        return [result.error or cells(result) for result in results]

    monkeypatch.chdir(tmp_path)
    for _ in range(2):
        bad, first = wsi_screen.run(ours.parent, out=address, **options)
    assert stored() == [bad.error, cells(first)]
    table = first.folder.parent / "cervical.cohort.csv"
    assert (remote.as_path(address) / table.name).read_bytes() == table.read_bytes()

    monkeypatch.chdir(theirs.parent)  # as from another machine
    assert "was not uploaded" in wsi_screen.run(theirs, out=address, **options)[0].error
    assert stored()[1] == cells(first)
    [second] = wsi_screen.run(theirs, out=address, overwrite=True, **options)
    assert stored() == [bad.error, cells(second)] and cells(second) != cells(first)
    assert (remote.as_path(address) / table.name).read_bytes() == table.read_bytes()


@pytest.fixture
def beside_the_slide(s3, upload, specimen, tmp_path, monkeypatch):
    """Results sent to the folder that holds the slide: how to run, and what the bucket holds."""
    monkeypatch.chdir(tmp_path)
    slide = write_slide(tmp_path / "local.svs", specimen[0][200:400, 300:500])
    (notes := tmp_path / "notes").write_text("{}")
    for key in ("c [1]/notes.json", "c [1]/c [1].geojson", "c [1]/features.zarr.txt", "c 1/cervical.csv"):
        upload(notes, key)
    address = upload(slide, "c [1]/c [1].svs")
    bucket = address.split("/")[2]

    def run(**options):
        return wsi_screen.run(address, out=f"s3://{bucket}", report=False, **OPTIONS | options)[0]

    def objects():
        return {entry["Key"]: entry["ETag"] for entry in s3.list_objects_v2(Bucket=bucket)["Contents"]}

    return run, objects


def test_overwrite_replaces_only_what_we_wrote(beside_the_slide):
    run, objects = beside_the_slide
    theirs = objects()
    assert run(overwrite=True, name="earlier").error is None
    assert run(overwrite=True, mpp=0.45).error is None
    assert "did not write this" in run(overwrite=True, mpp=0.45, name="c [1]").error
    now = objects()
    assert theirs.items() <= now.items() and "c [1]/cervical.csv" in now
    assert not [key for key in now if "earlier" in key or ".replacement" in key]


def test_old_results_stay_until_the_new_are_whole(beside_the_slide, monkeypatch):
    run, objects = beside_the_slide
    run()
    before = objects()

    def fail_on(method, ending):
        original = getattr(s3fs.S3FileSystem, method)

        async def flaky(fs, source, target, **options):
            if target.endswith(ending):
                raise ConnectionResetError
            await original(fs, source, target, **options)

        with monkeypatch.context() as patch:
            patch.setattr(s3fs.S3FileSystem, method, flaky)
            assert "cannot be reached" in run(overwrite=True, mpp=0.45).error

    fail_on("_put_file", "cervical.json")
    assert before.items() <= objects().items()
    fail_on("_cp_file", "cervical.csv")
    assert "c [1]/.replacement/features.zarr/zarr.json" in objects()
    assert run(overwrite=True, mpp=0.45).error is None
    assert objects().keys() == before.keys() and objects() != before


def test_addresses_that_look_alike_have_their_own_local_folders(s3):
    alike = ("study/one", "study_one", "Study_one", "study/one/")
    one, *others, same = (local_folder_for(remote.as_path(f"s3://bucket/{key}")) for key in alike)
    assert one == same and len({str(folder).lower() for folder in (one, *others)}) == 3


def test_results_outlive_the_library_of_their_slides_storage(s3, out):
    store, address = Store(out / "case/features.zarr"), "s3://bucket/case.svs"
    update_slide(store, store.provenance.slide | {"path": address})
    (out / "case/.slide.json").unlink()
    code = "import sys; sys.modules['s3fs'] = None; from wsi_screen.cli.main import main; main()"

    def command(*arguments):
        words = [sys.executable, "-c", code, *arguments, "--domain", "cervical", "--out", out]
        return subprocess.run(words, capture_output=True, text=True)

    requeried, refused = command("requery"), command("run", address)
    assert requeried.returncode == 0 and "no cell pictures" in requeried.stderr
    assert refused.returncode == 2 and "[s3] extra" in refused.stderr


def test_mistakes_with_addresses(s3, slide, tmp_path):
    with pytest.raises(UsageError, match="only `run` writes to object storage"):
        wsi_screen.requery(out="s3://bucket/out", domain="cervical")
    with pytest.raises(UsageError, match="no feature store here"):
        wsi_screen.requery("s3://no-such-bucket/out", domain="cervical", out=tmp_path)
    with pytest.raises(SlideError, match="no such file"):
        wsi_screen.inspect("s3://no-such-bucket/a.svs", model="lite")
    with pytest.raises(UsageError, match="kind of address"):
        remote.as_path("nonsense://a/b.svs")
    assert remote.as_path(slide.as_uri()) == slide and remote.as_path("C:/scans") == Path("C:/scans")
