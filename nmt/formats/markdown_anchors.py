"""Keeping the links to a Markdown heading valid, although renderers derive its anchor from its text."""

from collections import Counter
from collections.abc import Iterable
from html import unescape
from urllib.parse import unquote

import regex

_LINKED_ANCHOR = regex.compile(r"""(?:\]\(\s*+<?|\]:\s*+<?|href=["'])[^\s"'()<>#:]*+#([^\s"'()<>]++)""")
_EXPLICIT_ANCHOR = regex.compile(r"""(?:\b(?:id|name)=["']?|\{:?\s?#)([^\s"'<>{}]++)""")
_INLINE_MARKUP = regex.compile(r"`([^`]*+)`|!\[[^\[\]]*+\]\([^()]*+\)|\]\([^()]*+\)|</?[A-Za-z][^<>]*+>|\b_++|_++\b")
_OMITTED_CHARACTER = regex.compile(r"[^\w\- ]")


def find_linked_anchors(markdown: str) -> set[str]:
    """Return the fragments of the relative links in `markdown`: "[a](guide.md#usage)" -> "usage"."""
    return {unquote(anchor).lower() for anchor in _LINKED_ANCHOR.findall(markdown)}


class HeadingAnchors:
    def __init__(self, markdown: str, other_linked_anchors: Iterable[str]) -> None:
        linked_anchors = find_linked_anchors(markdown).union(other_linked_anchors)
        self._implicit_anchors = linked_anchors.difference(_EXPLICIT_ANCHOR.findall(markdown))
        self._slug_counts: Counter[str] = Counter()

    def add_anchor(self, heading: str, translation: str) -> str:
        """Give `translation` the anchor of `heading` if that is linked to. Call this for every heading."""
        slug = _build_slug(heading)
        anchor = f"{slug}-{self._slug_counts[slug]}" if self._slug_counts[slug] else slug
        self._slug_counts[slug] += 1
        if _build_slug(translation) == slug:
            return translation
        # GitHub writes a hyphen for each space, and Python-Markdown one for several.
        anchors = sorted(self._implicit_anchors & {anchor, regex.sub("-+", "-", anchor)})
        return translation + "".join(f'<a id="{anchor}"></a>' for anchor in anchors)


def _build_slug(heading: str) -> str:
    """Return the anchor that GitHub derives from the Markdown `heading`."""
    text = unescape(_INLINE_MARKUP.sub(r"\1", heading))
    return _OMITTED_CHARACTER.sub("", text.lower()).replace(" ", "-")
