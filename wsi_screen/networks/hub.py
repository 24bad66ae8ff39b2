"""Pinned files from Hugging Face: taken from its own cache or downloaded, checked, and kept whole."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from wsi_screen.errors import ModelError
from wsi_screen.files import atomic, sha256_of
from wsi_screen.paths import cache_folder


@dataclass(frozen=True)
class HubFile:
    repo: str
    revision: str
    name: str
    sha256: str | None = None

    @property
    def _folder(self) -> Path:
        return cache_folder() / "hub" / self.repo.replace("/", "--") / self.revision

    @property
    def path(self) -> Path:
        return self._folder / self.name

    def fetch(self) -> Path:
        """The cached file, downloaded first if need be."""
        if self.path.exists():
            return self.path
        import huggingface_hub as hub

        # Any revision will do for a file whose checksum is known.
        for revision in (self.revision, "main") if self.sha256 else (self.revision,):
            theirs = hub.try_to_load_from_cache(self.repo, self.name, revision=revision)
            if isinstance(theirs, str) and self.sha256 in (None, sha256_of(Path(theirs))):
                with atomic(self.path) as scratch:
                    shutil.copyfile(theirs, scratch)
                return self.path
        try:
            # Asked first because it fails at once, where a download would retry for half a minute.
            hub.get_hf_file_metadata(hub.hf_hub_url(self.repo, self.name, revision=self.revision), timeout=5)
            hub.hf_hub_download(self.repo, self.name, revision=self.revision, local_dir=self._folder)
        except hub.errors.OfflineModeIsEnabled:
            raise self._failure("HF_HUB_OFFLINE is set") from None
        except hub.errors.HfHubHTTPError as cause:
            raise self._failure(f"the server answered {cause.response.status_code}") from None
        except Exception as cause:  # the network, a proxy setting or the disk, each with errors of its own
            raise self._failure(f"{type(cause).__name__}, {str(cause).rstrip('.')}") from None
        if self.discard_if_corrupt():
            raise self._failure("the file arrived corrupt: its SHA-256 is not the expected one")
        return self.path

    def discard_if_corrupt(self) -> bool:
        """Only a failed checksum condemns a file: the pinned one, or else the one that the server gave."""
        record = self._folder / ".cache/huggingface/download" / f"{self.name}.metadata"
        given = re.findall(r"\b[0-9a-f]{64}\b", record.read_text()) if record.exists() else []
        expected = self.sha256 or next(iter(given), None)
        if is_corrupt := expected is not None and sha256_of(self.path) != expected:
            self.path.unlink()
        return is_corrupt

    def _failure(self, cause: str) -> ModelError:
        return ModelError(
            f"Cannot download {self.name} from {self.repo}: {cause}. Try again when online, or run "
            f"`wsi-screen models pull` elsewhere and copy that machine's cache to {cache_folder()}."
        )
