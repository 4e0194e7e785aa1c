"""Markdown: CommonMark with the common extensions. Each translated block is spliced into the source."""

from collections.abc import Iterator
from itertools import accumulate, pairwise

import regex
from markdown_it.token import Token

from nmt.formats.html import rewrite_html
from nmt.formats.html_elements import ElementStack
from nmt.formats.markdown_anchors import HeadingAnchors
from nmt.formats.markdown_blocks import BLOCK_PARSER
from nmt.formats.markdown_inline import InlineTranslator
from nmt.formats.monolingual import BlockTranslator
from nmt.text.replacements import Replacement, apply_replacements

_FRONT_MATTER = regex.compile(
    r"(?s)---[ \t]*+\n(?!\n++[^:\n]++\n).*?(?<=\n)(?:---|\.\.\.)[ \t]*+(?:\n|\Z)|\+\+\+\n.*?\n\+\+\+"
    r"|\n++---\n(?=[\w\-]++:\s).*?\n---(?:\n|\Z)"
)
_CLOSING_HEADING_MARKER = regex.compile(r"(?<=(?:^| ))#+$")


def rewrite_markdown(text: str, translator: BlockTranslator) -> str:
    front_matter = match[0] if (match := _FRONT_MATTER.match(text)) else ""
    body = text.removeprefix(front_matter)
    return front_matter + apply_replacements(body, _translate_blocks(body, translator))


def _translate_blocks(text: str, translator: BlockTranslator) -> Iterator[Replacement]:
    environment: dict[str, object] = {}
    tokens = BLOCK_PARSER.parse(text, environment)
    inline_translator = InlineTranslator(translator, environment)
    elements = ElementStack(translator)
    source = _SourceLines(text)
    anchors = HeadingAnchors(text, translator.linked_anchors)
    for parent, token in pairwise([Token("root", "", 0), *tokens]):
        if token.map is None:
            continue
        line_index, content = token.map[0], token.content
        if token.type == "html_block":
            yield from source.replace_lines(line_index, content, rewrite_html(content, translator, elements))
        elif token.type == "definition":
            last_line = source.lines[token.map[1] - 1]
            yield from source.replace_lines(token.map[1] - 1, last_line, inline_translator.translate_title(last_line))
        elif token.type != "inline" or not elements.is_translated:
            continue
        elif parent.type in ("th_open", "td_open"):
            may_start_line = not source.lines[line_index].lstrip("> ").startswith("|")
            yield from source.replace_cell(line_index, content, inline_translator.translate(content, may_start_line))
        elif parent.type == "heading_open" and parent.markup.startswith("#"):
            heading = _CLOSING_HEADING_MARKER.sub(r"\\\g<0>", inline_translator.translate(content))
            yield from source.replace_lines(line_index, content, anchors.add_anchor(content, heading))
        else:
            content = "\n".join(line.lstrip(" \t") for line in content.split("\n"))
            translation = inline_translator.translate(content, starts_line=True)
            if parent.type == "heading_open":
                translation = anchors.add_anchor(content, translation)
            yield from source.replace_lines(line_index, content, translation)


class _SourceLines:
    """Locates the content of a token, which lacks the markers and the indentation of its lists and quotes."""

    def __init__(self, text: str) -> None:
        self._text = text
        self.lines = text.split("\n")
        self._line_offsets = [0, *accumulate(len(line) + 1 for line in self.lines)]
        self._cell_end = 0

    def replace_lines(self, line_index: int, content: str, translation: str) -> Iterator[Replacement]:
        if translation == content:
            return
        content_lines = content.strip().split("\n")
        while content_lines[0] not in self.lines[line_index]:  # The content lacks leading lines of no-break spaces.
            line_index += 1
        prefixes = [
            line[: line.rfind(content_line) if content_line in line else line.rfind(content_line.lstrip())]
            for line, content_line in zip(
                self.lines[line_index : line_index + len(content_lines)], content_lines, strict=True
            )
        ]
        last_index = line_index + len(content_lines) - 1
        last_line = content_lines[-1].lstrip()
        end = self._line_offsets[last_index] + self.lines[last_index].rfind(last_line) + len(last_line)
        first_line, *other_lines = translation.strip().split("\n")
        lines = [prefixes[min(index, len(prefixes) - 1)] + line for index, line in enumerate(other_lines, 1)]
        yield self._line_offsets[line_index] + len(prefixes[0]), end, "\n".join([first_line, *lines])

    def replace_cell(self, line_index: int, content: str, translation: str) -> Iterator[Replacement]:
        """Must be called for each cell of a row, in order."""
        markup = content.replace("|", "\\|")
        start = self._text.index(markup, max(self._cell_end, self._line_offsets[line_index]))
        self._cell_end = start + len(markup)
        if translation != content:
            yield start, self._cell_end, translation.replace("|", "\\|")
