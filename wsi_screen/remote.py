"""Slides and stores at `s3://` and other fsspec addresses.

An address is held as a `UPath`, which has the methods of a `Path` and is typed as one. fsspec is imported
only when an address is given. A password or a signature moves into the path's storage options, so that a
path can be printed and stored anywhere.
"""

import io
import os
import re
import threading
import time
from base64 import b64encode
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, TypeVar, cast
from urllib.parse import parse_qsl, unquote_to_bytes, urlsplit

from wsi_screen.errors import RemoteError, UsageError, WsiScreenError

T = TypeVar("T")

RETRY_AFTER_S = (1.0, 4.0)
"""On top of any retries of the storage's own library."""
_CACHE_BYTES = 2**25
# One slash will do, since `Path` and the command line make one of two. A drive has a single letter.
_ADDRESS = re.compile(r"([a-z][a-z0-9+]+):[/\\]+(.*)", re.DOTALL | re.IGNORECASE)
_SECRET = re.compile(r"(?<=:/)(/?)[^/\s]*@|\?[^\s'\"]+")
_given = threading.local()
"""The addresses that this thread was given, by what a store, a record or tifffile says of them."""


class CutOff(BaseException):
    """The storage stopped answering while a slide was read.

    Readers take any `Exception` for a damaged tile, and go on without that area. This passes them all, and
    `reaching` turns it into a `RemoteError`.
    """


def as_path(given: str | Path, *, to_read: bool = True) -> Path:
    """Without `to_read`, an address is only a name, and its storage's library need not be installed."""
    if not isinstance(given, str) and is_remote(given) and hasattr(given, "storage_options"):
        return given
    if "::" in (text := str(given)).partition("/")[0] and ":/" in text:
        raise UsageError(
            f"{without_secrets(text)}: chained addresses are not read. Give the last part alone."
        )
    if not (address := _ADDRESS.fullmatch(text)) or os.path.lexists(text.partition("/")[0]):
        return Path(given)
    protocol, rest = address[1].lower(), address[2]
    if protocol == "file":
        return Path("/", rest)
    if protocol == "ftp" and to_read:  # its library has one connection, which threads cannot share
        raise UsageError(f"{without_secrets(text)}: FTP is not read. Copy the files, or mount the server.")
    if text in vars(_given):
        return vars(_given)[text]
    from upath import UPath

    # Another process may add a store at any time. The web has no listings, and takes no such option.
    url, options = f"{protocol}://{rest}", dict[str, Any](use_listings_cache=False)
    try:
        if protocol in ("http", "https"):
            url, options = _web_address(url)
        if re.match(r"\w+://[^/]*:[^/]*@", str(path := UPath(url, **options))):
            raise UsageError(f"{without_secrets(url)}: give its credentials in the storage's own settings.")
        if to_read:
            path.fs  # noqa: B018 (which imports the protocol's library)
    except (ImportError, ValueError, OSError) as cause:
        remedy = "Install wsi-screen with its [s3] extra." if protocol == "s3" else "See fsspec's manual."
        raise UsageError(
            without_secrets(f"{url} cannot be read ({cause}): check this kind of address. {remedy}")
        ) from None
    return remember(cast(Path, path)) if to_read else cast(Path, path)


def _web_address(url: str) -> tuple[str, dict[str, Any]]:
    """The address without its user, password and query, and the options that send those."""
    parts, options = urlsplit(url), dict[str, Any]()
    login, _, host = parts.netloc.rpartition("@")
    if login:
        secret = b64encode(unquote_to_bytes(login if ":" in login else f"{login}:"))
        options["headers"] = {"Authorization": f"Basic {secret.decode()}"}
    if parts.query:
        options["params"] = parse_qsl(parts.query, keep_blank_values=True)
    return f"{parts.scheme}://{host}{parts.path}", options


def as_text(path: Path) -> str:
    """To be stored. For SFTP, SMB and HDFS, `str` leaves out the server together with the password."""
    options = getattr(path, "storage_options", {})
    host, port = options.get("host", ""), options.get("port")
    server = f"{host}:{port}" if port else host
    return str(path).replace(":///", f"://{server}/", 1) if host else str(path)


def remember(path: Path) -> Path:
    """Let `as_path` reach it by `as_text(path)` or `str(path)`, in this thread alone."""
    if is_remote(path) and cast(Any, path).storage_options.keys() - {"use_listings_cache"}:
        vars(_given).update(dict.fromkeys((as_text(path), str(path)), path))
    return path


def without_secrets(text: str) -> str:
    """For text that may quote a whole address, such as a library's message."""
    return _SECRET.sub(lambda match: match[1] or "", text)


def is_remote(path: Path) -> bool:
    return not isinstance(path, Path)


def to_write_in(given: str | Path) -> Path:
    if is_remote(path := as_path(given)):
        raise UsageError(
            f"{path}: only `run` writes to object storage. To read the stores there, give the address as an "
            "argument, and a local folder for the results."
        )
    return path


@contextmanager
def reaching(path: Path) -> Iterator[None]:
    """Turn the failures of an address into advice. Each storage library has its own."""
    try:
        yield
    except CutOff as cut:
        raise RemoteError(*cut.args) from None
    except Exception as cause:
        if not is_remote(path) or isinstance(cause, WsiScreenError | MemoryError):
            raise
        raise RemoteError(advice(path, cause)) from None  # its traceback would quote a signature


def advice(path: Path, cause: BaseException) -> str:
    if isinstance(cause, FileNotFoundError):
        return f"{path}: there is nothing at this address. Check it, and any password or signature."
    said = " ".join(without_secrets(str(cause)).split()) or type(cause).__name__
    return (
        f"{path}: cannot be reached ({said}). Check the network, the endpoint and the credentials, on every "
        "worker too, and repeat the command: finished work is kept."
    )


def kind_at(path: Path) -> str | None:
    """`file`, `directory`, or None if it is neither. Unlike `is_file`, it takes no outage for a no."""
    if not is_remote(path):
        return "directory" if os.path.isdir(path) else "file" if os.path.isfile(path) else None  # noqa: PTH112, PTH113
    with reaching(path), suppress(FileNotFoundError):
        return _with_retries(lambda: cast(Any, path).fs.info(cast(Any, path).path)["type"])
    return None


def remove(file: Path) -> None:
    """`UPath.unlink` would take the brackets in a name for a pattern, and so match another slide's file."""
    with suppress(FileNotFoundError):
        cast(Any, file).fs.rm_file(cast(Any, file).path) if is_remote(file) else file.unlink()


def size_and_mtime(path: Path) -> list[int]:
    with reaching(path):
        status = path.stat()
    return [status.st_size, status.st_mtime_ns]


def bytes_under(folder: Path) -> int:
    if not is_remote(folder):
        return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
    with reaching(folder):
        files = cast(Any, folder).fs.find(cast(Any, folder).path, detail=True)
    return sum(file["size"] for file in files.values())


def open_binary(path: Path, block_bytes: int = 2**20) -> BinaryIO:
    """A remote file is fetched a block at a time, as it is read."""
    return cast(BinaryIO, _RemoteFile(path, block_bytes)) if is_remote(path) else path.open("rb")


class _RemoteFile(io.RawIOBase):
    def __init__(self, path: Path, block_bytes: int) -> None:
        self.name, self._path = str(remember(path)), path
        cache = {"cache_type": "blockcache", "cache_options": {"maxblocks": _CACHE_BYTES // block_bytes}}
        self._file = self._or_cut_off(lambda: cast(Any, path).open("rb", block_size=block_bytes, **cache))

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        start, target = self.tell(), memoryview(buffer).cast("B")

        def read() -> bytes:
            self._file.seek(start)
            return self._file.read(len(target))

        data = self._or_cut_off(read)
        target[: len(data)] = data
        return len(data)

    def _or_cut_off(self, attempt: Callable[[], T]) -> T:
        try:
            return _with_retries(attempt)
        except Exception as cause:
            raise CutOff(advice(self._path, cause)) from None


def _with_retries(attempt: Callable[[], T]) -> T:
    for pause_s in RETRY_AFTER_S:
        try:
            return attempt()
        except (FileNotFoundError, PermissionError):
            raise
        except Exception:
            time.sleep(pause_s)
    return attempt()
