"""JSON Lines corpora."""

import gzip
import json

import pytest
from conftest import write_lines

from nmt.config.loader import load_config
from nmt.config.schema import LanguagePair
from nmt.data.corpus import read_pairs
from nmt.errors import UserError

EN_CS = LanguagePair(source="en", target="cs")


def write_records(path, records):
    return write_lines(path, map(json.dumps, records))


@pytest.mark.parametrize(
    "record",
    [
        {"translation": {"cs": "kočka", "en": "cat"}},
        {"translation": {"de": "Katze", "en": "cat", "cs": "kočka"}, "id": "7", "source": "wiki"},
        {"cs": "kočka", "en": "cat", "id": 7, "score": 0.9, "source": "wiki", "meta": {"a": []}},
        {"English": "cat", "Czech": "kočka"},
        {"sentence_eng_Latn": "cat", "sentence_ces_Latn": "kočka"},
        {"source": "cat", "target": "kočka", "id": "animal"},
        {"src": "cat", "tgt": "kočka"},
        {"source_text": "cat", "target_text": "kočka", "source_language": "en", "target_language": "cs_CZ"},
        {"src_lang": "cs", "tgt_lang": "en", "src": "kočka", "tgt": "cat"},
        {"en": "cat", "translation": "kočka"},
    ],
)
def test_record_layouts_give_same_pair(tmp_path, record):
    assert list(read_pairs(write_records(tmp_path / "a.jsonl", [record]), EN_CS)) == [("cat", "kočka")]


def test_compressed_file_with_bom_blank_lines_numbers_and_nulls(tmp_path):
    lines = ['\ufeff{"en": "1.50", "cs": 1.50}', "", '{"en": "a", "cs": null}', '{"en": "b\\nc", "cs": NaN}']
    path = tmp_path / "a.ndjson.gz"
    path.write_bytes(gzip.compress("\r\n".join(lines).encode()))
    assert list(read_pairs(path, EN_CS)) == [("1.50", "1.50"), ("a", ""), ("b\nc", "")]


def test_records_in_other_languages_are_skipped_and_counted(tmp_path, capfd):
    records = [
        {"en": "cat", "de": "Katze"},
        {"en": "cat", "cs": "kočka"},
        {"source": "cat", "target": "chat", "source_lang": "en", "target_lang": "fr"},
    ]
    assert list(read_pairs(write_records(tmp_path / "a.jsonl", records), EN_CS)) == [("cat", "kočka")]
    assert "skipped 2 records without both en and cs, starting at line 1" in capfd.readouterr().err


def test_directory_skips_file_without_pairs(tmp_path):
    write_records(tmp_path / "metadata.jsonl", [{"file_name": "a.png"}])
    write_lines(tmp_path / "pairs.tsv", ["cat\tkočka"])
    assert list(read_pairs(tmp_path, EN_CS)) == [("cat", "kočka")]


@pytest.mark.parametrize(
    ("line", "expected_message"),
    [
        ('{"src": "a", "source": "wiki", "tgt": "b"}', 'line 1: cannot tell which of the keys "src", "source", "tgt"'),
        ('{"source": "wiki", "text": "a", "translation": "b"}', "line 1: cannot tell"),
        ('{"source": "wiki", "de": "a", "cs": "b"}', 'no record has both en and cs.*"source", "de", "cs"'),
        ('{"input": "a", "output": "b"}', 'Name the keys of the two texts "en" and "cs"'),
        ('{"en": "a", "cs": ["b", "c"]}', 'line 1: the value of "cs" is not a string'),
        ('{"en": "a\\ud83d", "cs": "b"}', 'line 1: the value of "en" has the escape .ud83d'),
        ('{"en": "a", "cs": "b"', "line 1: invalid JSON at column 22"),
        ('[{"en": "a", "cs": "b"}]', "line 1: not a JSON object"),
    ],
)
def test_ambiguous_or_invalid_record_is_rejected(tmp_path, line, expected_message):
    with pytest.raises(UserError, match=expected_message):
        list(read_pairs(write_lines(tmp_path / "a.jsonl", [line]), EN_CS))


@pytest.mark.parametrize(
    ("name", "keys", "expected_target"),
    [("a.jsonl", ("en", "cs"), "cs"), ("a.jsonl", ("en", "hch"), "hch"), ("a.en-de.jsonl", ("src", "tgt"), "de")],
)
def test_init_detects_languages(run_cli, tmp_path, name, keys, expected_target):
    records = [{keys[0]: f"dog {index}", keys[1]: f"pes {index}", "id": index} for index in range(30)]
    assert run_cli("init", write_records(tmp_path / name, records), "-o", tmp_path / "nmt.yaml").exit_code == 0
    assert load_config(tmp_path / "nmt.yaml").languages == LanguagePair(source="en", target=expected_target)


@pytest.mark.parametrize(
    ("name", "expected_message"), [("a.cs-en.jsonl", "reverse direction"), ("a.json", "rename it to .jsonl")]
)
def test_init_rejects_misleading_file_name(run_cli, tmp_path, name, expected_message):
    path = write_records(tmp_path / name, [{"source": "pes", "target": "dog"}])
    result = run_cli("init", path, "--source", "en", "--target", "cs", "-o", tmp_path / "nmt.yaml")
    result.assert_user_error(path, expected_message)
