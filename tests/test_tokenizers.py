"""Normalization, pretokenization, tokenizers, word alignment and sentence splitting."""

import json
import time

import pytest
from conftest import ALL_TOKENIZER_TYPES, MAIN_TOKENIZER_TYPES, TINY_MODELS, get_corpus_path, train_tokenizer
from hypothesis import given, settings
from hypothesis import strategies as st

from nmt.file_io.lines import read_parallel
from nmt.text.abbreviations import build_lexicon
from nmt.text.normalization import normalize_text
from nmt.text.pretokenizer import JOINER, join_words, split_words
from nmt.text.sentence_splitter import split_sentences
from nmt.tokenizers.registry import TOKENIZERS
from nmt.tokenizers.vocabulary import UNK_ID
from nmt.tokenizers.word_alignment import extract_dictionary

EDGE_CASE_CHARACTERS = "aé1 .,'-\"他は、。ก้\u0301\u200d▁⁇▅<>/unk@#\t\x1c\u2004😀"
NORMALIZED_TEXTS = st.one_of(st.text(), st.text(EDGE_CASE_CHARACTERS)).map(normalize_text)
deterministic_examples = settings(derandomize=True, database=None, deadline=None, max_examples=300)

MAX_LINEAR_TIME_SECONDS = 10


def build_adversarial_line(fragment):
    """Repeat `fragment` to a length of 100,000 to 200,000, at which a quadratic algorithm needs billions of steps."""
    return fragment * min(100_000, 200_000 // len(fragment))


def test_normalize_text_collapses_whitespace_and_applies_nfc():
    assert normalize_text(" 10\u00a0km\t a\rb\u2028c\x85d  e\u0301 ") == "10 km a b c d é"


def test_split_words_attaches_joiners_to_punctuation():
    tokens = [token.replace(JOINER, "+") for token in split_words('(Hi, "o\'k")')]
    assert tokens == ["(+", "Hi", "+,", '"+', "o", "+'+", "k", '+"', "+)"]


@pytest.mark.parametrize(
    ("text", "expected_tokens"),
    [
        ("他不怕蛇。", ["他", "不", "怕", "蛇", "。"]),
        ("Tom是2人", ["Tom", "是", "2", "人"]),
        ("น้ำดี", ["น้", "ำ", "ดี"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("می\u200cروم خانه", ["می\u200cروم", "خانه"]),
    ],
)
def test_split_words_handles_non_latin_scripts(text, expected_tokens):
    assert split_words(text) == expected_tokens


@deterministic_examples
@given(NORMALIZED_TEXTS)
def test_join_words_inverts_split_words(text):
    assert join_words(split_words(text)) == text


@pytest.mark.parametrize("tokenizer_type", ALL_TOKENIZER_TYPES)
def test_deserialized_tokenizer_matches_original_and_round_trips_text(tokenizer_type, synthetic_corpus):
    original_tokenizer = train_tokenizer(tokenizer_type, synthetic_corpus["train"][:200])
    tokenizer = TOKENIZERS[tokenizer_type].deserialize(original_tokenizer.serialize())

    @deterministic_examples
    @given(NORMALIZED_TEXTS)
    def check_round_trip(text):
        dataset = tokenizer.encode_targets([text])
        assert dataset.ids.tolist() == original_tokenizer.encode_targets([text]).ids.tolist()
        assert tokenizer.detokenize([dataset.vocabulary[token_id] for token_id in dataset.ids]) == text

    check_round_trip()


@pytest.mark.parametrize("tokenizer_type", ["word", "hybrid"])
def test_serialize_reproduces_stored_vocabulary_file(tokenizer_type):
    stored_content = (TINY_MODELS[tokenizer_type] / "vocabulary.json").read_bytes()
    tokenizer = TOKENIZERS[tokenizer_type].deserialize({"vocabulary.json": stored_content})
    assert tokenizer.source_vocabulary.regular_tokens == json.loads(stored_content)["source"]
    assert tokenizer.serialize() == {"vocabulary.json": stored_content}


@pytest.mark.parametrize("tokenizer_type", ALL_TOKENIZER_TYPES)
def test_literal_special_symbols_are_regular_tokens(tokenizer_type):
    text = "a▁b <unk> </s> ⁇ ▅ x@@ ##y"
    tokenizer = train_tokenizer(tokenizer_type, [(text, text)] * 2)
    assert UNK_ID not in tokenizer.target_vocabulary.encode(tokenizer.tokenize(text))


def train_and_count_tokens(tokenizer_type, pairs, vocabulary_size):
    return len(train_tokenizer(tokenizer_type, pairs, vocabulary_size).target_vocabulary.regular_tokens)


@pytest.mark.parametrize("tokenizer_type", MAIN_TOKENIZER_TYPES)
def test_vocabulary_size_is_an_upper_bound(tokenizer_type, synthetic_corpus):
    pairs = synthetic_corpus["train"]
    assert train_and_count_tokens(tokenizer_type, pairs[:1000], 200) <= 200
    assert train_and_count_tokens(tokenizer_type, pairs[:50], 100_000) < 5000


@pytest.mark.parametrize("tokenizer_type", MAIN_TOKENIZER_TYPES)
def test_default_vocabulary_size_grows_with_corpus(tokenizer_type, synthetic_corpus):
    pairs = synthetic_corpus["train"]
    small_corpus_count = train_and_count_tokens(tokenizer_type, pairs[:50], None)
    large_corpus_count = train_and_count_tokens(tokenizer_type, pairs[:1000], None)
    assert small_corpus_count < large_corpus_count
    assert large_corpus_count > 200  # So the explicit limit of 200 in the previous test takes effect.


def test_extract_dictionary_finds_word_translations(synthetic_corpus):
    sources = [split_words(source) for source, _ in synthetic_corpus["train"]]
    targets = [split_words(target) for _, target in synthetic_corpus["train"]]
    dictionary = extract_dictionary(sources, targets)
    assert [dictionary[word] for word in ("sees", "without", "knows")] == ["vidí", "bez", "zná"]


@pytest.mark.parametrize(
    "expected_sentences",
    [
        ["He left. ", '"Why?" ', "She knows!"],
        ["I met Tom. ", "He is 25. ", "He runs. ", "3 men sit. ", "\x1c sits."],
        ["他来了。", "她走了！"],
    ],
)
def test_split_sentences_splits_at_terminators(expected_sentences):
    assert split_sentences("".join(expected_sentences), 100, build_lexicon("en")) == expected_sentences


def test_split_sentences_ignores_abbreviations():
    text = "Ask Dr. Who, Prof. J. Doe or the U.S. Army about No. 3."
    assert split_sentences(text, 100, build_lexicon("en")) == [text]


def test_split_sentences_ignores_german_ordinals():
    assert split_sentences("Am 3. Mai. Er kam.", 100, build_lexicon("de")) == ["Am 3. Mai. ", "Er kam."]


@deterministic_examples
@given(NORMALIZED_TEXTS)
def test_split_sentences_is_lossless_and_respects_max_length(text):
    max_length = 12
    sentences = split_sentences(text, max_length, build_lexicon("en"))
    assert "".join(sentences) == text
    assert all(len(sentence) <= max_length + 1 for sentence in sentences)  # Plus a trailing space.


@pytest.mark.parametrize("fragment", ["a", "a.", "A. ", "。", "\u0301", "! ", "ก้", "\u0f73"])
def test_splitting_takes_linear_time_on_adversarial_input(fragment):
    text = build_adversarial_line(fragment)
    start_time = time.process_time()
    split_words(normalize_text(text))
    split_sentences(text, 100, build_lexicon("en"))
    assert time.process_time() - start_time < MAX_LINEAR_TIME_SECONDS


@pytest.mark.parametrize(
    ("source_name", "target_name", "expected_sizes"),
    [
        ("americasnlp/es-shp/train.es.xz", "train.shp.xz", range(600, 1500)),
        ("americasnlp/es-hch/train.es.xz", "train.hch.xz", range(600, 1500)),
        ("multi30k/train.en.gz", "train.cs.gz", range(8000, 9000)),
    ],
)
def test_default_subword_vocabulary_suits_corpus_size(source_name, target_name, expected_sizes):
    source_path = get_corpus_path(source_name)
    pairs = [
        tuple(map(normalize_text, pair)) for pair in read_parallel(source_path, source_path.with_name(target_name))
    ]
    assert len(train_tokenizer("bpe", pairs).target_vocabulary) in expected_sizes
