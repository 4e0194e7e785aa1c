"""The translated files that await their download."""

import asyncio
import secrets
from dataclasses import dataclass
from pathlib import Path

from nmt.server.limits import DOWNLOAD_EXPIRY_SECONDS, MAX_STORED_BYTES, OverloadError

_MIN_FILE_BYTES = 100_000
"""The size that a smaller file counts as, which limits the number of files."""


@dataclass(frozen=True)
class Download:
    path: Path
    file_name: str
    """The name under which the client saves the file."""
    size: int


class DownloadStore:
    """Keeps each file under a random 256-bit token, which only its client learns, until it expires."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._downloads: dict[str, Download] = {}

    def check_capacity(self) -> None:
        if sum(download.size for download in self._downloads.values()) >= MAX_STORED_BYTES:
            raise OverloadError

    def add_file(self, path: Path, file_name: str) -> str:
        """Move the file at `path` into the store, and return its token."""
        token = secrets.token_urlsafe(32)
        path = path.rename(self.directory / secrets.token_hex())
        self._downloads[token] = Download(path, file_name, max(_MIN_FILE_BYTES, path.stat().st_size))
        asyncio.get_running_loop().call_later(DOWNLOAD_EXPIRY_SECONDS, self._delete_file, token)
        return token

    def find_download(self, token: str) -> Download | None:
        return self._downloads.get(token)

    def _delete_file(self, token: str) -> None:
        self._downloads.pop(token).path.unlink(missing_ok=True)
