"""Translating monolingual documents and directories of them with a model."""

import json

import pytest
from conftest import TINY_MODELS
from document_fixtures import write_file

from nmt.documents.translate_files import translate_directory
from nmt.documents.translate_monolingual import translate_monolingual_document
from nmt.errors import UserError
from nmt.inference.translator import Translator


@pytest.fixture(scope="module")
def translator():
    return Translator.load(TINY_MODELS["word"])


def test_command_applies_memory_glossary_and_protected_text(run_cli, tmp_path):
    input_path = write_file(tmp_path / "a.html", "<p>A <i>red</i> fox</p><p>the cat and the dog</p>")
    result = run_cli(
        *("translate", TINY_MODELS["word"], "-i", input_path),
        *("--memory", write_file(tmp_path / "memory.tsv", "A <b>red</b> fox\tLiška <b>R&D</b>\n")),
        *("--glossary", write_file(tmp_path / "terms.tsv", "cat\tmicinka\n")),
        *("--protect", write_file(tmp_path / "protect.txt", "the dog\n")),
    )
    assert result.stdout.startswith("<p>Liška <i>R&amp;D</i></p><p>")
    assert "micinka" in result.stdout.lower()
    assert "the dog" in result.stdout


def test_json_catalog_keeps_accelerators(translator, tmp_path):
    input_path = write_file(tmp_path / "a.json", '{"a": "the c&at", "b": "the cat"}')
    translate_monolingual_document(translator, input_path, tmp_path / "b.json")
    label, plain_label = json.loads((tmp_path / "b.json").read_bytes()).values()
    assert label.count("&") == 1
    assert label.replace("&", "") == plain_label


def test_existing_output_requires_overwrite(translator, tmp_path):
    input_path, output_path = write_file(tmp_path / "a.md", "# a\n"), write_file(tmp_path / "b.md", "edited")
    with pytest.raises(UserError, match=r"b\.md: already exists.*--overwrite"):
        translate_monolingual_document(translator, input_path, output_path)
    with pytest.raises(UserError, match="is also an input"):
        translate_monolingual_document(translator, input_path, input_path, overwrite=True)
    with pytest.raises(UserError, match="has a DOCX suffix"):
        translate_monolingual_document(translator, input_path, tmp_path / "b.docx")
    assert output_path.read_text() == "edited"
    translate_monolingual_document(translator, input_path, output_path, overwrite=True)
    assert output_path.read_text(encoding="utf-8").startswith("# ")


def test_directory_is_validated_first_and_keeps_existing_outputs(translator, tmp_path):
    input_directory, output_directory = tmp_path / "in", tmp_path / "out"
    write_file(input_directory / "a.html", "<p>a</p>")
    write_file(input_directory / "b.md", "# a")
    write_file(input_directory / "nested/c.json", "{")
    edited_path = write_file(output_directory / "b.md", "edited")
    with pytest.raises(UserError, match=r"c\.json: is not valid JSON"):
        translate_directory(translator, input_directory, output_directory)
    assert list(output_directory.iterdir()) == [edited_path]

    write_file(input_directory / "nested/c.json", '{"key": "a"}')
    translate_directory(translator, input_directory, output_directory)
    assert (output_directory / "nested/c.json").read_bytes().startswith(b'{"key": "')
    assert (output_directory / "a.html").read_bytes().startswith(b"<p>")
    assert edited_path.read_text() == "edited"


def test_heading_that_another_file_links_to_keeps_its_anchor(translator, tmp_path):
    write_file(tmp_path / "in/a.md", "[a](docs/b.md#the-cat) [b](https://example.org/#the-dog)")
    write_file(tmp_path / "in/docs/b.md", "# the cat\n# the dog\n")
    translate_directory(translator, tmp_path / "in", tmp_path / "out")
    linked_heading, other_heading = (tmp_path / "out/docs/b.md").read_text(encoding="utf-8").splitlines()
    assert linked_heading.endswith('<a id="the-cat"></a>')
    assert "<a" not in other_heading
