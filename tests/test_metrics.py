"""Tests of the metrics and of `nmt score`."""

import json
import random
import subprocess
import sys
import tracemalloc

import pytest
from conftest import get_corpus_path, write_lines
from hypothesis import given, settings
from hypothesis import strategies as st
from sacrebleu.metrics import BLEU, CHRF, TER
from sacrebleu.significance import PairedTest

from nmt.comparison.analysis import BucketAnalyzer
from nmt.metrics import Scorer
from nmt.metrics.tags import separate_tags

FRAGMENTS = ["a", "b", "ab", "ž", "蛇", "😀", " ", " ", "\t", "\xa0", ".", ",", "-", "1", "(", "&amp;", "<skipped>"]
SENTENCES = st.lists(st.sampled_from(FRAGMENTS), max_size=20).map("".join)


def build_sacrebleu_metrics(tokenizer_name="13a"):
    return {"bleu": BLEU(tokenize=tokenizer_name), "chrf": CHRF(), "chrf++": CHRF(word_order=2), "ter": TER()}


def assert_scores_equal_sacrebleu(scores, hypotheses, reference_sets, tokenizer_name="13a"):
    metrics = build_sacrebleu_metrics(tokenizer_name)
    expected = {name: metric.corpus_score(hypotheses, reference_sets) for name, metric in metrics.items()}
    assert scores.bleu == expected["bleu"].score
    assert scores.length_ratio == expected["bleu"].ratio
    assert scores.chrf == expected["chrf"].score
    assert scores.chrf_plus_plus == expected["chrf++"].score
    assert scores.ter == pytest.approx(expected["ter"].score, abs=1e-9)


def drop_words(sentences, probability, seed):
    rng = random.Random(seed)
    return [" ".join(word for word in sentence.split() if rng.random() > probability) for sentence in sentences]


@pytest.fixture(scope="module")
def references(synthetic_corpus):
    return [target for _, target in synthetic_corpus["test"][:41]]


# Equality with sacreBLEU


@settings(max_examples=150, deadline=None)
@given(
    rows=st.integers(2, 4).flatmap(lambda count: st.lists(st.tuples(*[SENTENCES] * count), min_size=1, max_size=5)),
    tokenizer_name=st.sampled_from(["13a", "zh", "char", "intl", "none"]),
)
def test_scores_equal_sacrebleu_for_any_text(rows, tokenizer_name):
    hypotheses, *reference_sets = zip(*rows, strict=True)
    scores = Scorer([row[1:] for row in rows], tokenizer_name).compute_scores(hypotheses, include_ter=True)
    if tokenizer_name == "intl":  # It splits " .1" but not ".1", whereas `Scorer` ignores leading whitespace.
        hypotheses, *reference_sets = ([text.lstrip() for text in texts] for texts in (hypotheses, *reference_sets))
    assert_scores_equal_sacrebleu(scores, hypotheses, reference_sets, tokenizer_name)


def test_leading_whitespace_does_not_change_scores():
    scorer = Scorer([".1 of it"], "intl")
    assert scorer.compute_scores([" .1 of it"]) == scorer.compute_scores([".1 of it"])


def test_scores_do_not_depend_on_batch_size(references, monkeypatch):
    monkeypatch.setattr("nmt.metrics.sufficient_statistics._BATCH_CHARACTER_COUNT", 300)
    hypotheses = drop_words(references, 0.2, seed=1)
    scores = Scorer(references).compute_scores(hypotheses, include_ter=True)
    assert_scores_equal_sacrebleu(scores, hypotheses, [references])


@pytest.mark.parametrize("metric", ["bleu", "chrf", "chrf++", "ter"])
def test_p_value_equals_sacrebleu_paired_bootstrap(references, metric):
    reference_sets = [references, drop_words(references, 0.1, seed=0)]
    systems = {"baseline": drop_words(references, 0.2, seed=1), "other": drop_words(references, 0.25, seed=2)}
    _, results = PairedTest(
        list(systems.items()), {metric: build_sacrebleu_metrics()[metric]}, reference_sets, test_type="bs"
    )()
    _, (_, expected) = results.values()

    scorer = Scorer(list(zip(*reference_sets, strict=True)))
    baseline, other = (scorer.compute_bootstrap([hypotheses], metric) for hypotheses in systems.values())
    assert other.mean == pytest.approx(expected.score, abs=1e-9)
    assert other.compute_p_value(baseline) == expected.p_value > 0.001


def test_p_value_of_identical_outputs_is_one():
    result = Scorer(["a b c d e", "f g h i"]).compute_bootstrap([["a b c d", "f g"]])
    assert result.compute_p_value(result) == 1


@pytest.mark.parametrize(
    ("reference", "expected_tokenizer"),
    [("他告诉我他不怕蛇。", "zh"), ("彼は蛇が怖くないと言った。", "char"), ("เขาไม่กลัวงู", "char"), ("그는 뱀", "13a")],
)
def test_bleu_tokenizer_depends_on_script(reference, expected_tokenizer):
    assert f"tok:{expected_tokenizer}|" in Scorer([reference]).compute_scores([reference]).signature


# Tags


def test_tag_free_scores_equal_sacrebleu_on_text_without_tags():
    scorer = Scorer(['Klikni <a href="x">sem</a> a otevři %s teď.', "Soubor a.txt má {count} řádků<br/>textu"])
    hypotheses = ['Klikni <a href="x">tady</a> a otevři %s teď.', "Soubor a.txt má <b>pět</b> řádků textu"]
    scores = scorer.compute_scores(hypotheses, include_ter=True)
    assert_scores_equal_sacrebleu(
        scores.tag_free,
        ["Klikni tady a otevři teď.", "Soubor a.txt má pět řádků textu"],
        [["Klikni sem a otevři teď.", "Soubor a.txt má řádků textu"]],
    )
    assert scorer.compute_tag_free_score(hypotheses, "chrf++") == scores.tag_free.chrf_plus_plus
    assert scorer.compute_bootstrap([hypotheses], "chrf", tag_free=True).mean == scores.tag_free.chrf
    assert scorer.compute_bootstrap([hypotheses], "chrf").mean == scores.chrf
    # Of 5 hypothesis tags and 5 reference tags, 3 match.
    assert scores.tag_f1 == pytest.approx(60)


def test_tags_are_matched_against_closest_reference():
    assert Scorer([("<b>a</b>", "<i>a</i>"), ("b", "%s b")]).compute_scores(["<i>a</i>", "b"]).tag_f1 == 100


def test_tag_free_score_is_plain_score_if_references_have_no_tags():
    scorer = Scorer(["see www.example.org for more news"])
    hypotheses = ["see <unk> www.example.org for more news"]
    scores = scorer.compute_scores(hypotheses)
    assert (scores.tag_free, scores.tag_f1) == (None, None)
    assert scorer.compute_tag_free_score(hypotheses, "bleu") == scores.bleu < 100


@pytest.mark.parametrize(
    "tag",
    ["<br/>", "&amp;", r"\n", "%s", "%PRODUCTNAME", "{0}", "$1", ":count", "@name", "__user__", "#1", "[1]", "`a`"],
)
def test_tag_is_separated_from_text(tag):
    assert separate_tags([f"see {tag} now"]) == (["see now"], [(tag,)])


@pytest.mark.parametrize("text", ["https://a.org/a%20b", "report.pdf", "Ctrl+C", "50 %", "ti+x+kat+", "ka" * 40])
def test_verbatim_placeholder_remains_text(text):
    assert separate_tags([f"see {text} now"]) == ([f"see {text} now"], [()])


# `nmt score`


def run_sacrebleu(*arguments):
    command = [sys.executable, "-m", "sacrebleu", *map(str, arguments), "--width", "9", "--format", "json"]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def test_command_equals_sacrebleu_with_several_references_and_empty_lines(run_cli, references, tmp_path):
    hypotheses_path = write_lines(tmp_path / "hypotheses.txt", ["", *drop_words(references, 0.2, seed=1), "a b", ""])
    reference_paths = [
        write_lines(tmp_path / "first.txt", ["a b c", *references, "", ""]),
        write_lines(tmp_path / "second.txt", ["", *drop_words(references, 0.3, seed=2), "a b c d e", ""]),
    ]
    scores = json.loads(run_cli("score", hypotheses_path, *reference_paths, "--ter", "--json").stdout)
    arguments = [*reference_paths, "-i", hypotheses_path]
    bleu, chrf, ter = run_sacrebleu(*arguments, "-m", "bleu", "chrf", "ter")
    chrf_plus_plus = run_sacrebleu(*arguments, "-m", "chrf", "--chrf-word-order", 2)
    for key, expected in {"bleu": bleu, "chrf": chrf, "chrf_plus_plus": chrf_plus_plus, "ter": ter}.items():
        assert scores[key] == pytest.approx(expected["score"], abs=1e-8)
        assert scores["signature" if key == "bleu" else f"{key}_signature"] == expected["signature"]
    assert f"ratio = {scores['length_ratio']:.3f}" in bleu["verbose_score"]


def test_command_prints_tag_free_scores_only_for_references_with_tags(run_cli, tmp_path):
    plain_path = write_lines(tmp_path / "plain.txt", ["a b c d"])
    tagged_path = write_lines(tmp_path / "tagged.txt", ["a <b>b</b> c d"])
    plain_lines = run_cli("score", plain_path, plain_path).stdout.splitlines()
    expected_lines = ["BLEU 100.00", "chrF 100.00", "chrF++ 100.00", "Length ratio 1.000"]
    assert [line.split("  ")[0] for line in plain_lines] == expected_lines
    tagged_lines = run_cli("score", plain_path, tagged_path).stdout.splitlines()
    assert tagged_lines[4:] == [*(f"Tag-free {line}" for line in expected_lines), "Tag F1 0.00"]


@pytest.mark.parametrize(("lines", "expected"), [(["a"], "has 1"), (["", " "], "no reference text")])
def test_command_names_invalid_reference_file(run_cli, tmp_path, lines, expected):
    valid_path = write_lines(tmp_path / "valid.txt", ["a", "b"])
    invalid_path = write_lines(tmp_path / "invalid.txt", lines)
    run_cli("score", valid_path, valid_path, invalid_path).assert_user_error("invalid.txt", expected)


def test_copied_source_scores_only_through_its_tags(run_cli):
    paths = [get_corpus_path(f"libreoffice-encs/dev.{language}.xz") for language in ("en", "cs")]
    scores = json.loads(run_cli("score", *paths, "--json").stdout)
    assert scores["bleu"] > 20
    assert scores["tag_free"]["bleu"] < 3
    assert scores["tag_f1"] > 99


def test_memory_does_not_grow_with_reference_ngrams(references):
    def measure_peak_bytes(sentences):
        tracemalloc.start()
        try:
            Scorer(sentences).compute_scores(sentences)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    small_corpus, large_corpus = references * 30, references * 90
    added_character_count = sum(map(len, large_corpus)) - sum(map(len, small_corpus))
    # sacreBLEU's n-gram counters take hundreds of bytes per character.
    assert measure_peak_bytes(large_corpus) - measure_peak_bytes(small_corpus) < 20 * added_character_count


# Scores by bucket


def test_word_f1_matches_words_within_each_sentence():
    # Unseen hypothesis words: x, x, y. In the references: x, z, y. Only one x matches: y is in the other sentence.
    analyzer = BucketAnalyzer([("", "a")], [("", "a x, z"), ("", "y")])
    assert analyzer.compute_unseen_f1([["a x x y.", "a"]]) == pytest.approx(100 / 3)


def test_copied_tags_do_not_raise_bucket_scores():
    source, reference = '<emph id="a">one two</emph> {count} %s', '<emph id="a">jedna dva tři čtyři</emph> {count} %s'
    analyzer = BucketAnalyzer([("", "<dva>pět</dva>")] * 5, [(source, reference)])
    assert analyzer.word_counts_by_frequency == {"0": 4}
    assert analyzer.compute_rare_f1([[source]]) == analyzer.compute_unseen_f1([[source]]) == 0
    assert analyzer.compute_bleu_by_length([[source]]) == {"2": 0}
    assert analyzer.compute_bleu_by_length([["jedna dva tři čtyři"]]) == {"2": pytest.approx(100)}


@pytest.mark.parametrize(
    ("word_counts", "expected"),
    [
        ({0: 30, 1: 1, 3: 25, 100: 40}, {"0": 30, "1–4": 26, "100+": 40}),
        ({0: 30, 10: 25, 100: 2}, {"0": 30, "10+": 27}),
        ({0: 2, 1: 3, 5: 4}, {"0–9": 9}),
        ({}, {"0+": 0}),
    ],
)
def test_small_frequency_buckets_are_merged(word_counts, expected):
    """`word_counts` maps a word's count in training to its count in the reference."""
    words = dict(zip(word_counts, "abcd", strict=False))
    train_pairs = [("", word) for frequency, word in words.items() for _ in range(frequency)]
    reference = "".join(f"{words[frequency]} " * count for frequency, count in word_counts.items())
    analyzer = BucketAnalyzer(train_pairs, [("", reference)])
    assert analyzer.word_counts_by_frequency == expected
    assert analyzer.compute_f1_by_frequency([[reference]]) == dict.fromkeys(expected, 100 if word_counts else 0)
