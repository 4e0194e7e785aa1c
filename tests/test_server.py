"""Tests of the HTTP API of `nmt serve`. They share one server process, since a worker takes seconds to import torch."""

import json
import re
import shutil
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from types import SimpleNamespace
from unittest.mock import Mock
from urllib.parse import urlsplit

import pytest
from conftest import TINY_MODELS, write_lines
from libretranslatepy import LibreTranslateAPI
from server_fixtures import (
    SOURCE,
    TRANSLATION,
    fetch_translation,
    post_translate,
    run_server_process,
    send_request,
    upload_file,
)

from nmt import Translator
from nmt.cli.translate import load_translators
from nmt.config.schema import LanguagePair
from nmt.errors import UserError
from nmt.formats.language_detection import find_matching_language_pairs
from nmt.server.languages import ServedLanguages
from nmt.server.limits import MAX_ALTERNATIVES, MAX_REQUEST_BYTES, MAX_REQUEST_CHARACTERS
from nmt.server.serve import serve
from nmt.server.worker import initialize_worker

URLENCODED_HEADERS = {"Content-Type": "application/x-www-form-urlencoded"}
MULTIPART_HEADERS = {"Content-Type": "multipart/form-data; boundary=b"}
MULTIPART_BODY = '--b\r\nContent-Disposition: form-data; name="q"\r\n\r\n{café}\r\n--b--\r\n'


@pytest.fixture(scope="module")
def server_url(demo, tmp_path_factory):
    protect_path = write_lines(tmp_path_factory.mktemp("server") / "protected.txt", ["penguin"])
    with run_server_process(demo.directory / "hybrid", "--protect", protect_path) as url:
        yield url


@pytest.fixture
def stub_worker_pool(monkeypatch):
    """Make `serve` use a pool without worker processes."""
    worker_pool = SimpleNamespace(language_pairs=[], worker_exited=threading.Event())
    monkeypatch.setattr("nmt.server.serve.WorkerPool", lambda load_translators: worker_pool)
    return worker_pool


# HTTP API


def test_libretranslate_client_translates_and_lists_languages(server_url):
    client = LibreTranslateAPI(server_url)
    assert client.translate(f"{SOURCE}\n", "en", "cs") == f"{TRANSLATION}\n"
    assert client.languages() == [
        {"code": "en", "name": "English", "targets": ["cs"]},
        {"code": "cs", "name": "Czech", "targets": []},
    ]


def test_list_request_returns_lists_of_translations_details_and_languages(server_url):
    request_body = {"q": ["Zorina sees the fox.", ""], "source": "auto", "target": "cs-CZ", "details": True}
    status, response_body = post_translate(server_url, request_body)
    assert status == 200
    assert response_body["translatedText"] == ["Zorina vidí lišku.", ""]
    assert response_body["details"][0]["spelt"] == [0]
    assert response_body["detectedLanguage"][0]["language"] == "en"


@pytest.mark.parametrize(
    ("body", "headers"),
    [
        pytest.param("q={café}", URLENCODED_HEADERS, id="unescaped"),
        pytest.param("q={caf%C3%A9}", URLENCODED_HEADERS, id="percent-encoded"),
        pytest.param(MULTIPART_BODY, MULTIPART_HEADERS, id="multipart"),
    ],
)
def test_form_is_decoded_as_utf8(server_url, body, headers):
    assert fetch_translation(server_url, body.encode(), headers, "?target=cs") == "{café}"


@pytest.mark.parametrize(
    ("body", "headers"),
    [
        pytest.param("q=café", URLENCODED_HEADERS, id="unescaped"),
        pytest.param("q=caf%E9", URLENCODED_HEADERS, id="percent-encoded"),
        pytest.param(MULTIPART_BODY, MULTIPART_HEADERS, id="multipart"),
    ],
)
def test_latin1_form_is_rejected(server_url, body, headers):
    status, response_body = post_translate(server_url, body.encode("latin-1"), headers, "?target=cs")
    assert status == 400
    assert "UTF-8" in response_body["error"]


def test_repeated_q_parameter_is_a_list(server_url):
    assert fetch_translation(server_url, b"target=cs", URLENCODED_HEADERS, "?q=1&q=2") == ["1", "2"]


def test_line_break_in_html_does_not_split_sentence(server_url):
    html = " <p>The fox sees\n  the girl.</p>\n<pre>1\n2</pre>\n"
    translation = fetch_translation(server_url, {"q": html, "target": "cs", "format": "html"})
    assert translation == f" <p>{TRANSLATION}</p>\n<pre>1\n2</pre>\n"


def test_concurrent_clients_receive_their_own_translations(server_url):
    request_bodies = [{"q": f"The fox sees {{x{index}}}.", "source": "en", "target": "cs"} for index in range(200)]
    with ThreadPoolExecutor(32) as executor:
        translations = list(executor.map(partial(fetch_translation, server_url), request_bodies))
    assert translations == [f"Liška vidí {{x{index}}}." for index in range(200)]


@pytest.mark.parametrize(
    ("body", "expected_status"),
    [
        pytest.param({"q": "a", "source": "en", "target": "de"}, 400, id="unknown-language"),
        pytest.param({"q": "a", "source": "en", "target": "cs-Cyrl"}, 400, id="other-script"),
        pytest.param({"q": 5, "target": "cs"}, 400, id="wrong-type"),
        pytest.param({"q": "\ud800", "target": "cs"}, 400, id="lone-surrogate"),
        pytest.param({"q": "a", "target": "cs", "format": "pdf"}, 400, id="unknown-format"),
        pytest.param({"q": "a", "target": "cs", "alternatives": MAX_ALTERNATIVES + 1}, 400, id="many-alternatives"),
        pytest.param(b"{", 400, id="malformed-json"),
        pytest.param({"q": "a" * (MAX_REQUEST_CHARACTERS + 1), "target": "cs"}, 413, id="too-many-characters"),
        pytest.param({"q": [""] * 2 * MAX_REQUEST_CHARACTERS, "target": "cs"}, 413, id="too-many-empty-texts"),
        pytest.param([b" " * MAX_REQUEST_BYTES, b" "], 413, id="oversized-chunked-body"),
    ],
)
def test_invalid_request_returns_error_status_and_message(server_url, body, expected_status):
    status, response_body = post_translate(server_url, body)
    assert status == expected_status
    assert response_body["error"]


def test_untrusted_host_header_is_rejected(server_url):
    status, _ = post_translate(server_url, {"q": "a", "target": "cs"}, {"Host": "rebound.invalid"})
    assert status == 400


def test_health_check_succeeds(server_url):
    response = send_request(server_url, "GET", "/health")
    assert (response.status, json.loads(response.content)) == (200, {"status": "ok"})


def test_protected_word_is_not_translated(server_url):
    assert fetch_translation(server_url, {"q": "The fox sees penguin.", "target": "cs"}) == "Liška vidí penguin."


def test_unset_parameters_have_their_defaults(server_url):
    request_body = {"q": SOURCE, "source": "", "target": "cs", "format": None, "alternatives": None}
    assert fetch_translation(server_url, request_body) == TRANSLATION


def test_alternatives_are_distinct_and_keep_line_breaks(server_url):
    request_body = {"q": f" {SOURCE}\r\n\nZorina sees the fox.\n", "source": "en", "target": "cs", "alternatives": 2}
    _, response_body = post_translate(server_url, request_body)
    assert response_body["translatedText"] == f" {TRANSLATION}\r\n\nZorina vidí lišku.\n"
    assert len({response_body["translatedText"], *response_body["alternatives"]}) == 3
    assert all(re.fullmatch(r" .+\r\n\n.+\n", alternative) for alternative in response_body["alternatives"])


@pytest.mark.parametrize(("text_format", "expected_counts"), [("text", [1, 0]), ("html", [0, 0])])
def test_list_request_returns_list_of_alternatives_per_text(server_url, text_format, expected_counts):
    request_body = {"q": [SOURCE, ""], "target": "cs", "format": text_format, "alternatives": 1}
    _, response_body = post_translate(server_url, request_body)
    assert list(map(len, response_body["alternatives"])) == expected_counts


def test_repeated_placeholders_are_aligned_in_order(server_url):
    request_body = {"q": "The <b>fox</b> sees the <b>girl</b> behind %s without %s.", "target": "cs", "details": True}
    details = post_translate(server_url, request_body)[1]["details"]
    source_indices = {target_index: source_index for source_index, target_index in details["alignments"]}
    for placeholder in ("<b>", "</b>", "%s"):
        expected_indices = [index for index, word in enumerate(details["source_words"]) if word == placeholder]
        aligned_indices = [source_indices[index] for index, word in enumerate(details["words"]) if word == placeholder]
        assert len(expected_indices) == 2
        assert aligned_indices == expected_indices


# HTML, and the requests of other programs


@pytest.mark.parametrize(
    ("html", "expected_html"),
    [
        (
            "<ul><li>The fox sees the girl.</li><li>The girl sees the fox.</li></ul>",
            "<ul><li>Liška vidí dívku.</li><li>Dívka vidí lišku.</li></ul>",
        ),
        ('<p translate="no">The fox sleeps.</p>', '<p translate="no">The fox sleeps.</p>'),
        ("The fox sees <code>the girl</code>.", "Liška vidí <code>the girl</code>."),
        ("The f&#111;x sees the girl&period;", TRANSLATION),
        ("", ""),
    ],
)
def test_html_is_parsed(server_url, html, expected_html):
    assert fetch_translation(server_url, {"q": html, "target": "cs", "format": "html"}) == expected_html


def test_details_of_html_have_words_of_all_blocks(server_url):
    request_body = {
        "q": f"<p>{SOURCE}</p><p>Zorina sees the fox.</p>",
        "target": "cs",
        "format": "html",
        "details": True,
    }
    _, response_body = post_translate(server_url, request_body)
    assert response_body["details"]["text"] == response_body["translatedText"]
    assert response_body["details"]["words"] == ["Liška", "vidí", "dívku", ".", "Zorina", "vidí", "lišku", "."]


def test_mastodon_status_is_translated_around_its_links_and_emojis(server_url):
    """Mastodon sends a status's content, content warning and poll options as one list of HTML texts."""
    mention = (
        '<span class="h-card" translate="no"><a href="https://example.org/@girl" class="u-url mention">'
        "@<span>girl</span></a></span>"
    )
    link = (
        '<a href="https://example.org/the/fox" rel="nofollow noopener" translate="no"><span class="invisible">'
        'https://</span><span class="">example.org/the/fox</span><span class="invisible"></span></a>'
    )
    hashtag = '<a href="https://example.org/tags/fox" class="mention hashtag" rel="tag">#<span>fox</span></a>'
    emoji = '<span translate="no">:fox:</span>'
    texts = [f"<p>The fox sees {mention}.<br />{SOURCE} {emoji}</p><p>{link} {hashtag}</p>", SOURCE]
    request_body = {"q": texts, "source": "auto", "target": "cs", "format": "html", "api_key": None}
    _, response_body = post_translate(server_url, request_body)
    assert response_body["translatedText"] == [
        f"<p>Liška vidí {mention}.<br />{TRANSLATION} {emoji}</p><p>{link} {hashtag}</p>",
        TRANSLATION,
    ]
    assert [item["language"] for item in response_body["detectedLanguage"]] == ["en", "en"]


def test_weblate_batch_keeps_its_placeholders(server_url):
    request_body = {"api_key": "", "q": [SOURCE, "The fox sees [X13X]."], "source": "en", "target": "cs"}
    assert fetch_translation(server_url, request_body) == [TRANSLATION, "Liška vidí [X13X]."]


@pytest.mark.parametrize(
    ("user_agent", "text", "expected_status"),
    [("Weblate/5.17", "test", 200), ("Weblate/5.17", "fox", 400), ("curl/8", "test", 400)],
)
def test_weblate_settings_check_succeeds_without_model_or_translation(server_url, user_agent, text, expected_status):
    request_body = {"api_key": "", "q": [text], "source": "en", "target": "de"}
    status, response_body = post_translate(server_url, request_body, {"User-Agent": user_agent})
    assert status == expected_status and "No model matches" in response_body["error"]
    assert response_body.get("translatedText") == ([""] if status == 200 else None)


# Files


@pytest.mark.parametrize(
    ("file_name", "content", "expected_name", "expected_content"),
    [
        ("notes.TXT", f"{SOURCE}\n", "notes.cs.txt", f"{TRANSLATION}\n"),
        ("../../page.html", f"<p>{SOURCE}</p>", "page.cs.html", f"<p>{TRANSLATION}</p>"),
        ("C:\\docs\\guide.md", f"# {SOURCE}\r\n", "guide.cs.md", f"# {TRANSLATION}\r\n"),
        pytest.param("a" * 300 + ".txt", SOURCE, "a+.cs.txt", TRANSLATION, id="long-name"),
        ("liška.pot", f'msgid "{SOURCE}"\nmsgstr ""\n', "li%C5%A1ka.cs.po", f'msgstr "{TRANSLATION}"'),
    ],
)
def test_uploaded_file_is_translated(server_url, file_name, content, expected_name, expected_content):
    status, response_body = upload_file(server_url, file_name, content.encode())
    assert status == 200, response_body
    assert response_body["translatedFileUrl"].startswith(f"{server_url}download_file/")
    download = send_request(server_url, "GET", urlsplit(response_body["translatedFileUrl"]).path)
    assert expected_content in download.content.decode()
    assert re.fullmatch(f'attachment; filename.+[\'"]{expected_name}"?', download.headers["Content-Disposition"])


@pytest.mark.parametrize(
    ("file_name", "content", "expected_message"),
    [
        ("book.pdf", b"%PDF", "book.pdf: this file type is not supported"),
        ("broken.xlf", b"<xliff", "broken.xlf"),
        ("de.po", b'msgid "Fox"\nmsgstr ""\n', "de.po"),
        ("broken.docx", b"PK", "broken.docx"),
        ("..", b"", "not supported"),
        ("latin1.txt", b"caf\xe9", "latin1.txt"),
        ("", b"", "`file`"),
    ],
)
def test_invalid_file_is_rejected_by_its_own_name(server_url, file_name, content, expected_message):
    status, response_body = upload_file(server_url, file_name, content)
    assert status == 400
    assert expected_message in response_body["error"]
    assert "nmt-serve-" not in response_body["error"]


# Language codes


def create_served_languages(pairs):
    codes = (pair.split(">") for pair in pairs.split())
    return ServedLanguages([LanguagePair(source=source, target=target) for source, target in codes])


@pytest.mark.parametrize(
    ("pairs", "expected_targets"),
    [
        ("en-US>cs-CZ", {"en": ["cs"], "cs": []}),
        ("en_US>cs en_GB>de", {"en": ["cs", "de"], "cs": [], "de": []}),
        ("en-US>pt_BR en-US>pt_PT", {"en": ["pt-BR", "pt-PT"], "pt-BR": [], "pt-PT": []}),
        ("en>zh_TW en>sr@latin", {"en": ["zh-TW", "sr-Latn"], "zh-TW": [], "sr-Latn": []}),
        ("en-US>en-GB", {"en-US": ["en-GB"], "en-GB": []}),
        ("es>hch", {"es": ["hch"], "hch": []}),
    ],
)
def test_listed_codes_are_short_where_unambiguous_and_select_their_model(pairs, expected_targets):
    languages = create_served_languages(pairs)
    assert {language["code"]: language["targets"] for language in languages.describe()} == expected_targets
    for pair, public_codes in languages.public_codes.items():
        assert languages.select_pair(*public_codes) == pair
        assert languages.select_pair(pair.source, pair.target) == pair


@pytest.mark.parametrize(("source", "target", "expected_source"), [("de", "cs-CZ", "de"), ("en-GB", "cs", "en-US")])
def test_other_variant_of_code_selects_model(source, target, expected_source):
    assert create_served_languages("en-US>cs-CZ de>cs").select_pair(source, target).source == expected_source


def test_automatic_source_is_rejected_if_ambiguous():
    with pytest.raises(UserError, match="en to cs, de to cs"):
        create_served_languages("en-US>cs-CZ de>cs").select_pair("auto", "cs")


# Startup and shutdown


def test_serve_rejects_port_in_use(run_cli, stub_worker_pool):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        run_cli("serve", TINY_MODELS["word"], "--port", listener.getsockname()[1]).assert_user_error("--port")


def test_serve_reports_model_loading_error_from_worker(run_cli, tmp_path):
    run_cli("serve", tmp_path / "absent").assert_user_error("absent")


def test_sighup_deletes_translated_files(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    if signal.getsignal(signal.SIGHUP) is signal.SIG_IGN:
        pytest.skip("the server would inherit the ignored SIGHUP")
    with run_server_process(TINY_MODELS["word"], stop_signal=signal.SIGHUP) as url:
        upload_file(url, "notes.txt", b"12")
        assert list(tmp_path.glob("nmt-serve-*/*"))
    assert not list(tmp_path.glob("nmt-serve-*"))


def test_serve_stops_when_worker_exits(stub_worker_pool):
    stub_worker_pool.worker_exited.set()
    with pytest.raises(UserError, match="worker process exited"):
        serve(Mock(), "127.0.0.1", 0)


def test_worker_rejects_models_with_same_language_pair():
    connection = Mock()
    with pytest.raises(SystemExit):
        initialize_worker(lambda: [Translator.load(TINY_MODELS[name]) for name in ("word", "bpe")], connection)
    (error,) = connection.send.call_args.args
    assert isinstance(error, UserError)
    assert "same languages" in str(error)


# Translation memories and glossaries with several models


@pytest.fixture
def load_czech_and_german(demo, tmp_path):
    """Return a function that loads an en-cs and an en-de model with an en-de memory and the given glossary."""
    czech_directory = demo.directory / "word"
    german_directory = shutil.copytree(czech_directory, tmp_path / "german")
    metadata_path = german_directory / "model.json"
    metadata_path.write_text(metadata_path.read_text().replace('"cs"', '"de"'))
    memory_path = write_lines(tmp_path / "memory.tsv", ["en\tde", "Save\tSpeichern"])

    def load(glossary_lines):
        glossary_path = write_lines(tmp_path / "terms.tsv", glossary_lines)
        return load_translators(
            [czech_directory, german_directory], memory_paths=[memory_path], glossary_paths=[glossary_path]
        )

    return load


def test_memory_and_glossary_apply_only_to_models_with_their_languages(load_czech_and_german):
    czech_translator, german_translator = load_czech_and_german(["en\tcs", "fox\tBystrouška"])
    assert german_translator.translate(["Save"])[0].text == "Speichern"
    assert czech_translator.translate(["Save"])[0].text != "Speichern"
    assert "Bystrouška" in czech_translator.translate([SOURCE])[0].text
    assert "Bystrouška" not in german_translator.translate([SOURCE])[0].text


@pytest.mark.parametrize(
    ("glossary_lines", "expected_message"),
    [(["window\tokénko"], "does not declare its languages"), (["en\tfr", "fox\trenard"], "none of the models")],
)
def test_glossary_must_declare_languages_of_a_served_model(load_czech_and_german, glossary_lines, expected_message):
    with pytest.raises(UserError, match=expected_message):
        load_czech_and_german(glossary_lines)


def match_tsv_header(directory, header):
    """Return the target languages of the pairs that a TSV file with this header matches."""
    language_pairs = [LanguagePair(source="en", target=code) for code in ("cs", "id", "sr", "sr-Latn", "zh")]
    path = write_lines(directory / "terms.tsv", [header])
    return [pair.target for pair in find_matching_language_pairs(path, language_pairs)]


@pytest.mark.parametrize(
    ("header", "expected_targets"),
    [
        ("My terms\n\nEnglish\tčeština", ["cs"]),
        ("en\tid\tnote", ["id"]),
        ("en\tsr-Latn", ["sr-Latn"]),
        ("sr\ten\tcs", ["cs", "sr"]),
        ("en\tzh-TW", ["zh"]),
    ],
)
def test_tsv_header_selects_language_pairs(tmp_path, header, expected_targets):
    assert match_tsv_header(tmp_path, header) == expected_targets


def test_tsv_header_without_languages_is_rejected(tmp_path):
    with pytest.raises(UserError, match="does not declare"):
        match_tsv_header(tmp_path, "source\ttarget")
