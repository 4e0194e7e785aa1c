"""The server's size limits and timeouts, which docs/server.md states."""

from collections.abc import Sequence

MAX_REQUEST_BYTES = 1_000_000
MAX_REQUEST_CHARACTERS = 50_000
MAX_ALTERNATIVES = 10
MAX_UPLOAD_BYTES = 20_000_000

MAX_PENDING_REQUESTS = 256
MAX_PENDING_CHARACTERS = 500_000
MAX_SHORT_REQUEST_CHARACTERS = 2_000
"""A request up to this length is exempt from `MAX_PENDING_CHARACTERS`, so that long requests cannot lock it out."""
MAX_CONCURRENT_FILES = 2
"""Per worker. A parsed document may take a gigabyte, so further uploads wait on disk."""
MAX_STORED_BYTES = 1_000_000_000
"""The total size of the translated files that await their download."""

READ_TIMEOUT_SECONDS = 10
"""The time that a client has for its headers, and for each further part of its body."""
SHUTDOWN_TIMEOUT_SECONDS = 5
DOWNLOAD_EXPIRY_SECONDS = 30 * 60


class OverloadError(Exception):
    """A request would exceed `MAX_PENDING_REQUESTS`, `MAX_PENDING_CHARACTERS` or `MAX_STORED_BYTES`."""


def count_request_characters(texts: Sequence[str]) -> int:
    """Return the total length of `texts` with one terminator each, so that empty texts count too."""
    return sum(len(text) + 1 for text in texts)
