import random
from dataclasses import replace

import pytest
from conftest import CPU, train_tokenizer, write_config

from nmt.config.loader import load_config
from nmt.config.schema import LanguagePair
from nmt.data import recombination
from nmt.data.corpus import load_corpus
from nmt.data.recombination import choose_copy_probability, compute_domain_factor, get_size_factor, recombine_pairs
from nmt.text.placeholders import PLACEHOLDER_TOKENS
from nmt.text.pretokenizer import extract_words
from nmt.training.distributed import DistributedContext
from nmt.training.preparation import prepare_model_and_data

LANGUAGES = LanguagePair(source="en", target="cs")
SOURCE_WORDS = ["apple", "bridge", "candle", "donkey", "engine", "forest", "garden", "hammer"]
LATIN_WORDS = ["jablko", "most", "svíčka", "osel", "motor", "les", "zahrada", "kladivo"]
CYRILLIC_WORDS = ["яблоко", "мост", "свеча", "осёл", "мотор", "лес", "сад", "молоток"]


def generate_pairs(target_words):
    """Return word-for-word translations of three words each."""
    rng = random.Random(0)
    index_lists = [rng.sample(range(len(SOURCE_WORDS)), 3) for _ in range(200)]
    return [
        tuple(" ".join(words[index] for index in indices).capitalize() + "." for words in (SOURCE_WORDS, target_words))
        for indices in index_lists
    ]


def recombine(pairs, ratio=1, copy_probability=0.05):
    return recombine_pairs(pairs, ratio, copy_probability, LANGUAGES, train_tokenizer("word", pairs))


@pytest.mark.parametrize(("target_words", "copy_probability"), [(LATIN_WORDS, 0.05), (CYRILLIC_WORDS, 0)])
def test_recombined_pairs_are_longer_sentences_with_correct_translations(target_words, copy_probability):
    dictionary = dict(zip(SOURCE_WORDS, target_words, strict=True))
    copy_count = 0
    for source, target in recombine(generate_pairs(target_words), copy_probability=copy_probability):
        source_words = extract_words(source.lower())
        assert len(source_words) in (6, 9)
        assert all(text[0].isupper() and text.index(".") == len(text) - 1 for text in (source, target))
        for source_word, target_word in zip(source_words, extract_words(target.lower()), strict=True):
            assert target_word in (dictionary.get(source_word), source_word)
            copy_count += target_word == source_word
    assert bool(copy_count) == bool(copy_probability)


def test_recombination_is_deterministic_and_has_the_requested_size():
    pairs = generate_pairs(LATIN_WORDS)
    assert recombine(pairs) == recombine(pairs)
    assert sum(len(target.split()) for _, target in recombine(pairs, 0.5)) == pytest.approx(300, abs=9)
    assert recombine(pairs, 0) == []


def test_pairs_with_placeholders_are_not_recombined():
    token = PLACEHOLDER_TOKENS[0]
    assert recombine([(f"apple {token}", f"jablko {token}")] * 20) == []


def test_corpus_without_letters_or_spaces_is_recombined():
    assert recombine([("?!", "。")] * 5) and recombine([("A cat.", "猫。")] * 5)[0][1] in ("猫猫。", "猫猫猫。")


@pytest.mark.parametrize(
    ("sentence", "expected_start"),
    [('NATO said "no" (5 %).', 'NATO said "no" (5 %) NATO said'), ("¿Y él?", "Y él y él")],
)
def test_joined_sentences_keep_brackets_and_acronyms(sentence, expected_start, monkeypatch):
    monkeypatch.setattr(recombination, "_SUBSTITUTION_PROBABILITY", 0)
    [(source, _), *_] = recombine([(sentence, "x")] * 2, copy_probability=0)
    assert source.startswith(expected_start)


def test_copy_probability_follows_the_references():
    pairs, pair_with_name = generate_pairs(LATIN_WORDS)[:33], ("Zorina 2016", "Zorina 2016")
    assert choose_copy_probability(pairs, pairs) == choose_copy_probability(pairs, []) == 0
    assert choose_copy_probability(pairs, [*pairs, pair_with_name]) == pytest.approx(0.008)
    assert choose_copy_probability(pairs, [pair_with_name]) == 0.05
    assert choose_copy_probability([pair_with_name], [*pairs, pair_with_name]) == 0


def test_recombined_pairs_do_not_lengthen_an_epoch(tmp_path, synthetic_corpus, monkeypatch):
    config = load_config(write_config(tmp_path, synthetic_corpus["train"][:1200]))
    config.output.mkdir()
    corpus = replace(load_corpus(config, require_test_set=False), dev=generate_pairs(LATIN_WORDS)[:10])
    distributed = DistributedContext(CPU)
    _, data_loader = prepare_model_and_data(config, corpus, distributed)
    monkeypatch.setattr(recombination, "MIN_PAIR_COUNT", 2000)
    _, plain_data_loader = prepare_model_and_data(config, corpus, distributed)
    token_count = len(plain_data_loader.targets.ids)
    assert len(data_loader.targets.ids) > 1.5 * token_count
    assert len(data_loader) * data_loader.tokens_per_step == pytest.approx(token_count, rel=0.02)


def test_only_an_unfamiliar_dev_set_causes_recombination():
    pairs = generate_pairs(LATIN_WORDS)
    assert compute_domain_factor(pairs, pairs[:10]) == 0
    assert compute_domain_factor(pairs, [("Apple pie.", "Jablečný koláč.")]) == 1


def test_new_names_and_a_rich_vocabulary_do_not_cause_recombination(synthetic_corpus):
    assert compute_domain_factor(synthetic_corpus["train"], synthetic_corpus["dev"]) == 0
    pairs = [(f"the word{index}", "slovo") for index in range(100)]
    assert compute_domain_factor(pairs[:90], pairs[90:]) == 0


def test_recombination_fades_out_with_corpus_size():
    ratios = [get_size_factor(pair_count) for pair_count in (500, 5000, 21_500, 500_000)]
    assert ratios == [0, 1, 0.5, 0]
