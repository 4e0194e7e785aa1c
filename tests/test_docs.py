"""Static checks of the documentation: the generated reference, command syntax and links."""

import re
import runpy
import shlex

import pytest
from conftest import ROOT

from nmt.cli import build_parser
from nmt.config.loader import load_config

PAGE_PATHS = [ROOT / "README.md", ROOT / "data/README.md", *sorted(ROOT.glob("docs/*.md"))]
SHELL_BLOCK_PATTERN = re.compile(r"```sh\n(.*?)```", re.DOTALL)
COMMAND_PATTERN = re.compile(r"(?:^|\| )nmt (.*)", re.MULTILINE)
INLINE_CODE_PATTERN = re.compile(r"`[^`\n]*`")
RELATIVE_LINK_PATTERN = re.compile(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)")
"""Captures the path and the anchor of a Markdown link. Either may be empty."""
HEADING_PATTERN = re.compile(r"^#+ (.*)", re.MULTILINE)
SOURCE_PATH_PATTERN = re.compile(r"`([\w/]+(?:\.py|/))`")


def extract_commands(page_path):
    """Return the arguments of each `nmt` command in the page's shell code blocks."""
    text = page_path.read_text(encoding="utf-8").replace("\\\n", "")
    shell_code = "".join(SHELL_BLOCK_PATTERN.findall(text))
    return [shlex.split(command, comments=True) for command in COMMAND_PATTERN.findall(shell_code)]


def extract_anchors(page_path):
    """Return the anchor that GitHub generates for each heading."""
    headings = HEADING_PATTERN.findall(page_path.read_text(encoding="utf-8"))
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_settings_reference_matches_config_schema(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    script_globals = runpy.run_path(str(ROOT / "scripts/settings_reference.py"))
    text = script_globals["PAGE_PATH"].read_text(encoding="utf-8")
    assert "`train.learning_rate` | preset" in text
    assert text == script_globals["regenerate_tables"](text), (
        "The page is out of date. Run scripts/settings_reference.py."
    )


def test_documented_commands_have_valid_arguments_and_overrides(monkeypatch):
    monkeypatch.chdir(ROOT)
    parser = build_parser()
    command_count = loaded_config_count = 0
    for page_path in PAGE_PATHS:
        for arguments in extract_commands(page_path):
            options = parser.parse_args(arguments)
            command_count += 1
            if "config" in options and options.config.parent.name == "configs":
                load_config(options.config, options.overrides)
                loaded_config_count += 1
    # Guards against a pattern that silently stops matching.
    assert command_count > 30
    assert loaded_config_count > 5


@pytest.mark.parametrize("page_path", PAGE_PATHS, ids=lambda path: str(path.relative_to(ROOT)))
def test_relative_links_resolve(page_path):
    prose = INLINE_CODE_PATTERN.sub("", page_path.read_text(encoding="utf-8"))
    for link_path, anchor in RELATIVE_LINK_PATTERN.findall(prose):
        target_path = page_path.parent / link_path if link_path else page_path
        assert target_path.exists(), link_path
        if anchor:
            assert anchor in extract_anchors(target_path), link_path


def test_architecture_page_matches_source_tree():
    page = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    documented_paths = set(SOURCE_PATH_PATTERN.findall(page)) - {"nmt/", "conftest.py", "model_fixtures.py"}
    assert [path for path in documented_paths if not (ROOT / "nmt" / path).exists()] == []
    module_names = {path.name for path in (ROOT / "nmt").iterdir() if not path.name.startswith("__")} - {"py.typed"}
    assert module_names <= {path.rstrip("/") for path in documented_paths}
