"""Pinned files from Hugging Face: checked, and cached whole or not at all."""

import hashlib
import logging
import os
from dataclasses import dataclass
from pathlib import Path

from wsi_screen.errors import ModelError
from wsi_screen.files import atomic
from wsi_screen.paths import cache_folder

log = logging.getLogger(__name__)

_CONNECT_TIMEOUT_S = 5
_STALL_TIMEOUT_S = 60


@dataclass(frozen=True)
class HubFile:
    repo: str
    revision: str
    name: str
    sha256: str | None = None

    @property
    def path(self) -> Path:
        return cache_folder() / "hub" / self.repo.replace("/", "--") / self.revision / self.name

    def fetch(self) -> Path:
        """The cached file, downloaded first if need be.

        `hf_hub_download` is not used: it retries for a long time when offline, leaves partial files
        behind and checks no hash.
        """
        if self.path.exists():
            return self.path
        if os.environ.get("HF_HUB_OFFLINE", "").lower() in ("1", "true", "yes", "on"):
            raise self._failure("HF_HUB_OFFLINE is set")
        import httpx

        endpoint = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
        url = f"{endpoint}/{self.repo}/resolve/{self.revision}/{self.name}"
        timeout = httpx.Timeout(_STALL_TIMEOUT_S, connect=_CONNECT_TIMEOUT_S)
        try:
            with httpx.stream("GET", url, timeout=timeout, follow_redirects=True) as reply:
                if reply.status_code != 200:
                    raise self._failure(f"the server answered {reply.status_code} {reply.reason_phrase}")
                if (size_mb := int(reply.headers.get("content-length", 0)) / 1e6) > 5:
                    log.info("Downloading %s from %s (%.0f MB).", self.name, self.repo, size_mb)
                digest = hashlib.sha256()
                with atomic(self.path) as scratch, scratch.open("wb") as file:
                    for piece in reply.iter_bytes():
                        digest.update(piece)
                        file.write(piece)
                    if self.sha256 and digest.hexdigest() != self.sha256:
                        raise self._failure("the file arrived corrupt: its SHA-256 is not the pinned one")
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError):
            raise self._failure("the server cannot be reached") from None
        except httpx.HTTPError:
            raise self._failure("the download was interrupted") from None
        return self.path

    def _failure(self, cause: str) -> ModelError:
        return ModelError(
            f"Cannot download {self.name} from {self.repo}: {cause}. Try again when online, or run "
            f"`wsi-screen models pull` elsewhere and copy that machine's cache to {cache_folder()}."
        )
