"""A parser of the block structure of Markdown, with the common extensions."""

import regex
from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from mdit_py_plugins.deflist import deflist_plugin
from mdit_py_plugins.footnote import footnote_plugin

_VERBATIM_BLOCK = regex.compile(
    r"(?s)\$\$(?:[^$]++|\$(?!\$))*+\$\$(?=[ \t]*+(?:[({][^\n]*+)?(?:\n|\Z))"
    r"|(?P<opening>\{(?:%-?|\{[<%])\s*+)(?P<name>highlight|codeblock)\b"
    r"(?:(?!(?&opening)(?P=name)).)*?(?&opening)(?:end|/\s*+)(?P=name)"
)
"""A display formula, or a code block of Jekyll, Hugo or Hexo. It may contain blank lines."""
_CONTAINER_START = regex.compile(r'(?:(?:!!!|\?\?\?\+?) *+\w[^"]*+|===[+!]{0,2} ++(?="))(?:"(?P<title>.*)")?')
"""The first line of an admonition or a content tab of MkDocs."""
_CONTAINER_INDENTATION = 4


def _skip_verbatim_block(state: StateBlock, start_line: int, end_line: int, silent: bool) -> bool:
    start = state.bMarks[start_line] + state.tShift[start_line]
    match = _VERBATIM_BLOCK.match(state.src, start, state.eMarks[end_line - 1])
    if match and not silent:
        state.line = start_line + match[0].count("\n") + 1
    return match is not None


def _parse_container(state: StateBlock, start_line: int, end_line: int, silent: bool) -> bool:
    """Parse the title and the indented body, which CommonMark would take for code."""
    start = state.bMarks[start_line] + state.tShift[start_line]
    match = _CONTAINER_START.match(state.src, start, state.eMarks[start_line])
    if not match or state.is_code_block(start_line):
        return False
    if silent:
        return True

    state.push("container_open", "div", 1)
    if title := match["title"]:
        token = state.push("inline", "", 0)
        token.content, token.map = title, [start_line, start_line + 1]
    body_indentation = state.sCount[start_line] + _CONTAINER_INDENTATION
    body_end = start_line + 1
    while body_end < end_line and (state.isEmpty(body_end) or state.sCount[body_end] >= body_indentation):
        body_end += 1
    outer_limits = state.blkIndent, state.lineMax
    state.blkIndent, state.lineMax = body_indentation, body_end
    state.md.block.tokenize(state, start_line + 1, body_end)
    state.blkIndent, state.lineMax = outer_limits
    state.line = body_end
    state.push("container_close", "div", -1)
    return True


def _add_block_rules(parser: MarkdownIt) -> None:
    interrupted_rules = ["paragraph", "reference", "blockquote", "list"]
    parser.block.ruler.before("fence", "container", _parse_container, {"alt": interrupted_rules})
    parser.block.ruler.before("fence", "verbatim_block", _skip_verbatim_block, {"alt": ["paragraph"]})


BLOCK_PARSER = (
    MarkdownIt("commonmark", {"inline_definitions": True, "maxNesting": 100})
    .use(footnote_plugin, move_to_end=False)
    .use(deflist_plugin)
    .use(_add_block_rules)
    .enable("table")
    .disable(["inline", "text_join"])
)
