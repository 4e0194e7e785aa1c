"""Reading and writing lines, optionally compressed. Only LF terminates a line; a CR before it is dropped.

Text is UTF-8, unless an input starts with the byte-order mark of UTF-16 or UTF-32.
"""

import codecs
import gzip
import lzma
import shutil
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from io import BufferedIOBase
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any, BinaryIO

from nmt.errors import UserError
from nmt.file_io.output import attach_path_to_os_error, write_atomically

MAX_LINE_BYTES = 1_000_000
MAX_FILE_BYTES = 250_000_000
"""The size limit for formats that are loaded into memory whole."""
_READ_BUFFER_BYTES = 1 << 18
ENCODING_ADVICE = (
    "Save it as UTF-8, or convert it from its encoding, as in `iconv -f WINDOWS-1250 -t UTF-8` or "
    "`iconv -f UTF-16 -t UTF-8`."
)
_ENCODINGS_BY_BOM = {  # UTF-32 is first, because its little-endian mark starts with that of UTF-16.
    codecs.BOM_UTF32_LE: "UTF-32",
    codecs.BOM_UTF32_BE: "UTF-32",
    codecs.BOM_UTF16_LE: "UTF-16",
    codecs.BOM_UTF16_BE: "UTF-16",
}
_COMPRESSED_FILE_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".xz": lzma.open}


def get_compression_suffix(path: Path) -> str:
    """Return the suffix of a compressed file ("pairs.tsv.gz" -> ".gz"), or "" if the file is not compressed."""
    return path.suffix if path.suffix.lower() in _COMPRESSED_FILE_OPENERS else ""


def get_format_suffix(path: Path) -> str:
    """Return the lowercase suffix without the compression suffix: "pairs.TSV.gz" -> ".tsv"."""
    uncompressed_path = path.with_suffix("") if get_compression_suffix(path) else path
    return uncompressed_path.suffix.lower()


def get_bom_encoding(content: bytes) -> str | None:
    """Return "UTF-16" or "UTF-32" if `content` starts with a byte-order mark of that encoding, and otherwise None."""
    return next((encoding for bom, encoding in _ENCODINGS_BY_BOM.items() if content.startswith(bom)), None)


def decode_leniently(content: bytes) -> str:
    """Decode by the byte-order mark or as UTF-8, replacing invalid bytes. For text that is only searched."""
    return content.decode(get_bom_encoding(content) or "utf-8", errors="replace")


@contextmanager
def open_input(path: Path | None) -> Iterator[BufferedIOBase]:
    """Open a file for reading, decompressing it if necessary. None denotes stdin."""
    if path is None:
        yield sys.stdin.buffer  # type: ignore[misc]
        return
    open_file = _COMPRESSED_FILE_OPENERS.get(path.suffix.lower(), open)
    try:
        with open_file(path, "rb") as stream:
            yield stream
    except (EOFError, gzip.BadGzipFile, lzma.LZMAError, zlib.error) as error:
        raise UserError(f"{path}: cannot be decompressed ({error}). Copy or compress it again.") from None


@contextmanager
def open_output(path: Path | None) -> Iterator[BinaryIO]:
    """Open a file for atomic writing, compressing it if its suffix requires that. None denotes stdout."""
    if path is None:
        yield sys.stdout.buffer
        return
    with write_atomically(path) as stream:
        if open_compressed := _COMPRESSED_FILE_OPENERS.get(path.suffix.lower()):
            with open_compressed(stream, "wb") as compressed_stream:
                yield compressed_stream
        else:
            yield stream


@contextmanager
def decompress_to_temp_file(path: Path) -> Iterator[Path]:
    """Yield `path`, or a temporary decompressed copy of it, for a library that accepts only a file name."""
    if not get_compression_suffix(path):
        yield path
        return
    with tempfile.TemporaryDirectory() as temporary_directory:
        temporary_path = Path(temporary_directory) / "decompressed"
        with (
            open_input(path) as input_stream,
            attach_path_to_os_error(temporary_directory),
            temporary_path.open("wb") as output_stream,
        ):
            shutil.copyfileobj(input_stream, output_stream)
        yield temporary_path


def check_file_size(path: Path, max_bytes: int = MAX_FILE_BYTES) -> None:
    """Raise `UserError` if the decompressed size of a file exceeds `max_bytes`. Uses constant memory."""
    if not path.is_file():
        return
    with open_input(path) as stream:
        stream.seek(max_bytes)
        if stream.read(1):
            raise UserError(f"{path}: larger than the limit of {max_bytes:,} bytes. Check the file, or split it.")


def read_bytes(path: Path) -> bytes:
    """Return the decompressed content of a file. Raises `UserError` if it exceeds `MAX_FILE_BYTES`."""
    check_file_size(path)
    with open_input(path) as stream:
        return stream.read()


def check_seekable(path: Path) -> None:
    """Raise `UserError` if `path` is a pipe or a character device, which cannot be read twice."""
    if path.is_fifo() or path.is_char_device():
        raise UserError(f"{path}: is a pipe, but must be read twice. Save it to a file first.")


def read_blocks(path: Path | None) -> Iterator[list[str]]:
    """Yield lines in blocks of bounded size. From a pipe, each complete line is yielded as soon as it is available."""
    input_name = path or "standard input"
    line_count = 0
    first_line = b""
    incomplete_line = b""
    with open_input(path) as stream:
        read_chunk = stream.read if path and path.is_file() else stream.read1
        for chunk in _transcode_to_utf8(iter(partial(read_chunk, _READ_BUFFER_BYTES), b""), input_name):
            raw_lines = (incomplete_line + chunk).split(b"\n")
            # A chunk is smaller than the limit, so only a line that started in an earlier chunk can exceed it.
            if len(raw_lines[0]) > MAX_LINE_BYTES:
                raise UserError(
                    f"{input_name}, line {line_count + 1}: longer than the limit of {MAX_LINE_BYTES:,} bytes. "
                    "Split it, and check that lines end with LF or CRLF."
                )
            if line_count == 0:
                first_line = raw_lines[0]
            incomplete_line = raw_lines.pop()
            if raw_lines:
                yield [
                    _decode_line(raw_line, input_name, line_number)
                    for line_number, raw_line in enumerate(raw_lines, line_count + 1)
                ]
                line_count += len(raw_lines)
    last_line = _decode_line(incomplete_line, input_name, line_count + 1)
    if last_line:
        line_count += 1
    if line_count == 1 and first_line.count(b"\r") > 1 and b"\r" in first_line.rstrip(b"\r"):
        raise UserError(f"{input_name}: has CR-only line endings. Save it with LF or CRLF.")
    if last_line:
        yield [last_line]


def read_lines(path: Path | None) -> Iterator[str]:
    """Yield lines without their terminators."""
    return chain.from_iterable(read_blocks(path))


def count_lines(path: Path) -> int:
    return sum(len(block) for block in read_blocks(path))


def read_parallel(source_path: Path, target_path: Path) -> Iterator[tuple[str, str]]:
    """Yield the line pairs of two line-aligned files. Raises `UserError` if their line counts differ."""
    line_pairs = zip_longest(read_lines(source_path), read_lines(target_path))
    for index, (source_line, target_line) in enumerate(line_pairs):
        if source_line is None or target_line is None:
            longer_count = index + 1 + sum(1 for _ in line_pairs)
            source_count, target_count = (index, longer_count) if source_line is None else (longer_count, index)
            check_line_counts(source_path, source_count, target_path, target_count)
        else:
            yield source_line, target_line


def check_line_counts(first_path: Path, first_count: int, second_path: Path, second_count: int) -> None:
    """Raise `UserError` if the line counts of two parallel files differ."""
    if first_count != second_count:
        raise UserError(
            f"{first_path} has {first_count} lines but {second_path} has {second_count}. "
            "Parallel files must have the same number of lines."
        )


def encode_lines(lines: Iterable[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


def _transcode_to_utf8(chunks: Iterator[bytes], input_name: Path | str) -> Iterator[bytes]:
    """Yield `chunks` as UTF-8 if they start with the byte-order mark of another encoding, and otherwise unchanged."""
    first_chunk = next(chunks, b"")
    encoding = get_bom_encoding(first_chunk)
    chunks = chain([first_chunk], chunks)
    try:
        yield from map(str.encode, codecs.iterdecode(chunks, encoding)) if encoding else chunks
    except UnicodeDecodeError as error:
        raise UserError(
            f"{input_name}: starts with a {encoding} byte-order mark, but is not valid {encoding} ({error.reason}). "
            "Save it again as UTF-8."
        ) from None


def _decode_line(raw_line: bytes, input_name: Path | str, line_number: int) -> str:
    try:
        line = raw_line.decode()
        # UTF-16 without a byte-order mark decodes as valid UTF-8 that contains NUL characters.
        if "\0" not in line:
            # Concatenated files have byte-order marks on later lines too.
            return line.removeprefix("\ufeff").removesuffix("\r")
    except UnicodeDecodeError:
        pass
    raise UserError(f"{input_name}, line {line_number}: not UTF-8 text, or contains NUL bytes. {ENCODING_ADVICE}")
