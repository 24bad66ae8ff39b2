"""Reading users' text files, and writing ours whole or not at all."""

import errno
import hashlib
import logging
import os
import re
import shutil
import socket
import time
import unicodedata
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from wsi_screen.errors import OutputError, UsageError, WsiScreenError
from wsi_screen.remote import open_binary

log = logging.getLogger(__name__)

LEASE_S = 60.0
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]
_HOST = hashlib.sha256(os.fsencode(socket.gethostname())).hexdigest()[:4]
_ABANDONED_AFTER_S = 3600
"""For a writer on another machine, of which nothing else can be known."""


def read_text(path: Path, *, max_mb: int, error: type[WsiScreenError] = UsageError) -> str:
    """The file's text with plain line ends, whichever way an editor or spreadsheet encoded it."""
    from charset_normalizer import from_bytes

    try:
        with path.open("rb") as file:
            data = file.read(max_mb * 2**20 + 1)
    except OSError as cause:
        raise error(f"{path}: cannot be read ({cause.strerror}). Check the path.") from None
    if len(data) > max_mb * 2**20:
        raise error(f"{path}: larger than the limit of {max_mb} MB. Check that it is the right file.")
    # A sample of one character leaves nothing to guess from, so the first encoding that fits is taken.
    match = from_bytes(data, steps=1, chunk_size=1, threshold=100, cp_isolation=_ENCODINGS).best()
    if match is None or "\0" in str(match):
        raise error(f"{path}: not a text file in a known encoding. Save it as plain text in UTF-8.")
    if not match.encoding.startswith("utf"):
        log.warning(
            "%s is not in UTF-8, and was read as Windows-1252. If letters look wrong, save it as UTF-8.", path
        )
    text = re.sub(r"\r+\n?", "\n", str(match).lstrip("\ufeff").rstrip("\x1a"))
    if text.startswith("```"):  # pasted with its Markdown fence
        text = re.sub(r"^```.*$", "", text, flags=re.MULTILINE)
    return text


def tidy(text: str) -> str:
    """One spelling for text that looks the same: composed accents, single spaces, nothing invisible."""
    return " ".join(unicodedata.normalize("NFC", re.sub("[\u200b\ufeff]", "", text)).split())


def file_name(text: str) -> str:
    """`text` made safe as one path component on any system. Bytes that were not UTF-8 become `_` too."""
    return re.sub(r'[\x00-\x1f\ud800-\udfff<>:"/\\|?*]', "_", text).strip(". ")[:120] or "_"


def sha256_of(*paths: Path) -> str:
    digest = hashlib.sha256()
    for path in paths:
        with open_binary(path, block_bytes=2**24) as file:
            while piece := file.read(2**22):
                digest.update(piece)
    return digest.hexdigest()


@contextmanager
def writing_to(path: Path) -> Iterator[None]:
    """Turn the system's refusals into advice."""
    try:
        yield
    except OSError as cause:
        full = cause.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        remedy = "Free some space" if full else "Choose a folder you can write to, or mend this one,"
        raise OutputError(
            f"{path}: cannot be written ({cause.strerror or cause}). {remedy} and run the same command "
            "again; finished work is kept."
        ) from None


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A scratch path, for a file or a folder, that replaces `path` only if the block ends well."""
    scratch = path.with_name(f".{path.name}.{_HOST}-{os.getpid()}-{uuid.uuid4().hex[:4]}.partial")
    with writing_to(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        clear_leftovers(path.parent)
        try:
            yield scratch
            if not scratch.is_dir():
                with scratch.open("rb+") as file:
                    os.fsync(file.fileno())
            scratch.replace(path)
        finally:
            _discard(scratch)


def _discard(scratch: Path) -> None:
    with suppress(OSError):
        shutil.rmtree(scratch) if scratch.is_dir() else scratch.unlink()


def clear_leftovers(folder: Path) -> None:
    """Remove the scratch files of writers that were killed, and leave those of writers still at work."""
    for scratch in folder.glob(".*.partial"):
        writer = re.search(r"\.(\w{4})-(\d+)-\w{4}\.partial$", scratch.name)
        with suppress(OSError):
            if writer and _is_abandoned(scratch, *writer.groups()):
                _discard(scratch)


def _is_abandoned(scratch: Path, host: str, pid: str) -> bool:
    import psutil

    is_dead = host == _HOST and not psutil.pid_exists(int(pid))
    return is_dead or time.time() - scratch.stat().st_mtime > _ABANDONED_AFTER_S


@contextmanager
def locked(path: Path, *, wait: bool = True) -> Iterator[None]:
    """Hold the lock file `path`. Without `wait`, raises `filelock.Timeout` if a live process has it.

    The system frees a lock when its holder dies. Some cluster file systems have no such locks, and there it
    is a lease, which others take over once its holder stops renewing it.
    """
    from filelock import BaseFileLock, FileLock, SoftFileLease

    lock: BaseFileLock = FileLock(path, timeout=-1 if wait else 0, fallback_to_soft=False)
    try:
        lock.acquire()
    except OSError as cause:
        if cause.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):
            raise
        lock = SoftFileLease(f"{path}.lease", lease_duration=LEASE_S, timeout=-1 if wait else 1.5 * LEASE_S)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="replace")
