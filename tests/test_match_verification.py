"""Repairs that keep a word which the source changed."""

import string
from dataclasses import replace

import pytest
from conftest import CPU, TINY_MODELS, write_lines

from nmt.inference.match_verification import splice_phrases
from nmt.inference.translator import Translator
from nmt.model_io import load_model
from nmt.search.engine import SentenceHypothesis
from nmt.text.placeholders import PLACEHOLDER_TOKENS

SOURCE = "The fox does not see 5 girls."
CORRECT_REPAIR, STALE_REPAIR = "Lištička nevidí 5 děvčat.", "Lištička vidí 5 děvčat."
WARNING = 'check the changes from the match: added "not"'


@pytest.fixture
def translate(tmp_path, monkeypatch):
    """Return a function that translates with fixed search results, and a scorer that only understands negation."""
    bundle = load_model(TINY_MODELS["word"], CPU)
    bundle.model.enable_context()
    statistics = bundle.corpus_statistics.model_copy(update={"source_characters": string.printable})
    memory_path = write_lines(tmp_path / "memory.tsv", ["The fox does see 7 girls.\tLištička vidí 7 děvčat."])
    translator = Translator(replace(bundle, corpus_statistics=statistics), memory=memory_path)

    def score_pairs(pairs, contexts=None):
        return [
            SentenceHypothesis(text, -1 if ("not" in source) == ("nevidí" in text) else -9, 5) for source, text in pairs
        ]

    def translate_source(source, repair, plain_translation=""):
        def search(inputs, n_best=1):
            hypothesis = SentenceHypothesis(plain_translation, -1, 5)
            return {item.id: [replace(hypothesis, text=repair) if item.match else hypothesis] for item in inputs}

        monkeypatch.setattr(translator.engine, "search", search)
        monkeypatch.setattr(translator.engine, "score_pairs", score_pairs)
        (translation,) = translator.translate([source])
        return translation.text, translation.warnings

    return translate_source


def test_correct_repair_is_kept_without_a_warning(translate):
    assert translate(SOURCE, CORRECT_REPAIR) == (CORRECT_REPAIR, [])


def test_stale_repair_takes_only_the_changed_phrase_from_the_plain_translation(translate):
    assert translate(SOURCE, STALE_REPAIR, "Lištička nevidí 5 dívek.") == (CORRECT_REPAIR, [WARNING])


def test_stale_repair_that_the_model_cannot_correct_has_a_warning(translate):
    assert translate(SOURCE, STALE_REPAIR, "Liška vidí 5 dívek.") == (STALE_REPAIR, [WARNING])


@pytest.mark.parametrize(
    ("text", "other_text", "expected"),
    [
        ("a b c, d", "x b c, y z", ["x b c, d", "a b c, y z"]),
        ("可以打开文件。", "不能打开文档。", ["不能打开文件。", "可以打开文档。"]),
        (f"{PLACEHOLDER_TOKENS[0]} a b", "x a y", [f"{PLACEHOLDER_TOKENS[0]} a y"]),
    ],
)
def test_splicing_replaces_one_phrase_and_keeps_the_placeholders(text, other_text, expected):
    assert list(splice_phrases(text, other_text)) == expected
