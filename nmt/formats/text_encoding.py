"""Rewriting a text file while preserving its encoding, its byte-order mark and its line endings."""

import regex

from nmt.errors import UserError
from nmt.file_io.line_endings import copy_line_endings
from nmt.file_io.lines import ENCODING_ADVICE
from nmt.formats.monolingual import BlockTranslator, Rewriter

_BOM = "\ufeff"
# UTF-32 is first, because its little-endian mark starts with that of UTF-16.
_UNICODE_ENCODINGS = "utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be", "utf-8"
_LINE_ENDING = regex.compile(r"\r*+\n|\r")


def rewrite_encoded_text(
    rewrite: Rewriter[str], content: bytes, translator: BlockTranslator, declared_encoding: str = "utf-8"
) -> bytes:
    """Apply `rewrite` to the decoded `content`, with LF line endings. A byte-order mark overrides `declared_encoding`.

    A character that a declared legacy encoding lacks is written as an HTML character reference.
    """
    encoding = next((name for name in _UNICODE_ENCODINGS if content.startswith(_BOM.encode(name))), declared_encoding)
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        line_number = content.count(b"\n", 0, error.start) + 1
        raise UserError(f"line {line_number} is not {encoding.upper()} text. {ENCODING_ADVICE}") from None
    if "\0" in text:
        raise UserError(f"contains NUL bytes. {ENCODING_ADVICE}")
    bom = _BOM if text.startswith(_BOM) else ""
    translation = bom + rewrite(_LINE_ENDING.sub("\n", text.removeprefix(bom)), translator)
    return copy_line_endings(translation, text, _LINE_ENDING).encode(encoding, "xmlcharrefreplace")
