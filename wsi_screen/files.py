"""Reading users' text files, and writing ours whole or not at all."""

import errno
import hashlib
import logging
import os
import re
import socket
import time
import unicodedata
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from wsi_screen.errors import OutputError, UsageError, WsiScreenError
from wsi_screen.remote import open_binary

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
    # Almost any bytes decode as UTF-16, but real UTF-16 has a zero in every comma and line end.
    encodings = ["utf_32", "utf_16", "utf_16_le"] if b"\0" in data else ["utf_8", "cp1252", "latin_1"]
    matches = from_bytes(data, cp_isolation=encodings, threshold=100, preemptive_behaviour=False)
    # Valid UTF-8 is never an accident, though the library's best guess for a short file can be another.
    match = min(matches, key=lambda own: encodings.index(own.encoding), default=None)
    if match is None or "\0" in str(match):
        raise error(f"{path}: not a text file in a known encoding. Save it as plain text in UTF-8.")
    if match.encoding != "utf_8" and not match.bom and not data.isascii():
        notice = "%s is not in UTF-8, and was read as %s. If letters look wrong, save it as UTF-8."
        logging.getLogger(__name__).warning(notice, path, match.encoding.replace("cp", "Windows-"))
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
    """A scratch path that replaces `path` only if the block ends well."""
    scratch = path.with_name(f".{path.name}.{_HOST}-{os.getpid()}-{uuid.uuid4().hex[:4]}.partial")
    with writing_to(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        clear_leftovers(path.parent)
        try:
            yield scratch
            with scratch.open("rb+") as file:
                os.fsync(file.fileno())
            scratch.replace(path)
        finally:
            with suppress(OSError):
                scratch.unlink()


def clear_leftovers(folder: Path) -> None:
    """Remove the scratch files of writers that were killed, and leave those of writers still at work."""
    for scratch in folder.glob(".*.partial"):
        writer = re.search(r"\.(?:(\w{4})-(\d+)-\w{4}|\w{8})\.partial$", scratch.name)
        with suppress(OSError):
            if writer and _is_abandoned(scratch, *writer.groups()):
                scratch.unlink()


def _is_abandoned(scratch: Path, host: str | None, pid: str) -> bool:
    import psutil

    if host is None or (host == _HOST and not psutil.pid_exists(int(pid))):
        return True  # a name with no writer in it was left by version 0.1
    return time.time() - scratch.stat().st_mtime > _ABANDONED_AFTER_S


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="replace")
