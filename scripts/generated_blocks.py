"""The parts of a Markdown page that a script writes: the text between `<!-- MARKER -->` and `<!-- end -->`."""

import re


def replace_block(page_text: str, marker: str, content: str) -> str:
    """Return `page_text` with `content` in the block that has `marker`, if there is one."""
    start_line = f"<!-- {marker} -->"
    pattern = re.compile(rf"{re.escape(start_line)}.*?(?=<!-- end -->)", re.DOTALL)
    return pattern.sub(lambda _: f"{start_line}\n\n{content.strip()}\n\n", page_text)
