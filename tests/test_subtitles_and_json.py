"""SubRip and WebVTT subtitles, and JSON string catalogs."""

import json

import pytest
from document_fixtures import EN_CS
from monolingual_fixtures import get_sources, translate_string

from nmt.errors import UserError
from nmt.formats.registry import parse_document


def build_subrip(*payloads, interval=2):
    return "".join(
        f"{number}\n00:00:{number * interval:02},000 --> 00:00:{number * interval + 1:02},500\n{payload}\n\n"
        for number, payload in enumerate(payloads, 1)
    )


@pytest.mark.parametrize(
    ("payloads", "expected_sources"),
    [
        (["We went to\nParis today."], ["We went to Paris today."]),
        (["<i>If it rains,</i>", "<i>Tom stays\nat home.</i>", "Fine."], ["If it rains, Tom stays at home.", "Fine."]),
        (["- Who is it\n-It is me."], ["Who is it", "It is me."]),
        (["Three years later", "Hello."], ["Three years later", "Hello."]),
        (["{\\an8}JOHN: I saw <i>Jaws</i>\n[door slams]"], ["I saw <nmt0>Jaws</nmt0>", "[door slams]"]),
        (["♪ la la ♪\n♪ li li ♪", "", "42"], ["la la", "li li"]),
        (["We went to", "Paris with Mr.\nSmith."], ["We went to Paris with Mr. Smith."]),
        (["WE WENT THERE", "TOGETHER."], ["WE WENT THERE TOGETHER."]),
        (["\u200e- Who\n\u200e- Me"], ["Who", "Me"]),
        (["we went", "we went\nto town", "to town\nat night"], ["we went", "to town", "at night"]),
        (list("abcde"), ["a b c d", "e"]),
    ],
)
def test_subtitle_sources(payloads, expected_sources):
    text = build_subrip(*payloads)
    assert get_sources("a.srt", text) == expected_sources
    assert translate_string("a.srt", text).lower() == text.lower()


@pytest.mark.parametrize("separator", ["\n \n", "\n\t\n\n", "\n\n\n", "\n"])
@pytest.mark.parametrize(("name", "header"), [("a.srt", ""), ("a.vtt", "WEBVTT\n\n")])
def test_cue_separator_is_unchanged(name, header, separator):
    template = f"{header}1\n-00:00:01.000 --> 00:00:02.000\n{{}}{separator}2\n00:00:09.000 --> 00:00:10.000\n{{}}\n \n"
    assert translate_string(name, template.format("a.", "b.")) == template.format("A.", "B.")


def test_cue_without_timing_does_not_join_previous_one():
    assert translate_string("a.srt", build_subrip("a\n\nb") + "2\nc\n") == build_subrip("A\nB") + "2\nc\n"


def test_sentence_does_not_continue_after_pause():
    assert get_sources("a.srt", build_subrip("It was", "late.", interval=10)) == ["It was", "late."]


@pytest.mark.parametrize(
    ("translation", "expected_payloads"),
    [
        ("Pokud bude pršet, zůstaneme všichni doma.", ["<i>Pokud bude pršet,</i>", "zůstaneme\nvšichni doma."]),
        ("Ano.", ["<i>Ano.</i>", "<i>Ano.</i>"]),
    ],
)
def test_translation_is_divided_among_cues(translation, expected_payloads):
    text = build_subrip("<i>If it rains,</i>", "we will all\nstay at home.")
    assert translate_string("a.srt", text, lambda _: translation) == build_subrip(*expected_payloads)


def test_webvtt_keeps_everything_but_cue_text():
    text = "WEBVTT title\n\nSTYLE\n::cue {}\n\nNOTE a\n\nid\n00:01.000 --> 00:02.000 line:0\n<v Tom>{}\n<v Eva>{}\n"
    source = text.replace("{}\n<v Eva>{}", "a &amp; b\n<v Eva>c")
    assert get_sources("a.vtt", source) == ["a & b", "c"]
    assert translate_string("a.vtt", source) == text.replace("{}\n<v Eva>{}", "A &amp; B\n<v Eva>C")


def test_subtitle_translation_cannot_become_markup():
    vtt_output = translate_string("a.vtt", "WEBVTT\n\n00:01.000 --> 00:02.000\na\n", lambda _: "<i>b\n\n-->")
    assert vtt_output.endswith("000\n&lt;i&gt;b --&gt;\n")
    srt_output = translate_string("a.srt", build_subrip("a"), lambda _: "<i>b < c -->")
    assert srt_output == build_subrip("<\u2060i>b < c --\u2060>")


@pytest.mark.parametrize(
    ("catalog", "expected_sources"),
    [
        ({"a": {"message": "b", "c": ["d", 1, None]}, "e": "", "f": "#ffcc00", "g": "menu.file"}, ["b", "d"]),
        ({"a_one": "{{count}} cat", "b": "See $t(a, {'n': 1})", "_comment": "c"}, ["{{count}} cat", "See <nmt0/>"]),
        ({"a": {"message": "b", "description": "c", "placeholders": {"d": {"content": "$1", "example": "e"}}}}, ["b"]),
        ([{"id": "a", "defaultMessage": "b", "description": "c"}], ["b"]),
        ({"@@locale": "en", "a": "b", "@a": {"description": "c", "placeholders": {"n": {"type": "int"}}}}, ["b"]),
        ({"$schema": "a", "b": {"message": "c", "description": "d", "hash": "e f", "maxLength": 9}}, ["c"]),
        ({"a": {"string": "b", "developer_comment": "c"}}, ["b"]),
        ({"a": {"message": "b", "title": "c"}}, ["b", "c"]),
        ({"a": "b", "c": {"message": "d", "comment": ["e"]}}, ["b", "d"]),
        ({"a": "MMM d, yyyy", "b": "HH:mm", "c": "img/a.png", "d": "ltr", "e": "on/off"}, ["on/off"]),
        ({"language": "Language", "metadata": "Metadata", "comment": "Comment"}, ["Language", "Metadata", "Comment"]),
    ],
)
def test_json_sources(catalog, expected_sources):
    assert get_sources("a.json", json.dumps(catalog)) == expected_sources


def append_plural_counts(text):
    document = parse_document("a.json", text.encode(), EN_CS)
    forms = zip(document.sources, document.plural_counts, strict=True)
    return document.render([f"{source} ({count})" for source, count in forms]).decode()


def test_json_gets_plural_keys_of_target_language():
    catalog = {"a": {"b_zero": "none", "b_one": "cat", "b_other": "cats", "c_other": "else"}}
    forms = {"b_one": "cat (1)", "b_other": "cats (5)", "b_few": "cats (2)", "b_many": "cats (-1)"}
    expected = {"a": {"b_zero": "none (None)", **forms, "c_other": "else (None)"}}
    assert append_plural_counts(json.dumps(catalog, indent=2)) == json.dumps(expected, indent=2)


def test_mediawiki_plural_gets_whole_message_for_each_form():
    forms = "0=See $1 pets. (None)|See $1 cat. (1)|See $1 cats. (2)|See $1 cats. (-1)|See $1 cats. (5)"
    assert append_plural_counts('["See $1 {{PLURAL:$1|cat|cats|0=pets}}."]') == f'["{{{{PLURAL:$1|{forms}}}}}"]'


def test_json_changes_only_strings():
    text = '{ "@@locale":"en",\n\t"a\\"" : "b\\n", "a": [1.50, "\\u00e9 $t(c)"] }'
    assert translate_string("a.arb", text) == '{ "@@locale":"cs",\n\t"a\\"" : "B\\n", "a": [1.50, "É $t(c)"] }'


@pytest.mark.parametrize(
    ("name", "text", "expected_message"),
    [
        ("a.json", '{\n"a": "b",,}', "not valid JSON.*line 2"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.json", '{"en": {"a": "b"}, "de": {"a": "c"}}', r"several languages \(en, de\)"),
        ("a.srt", build_subrip("a") + "2\n00:00:05,000 -> 00:00:06,000\nb\n", "line 6 is not a valid timing"),
        ("a.srt", "a\n", "no timing line"),
        ("a.vtt", "a\n", "does not start with WEBVTT"),
    ],
    ids=["syntax", "depth", "languages", "timing", "subrip", "webvtt"],
)
def test_invalid_file_is_refused(name, text, expected_message):
    with pytest.raises(UserError, match=f"^{name}: .*{expected_message}"):
        get_sources(name, text)
