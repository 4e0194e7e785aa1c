"""A parser of inline Markdown whose tokens keep their source text in `markup`."""

from collections.abc import Callable
from typing import Any

import regex
from markdown_it import MarkdownIt, rules_inline
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from nmt.formats.html_tokens import TEMPLATE_PATTERN

_ATTRIBUTE_LIST = r"\{(?::|\s?[#.]|\s?[\w\-]++=)[^{}\n]{1,200}\}"
_EXTENSION = regex.compile(
    # Containers, includes, abbreviations, task list boxes, alerts, tables of contents and the attribute lists of
    # blocks, which are not part of a sentence.
    r"(?P<directive>(?<![^\n])(?:(?::::|-+8<-+|///|\*\[[^\[\]\n]++\]:).*+)"
    rf"|\A\[[ xX]\](?= )|\A\[![A-Za-z]++\][-+]?|\A\[TOC\]\Z|(?<![)\]`]){_ATTRIBUTE_LIST}(?![^\n]))"
    rf"|(?P<attributes>{_ATTRIBUTE_LIST})"
    r"|(?P<footnote>\[\^[^\[\]\s]{1,100}\])"
    # Templates, formulas, wiki links, citations and emoji.
    rf"|(?P<verbatim>(?s:{TEMPLATE_PATTERN.pattern})|\$\$[^$]++\$\$|(?<!\w)\$(?!\s)[^$\n]++(?<!\s)\$(?!\w)"
    r"|\\\((?=(?:(?!\\[()]).){0,500}?(?:[=^+]|\\[A-Za-z]))(?:(?!\\\().){1,1000}?\\\)"
    r"|\\\[(?=\s)(?s:(?!\\\[).){1,5000}?\s\\\]"
    r"|!?\[\[[^\[\]\n]{1,200}\]\](?![(\[])|\[-?@[^\[\]\n]{1,200}\](?![(\[])|(?<![\w:]):[a-z0-9_+\-]{2,40}:(?![\w:]))"
)
_SPACE_IN_TEMPLATE = str.maketrans(" ", "\xa0")

type _Rule = Callable[[StateInline, bool], bool]


def tokenize_inline(text: str, environment: dict[str, Any]) -> list[Token]:
    """`environment` has the link reference definitions. A link or an image has its label in `meta`."""
    # A template in a link destination may contain spaces. Masking them leaves all offsets unchanged.
    masked_text = TEMPLATE_PATTERN.sub(lambda match: match[0].translate(_SPACE_IN_TEMPLATE), text)
    return _PARSER.inline.parse(masked_text, _PARSER, {**environment, "source": text}, [])


def _parse_extension(state: StateInline, silent: bool) -> bool:
    match = _EXTENSION.match(state.src, state.pos, state.posMax)
    # In silent mode the parser is scanning a link label, and takes a token that starts with "[" for a nested link.
    if match is None or (silent and match[0].startswith("[")):
        return False
    if not silent:
        state.push(str(match.lastgroup), "", 0)
    state.pos = match.end()
    return True


def _record_markup(rule: _Rule) -> _Rule:
    def apply_rule(state: StateInline, silent: bool) -> bool:
        start, token_count = state.pos, len(state.tokens)
        is_match = rule(state, silent)
        if is_match and len(state.tokens) > token_count and state.tokens[-1].type != "text":
            source, token = state.env["source"], state.tokens[-1]
            token.markup = source[start : state.pos]
            if rule in (rules_inline.link, rules_inline.image):
                label_start = start + (rule is rules_inline.image)
                label_end = state.md.helpers.parseLinkLabel(state, label_start)
                token.meta = {"label": source[label_start + 1 : label_end], "target": source[label_end + 1 : state.pos]}
        return is_match

    return apply_rule


def _build_parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark").enable("strikethrough")
    parser.validateLink = lambda url: True  # type: ignore[method-assign]
    parser.inline.ruler.before("escape", "extension", _record_markup(_parse_extension))
    for name in "escape", "link", "image", "autolink", "html_inline":
        parser.inline.ruler.at(name, _record_markup(getattr(rules_inline, name)))
    parser.inline.ruler.at("backticks", _record_markup(rules_inline.backtick))
    return parser


_PARSER = _build_parser()
