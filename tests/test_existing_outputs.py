"""Translating into outputs that exist, and terminating a command while it writes one."""

import signal
import subprocess
import sys
import time

import pytest
from conftest import NMT_COMMAND, TINY_MODELS
from document_fixtures import build_po, build_xliff, check_with_msgfmt, translate_with_stub, write_file
from lxml import etree

from nmt.errors import UserError
from nmt.formats.po import PoDocument
from nmt.formats.xliff import XliffDocument

PLURAL_ENTRY = 'msgid "%d fox"\nmsgid_plural "%d foxes"\nmsgstr[0] "{}"\nmsgstr[1] "{}"\nmsgstr[2] "{}"\n'


@pytest.fixture
def update_output(tmp_path):
    """Translate `input_content` into a file that has `output_content`, and check that a rerun changes nothing."""

    def update(suffix, input_content, output_content):
        input_path = write_file(tmp_path / f"input{suffix}", input_content)
        output_path = write_file(tmp_path / f"output{suffix}", output_content)
        output = translate_with_stub(input_path, output_path)
        assert translate_with_stub(input_path, output_path) == output
        return output_path

    return update


def build_unit(unit_id, source, content="", attributes=""):
    return f'<trans-unit id="{unit_id}"{attributes}><source>{source}</source>{content}</trans-unit>'


def read_targets_by_id(path):
    return {
        unit.get("id"): unit.findtext(".//{*}target") for unit in etree.parse(path).iter("{*}trans-unit", "{*}unit")
    }


def test_second_directory_run_keeps_edits_unless_overwrite(run_cli, tmp_path):
    write_file(tmp_path / "in/a.po", build_po('msgid "A fox."\nmsgstr ""'))
    write_file(tmp_path / "in/b.xlf", build_xliff(build_unit(1, 'A <g id="1">fox</g>.')))
    write_file(tmp_path / "in/c.txt", "A fox.\n")
    arguments = "translate", TINY_MODELS["word"], "-i", tmp_path / "in", "-o", tmp_path / "out"
    assert run_cli(*arguments).exit_code == 0
    first_outputs = {path: path.read_text() for path in (tmp_path / "out").iterdir()}

    edits = {
        tmp_path / "out/a.po": build_po('# Checked.\n#, fuzzy\nmsgid "A fox."\nmsgstr "Edited"'),
        tmp_path / "out/b.xlf": build_xliff(
            build_unit(1, 'A <g id="1">fox</g>.', '<target state="final">No tag</target>')
        ),
        tmp_path / "out/c.txt": "Edited\n",
    }
    for path, content in edits.items():
        write_file(path, content)
    assert "skipped 1 existing file" in run_cli(*arguments).stderr
    assert {path: path.read_text() for path in edits} == edits
    assert run_cli(*arguments, "--overwrite").exit_code == 0
    assert {path: path.read_text() for path in edits} == first_outputs


def test_single_text_output_is_replaced_but_structured_file_needs_overwrite(run_cli, tmp_path):
    arguments = "translate", TINY_MODELS["word"], "-i", write_file(tmp_path / "input.txt", "42\n"), "-o"
    text_path, markdown_path = write_file(tmp_path / "a.txt", "old"), write_file(tmp_path / "a.md", "old")
    assert run_cli(*arguments, text_path).exit_code == 0
    run_cli(*arguments, markdown_path).assert_user_error("Markdown", "--overwrite")
    assert (text_path.read_text(), markdown_path.read_text()) == ("42\n", "old")
    assert run_cli(*arguments, markdown_path, "--overwrite").exit_code == 0
    assert markdown_path.read_text() == "42\n"


def test_output_that_is_saved_during_translation_is_kept(tmp_path, monkeypatch):
    input_path = write_file(tmp_path / "input.po", build_po('msgid "fox"\nmsgstr ""'))
    output_path, edited_content = tmp_path / "output.po", build_po('msgid "fox"\nmsgstr "liška"')

    def save_output_and_render(_document, _translations):
        write_file(output_path, edited_content)
        return b"MT fox"

    monkeypatch.setattr("nmt.formats.po.PoDocument.render", save_output_and_render)
    with pytest.raises(UserError, match="modified during translation"):
        translate_with_stub(input_path, output_path)
    assert output_path.read_text() == edited_content


@pytest.mark.parametrize(
    "content",
    [
        "<alt-trans><target>By Jana</target></alt-trans>",
        "<context-group><context>By Jana</context></context-group>",
        '<x:commentinfos xmlns:x="urn:x"><x:commentinfo>By Jana</x:commentinfo></x:commentinfos>',
        '<x:comment xmlns:x="urn:x">By Jana</x:comment>',
    ],
)
def test_xliff_update_keeps_annotations_of_unit_that_input_translates(update_output, content):
    input_unit, output_unit = build_unit(1, "fox", "<target>liška</target>"), build_unit(1, "fox", content)
    assert content in update_output(".xlf", build_xliff(input_unit), build_xliff(output_unit)).read_text()


def test_po_update_fills_only_entries_without_text_or_new_comment(update_output):
    kept_entries = [
        '#, fuzzy\nmsgid "edited"\nmsgstr "upraveno"\n',
        '# Ask the client.\nmsgid "commented"\nmsgstr ""\n',
        'msgid "inline comment"\nmsgstr "" # Ask the client.\n',
        'msgid "removed"\nmsgstr "odebráno"\n',
        PLURAL_ENTRY.format("%d liška", "", ""),
        '#~ msgid "obsolete"\n#~ msgstr "zastaralé"\n',
    ]
    empty_entry = '#. For translators.\nmsgid "empty"\nmsgstr ""\n'
    input_entries = [
        *(f'msgid "{source}"\nmsgstr ""\n' for source in ("edited", "commented", "inline comment", "new")),
        'msgctxt "verb"\nmsgid "edited"\nmsgstr ""\n',
        'msgid "cleared"\nmsgstr "ze vstupu"\n',
        PLURAL_ENTRY.format("", "", ""),
        empty_entry,
    ]
    output_entries = [*kept_entries, empty_entry, 'msgid "cleared"\nmsgstr ""\n']
    path = update_output(".po", build_po("\n".join(input_entries)), "# Header.\n" + build_po("\n".join(output_entries)))
    assert path.read_text().startswith("# Header.\n" + build_po("\n".join(kept_entries)))
    targets = [segment.target for segment in PoDocument(path).segments]
    assert targets[-4:] == ["MT empty", "ze vstupu", "MT new", "MT edited"]


def test_po_update_restores_obsolete_entry_that_input_has_again(update_output):
    obsolete_entry = '# Checked.\n#~| msgid "old"\n#~ msgid "fox"\n#~ msgstr ""\n#~ "liška"'
    path = update_output(".po", build_po('msgid "fox"\nmsgstr ""'), build_po(obsolete_entry))
    assert path.read_text() == build_po('# Checked.\n#| msgid "old"\nmsgid "fox"\nmsgstr ""\n"liška"')
    check_with_msgfmt(path)


def test_po_update_keeps_forms_of_changed_plural_source_as_fuzzy(update_output):
    translated_entry = PLURAL_ENTRY.format("%d liška", "%d lišky", "%d lišek")
    input_entry = PLURAL_ENTRY.format("", "", "").replace("foxes", "vixens")
    path = update_output(".po", build_po(input_entry), build_po(translated_entry))
    assert path.read_text() == build_po("#, fuzzy\n" + translated_entry.replace("foxes", "vixens"))


def test_po_update_keeps_translation_of_entry_that_gained_plural_as_comment(update_output):
    path = update_output(".po", build_po(PLURAL_ENTRY.format("", "", "")), build_po('msgid "%d fox"\nmsgstr "liška"'))
    assert '# msgstr "liška"\n' in path.read_text()
    assert [segment.target for segment in PoDocument(path).segments] == ["MT %d fox", "MT %d foxes", "MT %d foxes"]
    check_with_msgfmt(path)


def test_xliff_update_fills_only_units_without_text_or_new_note(update_output):
    kept_units = [
        build_unit("edited", "a", '<target state="needs-review-translation">upraveno</target>'),
        build_unit("copy", "OK", "<target>OK</target>"),
        build_unit("note", "b", "<note>Ask the client.</note>"),
        build_unit("comment", "c", "<!-- Ask the client. -->"),
        build_unit("excluded", "d", attributes=' translate="no"'),
        build_unit("removed", "e", "<target>odebráno</target>"),
    ]
    shared_units = build_unit("empty", "f", "<note>For translators.</note>")
    shared_units += build_unit("placeholder", "g", '<target state="new">g</target>')
    input_sources = {"edited": "a", "copy": "OK", "note": "b", "comment": "c", "excluded": "d", "new": "h"}
    input_units = "".join(build_unit(*item) for item in input_sources.items()) + shared_units
    input_units += (
        build_unit("cleared", "i", "<target>ze vstupu</target>") + f"<group>{build_unit('grouped', 'j')}</group>"
    )
    output_units = "".join(kept_units) + shared_units + build_unit("cleared", "i")
    path = update_output(".xlf", build_xliff(input_units), build_xliff(output_units))
    assert all(unit in path.read_text() for unit in kept_units)
    targets = read_targets_by_id(path)
    filled_targets = [targets[unit_id] for unit_id in ("empty", "placeholder", "new", "cleared", "grouped")]
    assert filled_targets == ["MT f", "MT g", "MT h", "ze vstupu", "MT j"]


def test_xliff_update_follows_shifted_ids_and_keeps_unit_of_changed_source(update_output):
    output_units = build_unit(1, "fox", "<target>liška</target>") + build_unit(2, "owl", "<target>sova</target>")
    input_units = build_unit(1, "hare") + build_unit(2, "old owl") + build_unit(3, "fox")
    path = update_output(".xlf", build_xliff(input_units), build_xliff(output_units))
    assert read_targets_by_id(path) == {"1": "MT hare", "2": "MT old owl", "2-obsolete": "sova", "3": "liška"}


def test_xliff_2_update_keeps_resegmented_unit(update_output):
    content = '<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0"><file id="f">{}</file></xliff>'
    input_unit = '<unit id="{}"><segment><source>A. B.</source></segment></unit>'
    output_unit = (
        '<unit id="1"><segment><source>A. </source><target>Á. </target></segment>'
        "<segment><source>B.</source></segment></unit>"
    )
    path = update_output(
        ".xlf", content.format(input_unit.format(1) + input_unit.format(2)), content.format(output_unit)
    )
    assert [segment.target for segment in XliffDocument(path).segments] == ["Á. ", "MT B.", "MT A. B."]


@pytest.mark.parametrize(
    ("suffix", "input_content", "output_content", "message"),
    [
        (".po", build_po('msgid "a"\nmsgstr ""'), "My notes", "invalid PO syntax"),
        (".po", build_po('msgid "a"\nmsgstr ""'), build_po('msgid "a"\nmsgstr "b"', "de"), "into de"),
        (".xlf", build_xliff(build_unit(1, "a")), '<xliff version="2.0"/>', "another XLIFF version"),
        (".mqxliff", *(build_xliff(build_unit(1, text), 'xmlns:mq="MQXliff"') for text in "ab"), "another version"),
    ],
    ids=["syntax", "language", "xliff-version", "cat-tool"],
)
def test_output_that_cannot_be_updated_needs_overwrite(tmp_path, suffix, input_content, output_content, message):
    input_path = write_file(tmp_path / f"input{suffix}", input_content)
    output_path = write_file(tmp_path / f"output{suffix}", output_content)
    with pytest.raises(UserError, match=f"{message}.*--overwrite"):
        translate_with_stub(input_path, output_path)
    assert output_path.read_text() == output_content
    assert "MT a" in translate_with_stub(input_path, output_path, overwrite=True)


def wait_for_temporary_file(directory, timeout=120):
    deadline = time.monotonic() + timeout
    while not any(directory.glob(".*.partial")):
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGHUP])
def test_termination_signal_removes_temporary_file(tmp_path, signal_number):
    output_path = write_file(tmp_path / "output.txt", "old")
    command = [*NMT_COMMAND, "translate", TINY_MODELS["word"], "-o", output_path]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal_number, signal.SIG_DFL)
    ) as process:
        wait_for_temporary_file(tmp_path)
        process.send_signal(signal_number)
        assert process.wait() == -signal_number
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("output.txt", "old")]


def test_ignored_signal_stays_ignored():
    script = (
        "import signal; from nmt.cli.signals import unwind_on_termination\n"
        "signal.signal(signal.SIGHUP, signal.SIG_IGN)\n"
        "with unwind_on_termination(): signal.raise_signal(signal.SIGHUP)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_custom_flags_of_untranslated_po_entry_are_kept(tmp_path):
    input_path = write_file(tmp_path / "a.po", build_po('#, c-format\nmsgid "a"\nmsgstr ""'))
    flags = 'max-length:20, placeholders:"x, y"'
    output_path = write_file(tmp_path / "b.po", build_po(f'#, php-format, {flags}, range: 1..5\nmsgid "a"\nmsgstr ""'))
    assert f'#, fuzzy, {flags}, c-format\nmsgid "a"\nmsgstr "MT a"' in translate_with_stub(input_path, output_path)


@pytest.mark.parametrize(
    ("name", "template", "unchanged_text"),
    [
        ("a.po", build_po('{}msgid "a"\nmsgstr ""'), "# one\r\n# two\n# three\r\n"),
        ("a.xlf", build_xliff('{}<trans-unit id="1"><source>a</source></trans-unit>'), "<!--\r\none\ntwo\r\n-->"),
    ],
    ids=["po", "xliff"],
)
def test_mixed_line_endings_are_preserved(tmp_path, name, template, unchanged_text):
    output_path = tmp_path / f"translated-{name}"
    assert "MT a" in translate_with_stub(write_file(tmp_path / name, template.format(unchanged_text)), output_path)
    assert unchanged_text.encode() in output_path.read_bytes()
