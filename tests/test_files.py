import errno
import os
import subprocess
import sys
from contextlib import ExitStack

import pytest
from filelock import Timeout

from wsi_screen import files


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("text", ["µm²", "Pérez Ñ", "–", "id: ÄÖÜ\n", "Søren,“x”\n" * 500])
def test_text_is_read_however_it_was_saved(tmp_path, text, encoding):
    (tmp_path / "a").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert files.read_text(tmp_path / "a", max_mb=1) == text


@pytest.mark.parametrize("text", ["a: \u200b", "乳头状癌", "😀"])
def test_valid_utf_8_is_never_taken_for_another_encoding(tmp_path, text):
    (tmp_path / "a").write_bytes(text.encode())
    assert files.read_text(tmp_path / "a", max_mb=1) == text


_DEAD_NODE = """
import filelock, os, socket, sys
socket.gethostname = lambda: "another-node"
lease = filelock.SoftFileLease(sys.argv[1], lease_duration=0.3)
lease.acquire()
os._exit(0)
"""


def test_without_flock_a_lock_holds_until_its_node_dies(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)
    monkeypatch.setattr(files, "LEASE_S", 0.3)
    subprocess.run([sys.executable, "-c", _DEAD_NODE, tmp_path / "lock.lease"], check=True)
    assert (tmp_path / "lock.lease").exists()
    with files.locked(tmp_path / "lock"):
        pass

    monkeypatch.setattr(files, "LEASE_S", 2.0)
    with files.locked(tmp_path / "lock", wait=False), pytest.raises(Timeout), ExitStack() as second:
        second.enter_context(files.locked(tmp_path / "lock", wait=False))
