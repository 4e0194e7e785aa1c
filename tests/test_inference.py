"""Ensembles, n-best lists, scoring, precision and word alignments, with the demo's models."""

import copy
import json
import math
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import torch
from conftest import CPU, TINY_MODELS, write_lines

from nmt.data.transforms import Transform
from nmt.inference.translation import Translation
from nmt.inference.translator import Translator
from nmt.model_io import load_model, save_metadata
from nmt.model_metadata import DecodingConfig
from nmt.ops.probe import supports_cpu_bf16
from nmt.ops.quantization import pack_int8_gates, supports_int8_weights
from nmt.training.decoding_tuner import tune_decoding_config


@pytest.fixture
def sources(synthetic_corpus):
    return [source for source, _ in synthetic_corpus["dev"][:30]]


def get_texts(translations):
    return [translation.text for translation in translations]


def perturb_weights(bundle):
    model = copy.deepcopy(bundle.model)
    torch.manual_seed(0)
    for parameter in model.parameters():
        parameter += 0.02 * torch.randn_like(parameter)
    return replace(bundle, model=model)


@pytest.mark.parametrize("ensemble_size", [1, 2])
@pytest.mark.parametrize("tokenizer_type", ["bpe", "hybrid"])
def test_rate_matches_search_score(demo, tokenizer_type, ensemble_size, sources):
    bundle = load_model(demo.directory / tokenizer_type, CPU)
    translator = Translator(*[bundle, perturb_weights(bundle)][:ensemble_size], precision="fp32")
    translations = translator.translate(sources)
    rated_translations = translator.rate(zip(sources, get_texts(translations), strict=True))
    is_equal = []
    for translation, rated in zip(translations, rated_translations, strict=True):
        # The search may segment a word differently from the tokenizer, or generate a known word from characters.
        target_tokens = translation.sentences[0].hypothesis.attention_record.target_tokens
        if bundle.tokenizer.tokenize(translation.text) == target_tokens:
            is_equal.append(rated.score == pytest.approx(translation.score, abs=1e-3))
    assert len(is_equal) >= 15
    assert sum(is_equal) >= 0.9 * len(is_equal)


def test_rate_ignores_outer_tags_but_penalizes_extra_placeholder(model_directory):
    source, target = "The fox sees the girl.", "Liška vidí dívku."
    pairs = [(source, target), (f"<b>{source}</b>", f"<b>{target}</b>"), (source, f"{{x}} {target}")]
    plain, tagged, with_extra_placeholder = Translator(load_model(model_directory, CPU)).rate(pairs)
    assert tagged.score == pytest.approx(plain.score, abs=1e-3)
    assert with_extra_placeholder.score < plain.score - 0.3


@pytest.mark.parametrize(
    ("source", "correct", "incorrect"), [("A {a}", "B {a}", "B {b}"), ("<b>A</b>", "<b>B</b>", "<i>B</i>")]
)
def test_scoring_transform_distinguishes_changed_placeholders(source, correct, incorrect):
    assert Transform().apply_for_scoring(source, correct) != Transform().apply_for_scoring(source, incorrect)


def test_rate_command_prefers_the_correct_translation(run_cli, model_directory, tmp_path):
    source_path = write_lines(tmp_path / "sources", ["The fox sees Ελένη."] * 2 + [""])
    target_path = write_lines(tmp_path / "targets", ["Liška vidí Ελένη.", "Lišku vidí Ελένη.", ""])
    correct, incorrect, _ = map(float, run_cli("rate", model_directory, source_path, target_path).stdout.split())
    assert incorrect < correct < 0


def test_rate_command_rejects_overlong_line(run_cli, tmp_path):
    source_path = write_lines(tmp_path / "sources", ["a", "b"])
    target_path = write_lines(tmp_path / "targets", ["a", "b " * 600])
    run_cli("rate", TINY_MODELS["bpe"], source_path, target_path).assert_user_error(target_path, "line 2")


def test_ensemble_averages_probabilities(model_directory):
    def compute_eos_probability(*bundles):
        (rated,) = Translator(*bundles, precision="fp32").rate([("The fox sees the girl.", "")])
        return math.exp(rated.score)

    first = load_model(model_directory, CPU)
    second = perturb_weights(first)
    probabilities = compute_eos_probability(first), compute_eos_probability(second)
    assert probabilities[0] != pytest.approx(probabilities[1], rel=0.01)
    assert compute_eos_probability(first, second) == pytest.approx(sum(probabilities) / 2, rel=1e-3)


def test_ensemble_of_identical_models_matches_single_model(model_directory, sources):
    bundle = load_model(model_directory, CPU)
    expected = get_texts(Translator(bundle, precision="fp32").translate(sources))
    assert get_texts(Translator(bundle, bundle, precision="fp32").translate(sources)) == expected


def test_ensemble_rejects_vocabulary_mismatch(run_cli, tmp_path):
    input_path = write_lines(tmp_path / "input", ["The fox sees the girl."])
    result = run_cli("translate", TINY_MODELS["word"], TINY_MODELS["hybrid"], "-i", input_path)
    result.assert_user_error("hybrid", "vocabulary")


@pytest.mark.parametrize("n", [2, 4])
def test_n_best_list_within_the_beam_size_is_a_prefix_of_the_whole_beam(model_directory, n):
    translator = Translator.load(model_directory, beam=5)
    lines = ["The fox sees the girl.", "Zorina sees the old frog without the fox."]
    for actual, whole_beam in zip(*(translator.translate_n_best(lines, count) for count in (n, 5)), strict=True):
        assert [translation.text for translation in actual] == [translation.text for translation in whole_beam[:n]]


def test_n_best_list_is_distinct_sorted_and_keeps_placeholders(run_cli, model_directory, tmp_path):
    input_path = write_lines(tmp_path / "input", ["The fox sees the girl. The girl sees {x}.", ""])
    command = "translate", model_directory, "-i", input_path, "--n-best", 8
    *rows, empty_line_row = (line.split("\t") for line in run_cli(*command).stdout.splitlines())
    line_numbers, scores, texts = zip(*rows, strict=True)
    assert empty_line_row == ["2", "0.0000", ""]
    assert set(line_numbers) == {"1"}
    assert texts[0] == "Liška vidí dívku. Dívka vidí {x}."
    assert 4 <= len(set(texts)) == len(texts) <= 8
    assert all(text.count("{x}") == 1 for text in texts)
    assert float(scores[0]) == max(map(float, scores))
    first_object = json.loads(run_cli(*command, "--json").stdout.splitlines()[0])
    assert tuple(entry["text"] for entry in first_object["n_best"]) == texts


def assert_nearly_all_translations_equal(translator, bundle, synthetic_corpus):
    sources = [source for source, _ in synthetic_corpus["dev"][:100]]
    expected, actual = Translator(bundle, precision="fp32").translate(sources), translator.translate(sources)
    assert [translation.score for translation in actual] != [translation.score for translation in expected]
    assert sum(map(str.__eq__, get_texts(actual), get_texts(expected), strict=True)) >= 0.95 * len(sources)


@pytest.mark.skipif(not supports_int8_weights(), reason="needs oneDNN and AVX2")
def test_default_precision_changes_few_translations(model_directory, synthetic_corpus, monkeypatch):
    monkeypatch.setattr("nmt.ops.linear._MAX_UNPACKED_SIZE", 0)
    bundle = load_model(model_directory, CPU)
    assert_nearly_all_translations_equal(Translator(bundle), bundle, synthetic_corpus)


@pytest.mark.skipif(not supports_cpu_bf16(), reason="needs a CPU that supports bf16")
def test_bf16_changes_few_translations(model_directory, synthetic_corpus):
    bundle = load_model(model_directory, CPU)
    assert_nearly_all_translations_equal(Translator(bundle, precision="bf16"), bundle, synthetic_corpus)


@pytest.mark.skipif(not supports_int8_weights(), reason="needs oneDNN and AVX2")
def test_int8_quantization_changes_few_translations(model_directory, synthetic_corpus, monkeypatch):
    quantized_weights = []
    monkeypatch.setattr("nmt.inference.optimization.MIN_INT8_HIDDEN_SIZE", 8)
    monkeypatch.setattr(
        "nmt.inference.packed_modules.pack_int8_gates",
        lambda *arguments: quantized_weights.append(arguments[0]) or pack_int8_gates(*arguments),
    )
    bundle = load_model(model_directory, CPU)
    assert_nearly_all_translations_equal(Translator(bundle), bundle, synthetic_corpus)
    assert len(quantized_weights) == 2


def test_concurrent_threads_match_sequential_translation(sources, monkeypatch):
    monkeypatch.setattr("nmt.inference.embedding_cache.CACHE_CAPACITY", 512)  # The shared cache is cleared often.
    translator = Translator(load_model(TINY_MODELS["hybrid"], CPU), precision="fp32")
    batches = [sources[start : start + 3] for start in range(0, 12, 3)]
    with ThreadPoolExecutor(len(batches)) as executor:
        actual = list(map(get_texts, executor.map(translator.translate, batches)))
    assert actual == [get_texts(translator.translate(batch)) for batch in batches]


def test_translator_leaves_process_wide_settings_unchanged(monkeypatch):
    def get_settings():
        rng_state = torch.get_rng_state().tolist()
        modes = torch.get_num_threads(), torch.get_float32_matmul_precision(), torch.is_grad_enabled()
        return dict(os.environ), rng_state, modes

    monkeypatch.delenv("LRU_CACHE_CAPACITY", raising=False)
    monkeypatch.setattr("ctypes.CDLL", lambda _: pytest.fail("The allocator was configured."))
    expected = get_settings()
    Translator.load(TINY_MODELS["hybrid"], device="cpu").translate(["The fox sees the girl."])
    assert get_settings() == expected


def test_tuner_hill_climbs_and_the_result_is_saved(synthetic_corpus, monkeypatch, tmp_path):
    bundle, evaluated_configs = load_model(TINY_MODELS["hybrid"], CPU), []

    def record_config(translator, sources):
        evaluated_configs.append(translator.engine.decoding_config)
        return [Translation("", 0.0)] * len(sources)

    def compute_score(*_):
        config = evaluated_configs[-1]
        gain_within_noise = 0.01 * config.repeat_penalty
        return 5 - abs(config.spelling_weight - 0.2) - abs(config.length_penalty - 2) + gain_within_noise

    monkeypatch.setattr(Translator, "translate", record_config)
    monkeypatch.setattr("nmt.metrics.Scorer.compute_tag_free_score", compute_score)
    assert tune_decoding_config(bundle, synthetic_corpus["dev"], 1000, "chrf++", "fp32") == bundle.decoding_config
    assert evaluated_configs == []
    tuned_config = tune_decoding_config(bundle, synthetic_corpus["dev"], 1e6, "chrf++", "fp32")
    assert tuned_config == DecodingConfig(spelling_weight=0.2, length_penalty=2, repeat_penalty=0)
    save_metadata(replace(bundle, decoding_config=tuned_config), tmp_path)
    (tmp_path / "weights.safetensors").symlink_to(TINY_MODELS["hybrid"] / "weights.safetensors")
    assert Translator.load(tmp_path).engine.decoding_config == tuned_config


def test_words_are_aligned_and_character_decoded_words_are_marked(model_directory):
    (translation,) = Translator.load(model_directory).translate(["<p>The fox sees {x}.</p> Zorina sees the girl."])
    source_words, words = translation.source_words, translation.words
    assert source_words == ["<p>", "The", "fox", "sees", "{x}", ".", "</p>", "Zorina", "sees", "the", "girl", "."]
    links = {(source_words[source_index], words[index]) for source_index, index in translation.alignments}
    assert links >= {("<p>", "<p>"), ("{x}", "{x}"), ("fox", "Liška"), ("girl", "dívku")}
    assert [words[index] for index in translation.spelt] == (["Zorina"] if model_directory.name == "hybrid" else [])
