"""Training with `fuzzy_matches`, on a task that cannot be solved without the match."""

import random

import pytest
from conftest import ALL_TOKENIZER_TYPES, CPU, TINY_MODELS, train_tokenizer, write_config, write_lines
from server_fixtures import post_translate, run_server_process

import nmt
from nmt.data.context_sampling import ContextSampler
from nmt.inference.translator import Translator
from nmt.model_io import load_model
from nmt.retrieval.context import TokenType
from nmt.retrieval.fuzzy_index import FuzzyIndex

SOURCE_WORDS = [consonant + vowel + "n" for consonant in "bdfgkl" for vowel in "aeiou"]
TARGET_WORDS = [vowel + consonant + "a" for consonant in "rstv" for vowel in "eiou"]
COLORS = {"red": "rudá", "blue": "modrá", "green": "zelená", "white": "bílá"}


def generate_pair_groups(group_count, seed):
    """The two pairs of a group differ in a color. The rest of their target is unrelated to their source."""
    rng = random.Random(seed)
    groups = []
    for _ in range(group_count):
        source, target = " ".join(rng.sample(SOURCE_WORDS, 5)), " ".join(rng.sample(TARGET_WORDS, 2))
        groups.append([(f"{color} {source}", f"{COLORS[color]} {target}") for color in rng.sample(list(COLORS), 2)])
    return groups


STORED_PAIRS, NEW_PAIRS = zip(*generate_pair_groups(50, seed=1), strict=True)


@pytest.fixture(scope="module")
def model_directory(tmp_path_factory):
    """A model from `nmt compare`, whose test set has near matches in its training set."""
    directory = tmp_path_factory.mktemp("fuzzy")
    groups = generate_pair_groups(1250, seed=0)
    train_pairs = [pair for group in groups[50:] for pair in group] + [stored_pair for stored_pair, _ in groups[:50]]
    test_path = write_lines(directory / "test.tsv", ["\t".join(new_pair) for _, new_pair in groups[:50]])
    config = write_config(directory, train_pairs, "fuzzy_matches: true\nsystems: [hybrid]\n")
    settings = "model.embedding=32", "model.hidden=32", "train.epochs=4", "train.learning_rate=0.01"
    nmt.compare(config, f"data.test={test_path}", *settings)
    return directory / "run/hybrid"


@pytest.mark.xdist_group("fuzzy")
def test_model_copies_the_match_and_translates_the_change(model_directory):
    bundle = load_model(model_directory, CPU)

    def count_correct(translator):
        translations = translator.translate([source for source, _ in NEW_PAIRS])
        return sum(translation.text == target for translation, (_, target) in zip(translations, NEW_PAIRS, strict=True))

    assert count_correct(Translator(bundle, fuzzy_index=FuzzyIndex.from_pairs(STORED_PAIRS))) >= 45
    assert count_correct(Translator(bundle)) <= 5


@pytest.mark.xdist_group("fuzzy")
def test_compare_retrieves_matches_from_the_training_set(model_directory):
    hypotheses = (model_directory / "test.hypotheses.txt").read_text().splitlines()
    references = [target for _, (_, target) in generate_pair_groups(50, seed=0)]
    assert sum(map(str.__eq__, hypotheses, references, strict=True)) >= 45


@pytest.mark.xdist_group("fuzzy")
def test_server_repairs_matches_like_python(model_directory, tmp_path):
    memory_path = write_lines(tmp_path / "memory.tsv", map("\t".join, STORED_PAIRS))
    sources = [STORED_PAIRS[0][0], *(source for source, _ in NEW_PAIRS[:10])]
    with run_server_process(model_directory, "--memory", memory_path) as url:
        _, response_body = post_translate(url, {"q": sources, "source": "en", "target": "cs", "details": True})
    translations = Translator.load(model_directory, memory=memory_path).translate(sources)
    assert response_body["translatedText"] == [translation.text for translation in translations]
    assert [details["match_percentage"] for details in response_body["details"]] == [100] + [83] * 10


@pytest.mark.parametrize(
    "settings",
    [
        *([f"units={name}"] for name in ALL_TOKENIZER_TYPES),
        ["units=bpe", "sampling=true", "train.accumulate=2"],
        ["model.as_published=true"],
        [f"start_from={TINY_MODELS['hybrid']}"],
    ],
    ids=lambda settings: settings[-1].partition("/")[0],
)
def test_every_kind_of_model_trains_with_matches(tmp_path, synthetic_corpus, run_cli, settings):
    pairs = synthetic_corpus["train"][:40]
    config = write_config(tmp_path, pairs, "fuzzy_matches: true\n")
    assert run_cli("train", config, "train.epochs=1", *settings).exit_code == 0

    translator = Translator(load_model(tmp_path / "run", CPU), fuzzy_index=FuzzyIndex.from_pairs(pairs))
    source = f"{pairs[0][0]} twice"
    assert translator.preprocess([source]).sentences[0].context.tokens
    (translation,) = translator.translate([source])
    assert translation.attention.shape[1] == len(translation.source_words)
    assert all(pairs[0][1].encode() not in path.read_bytes() for path in (tmp_path / "run").iterdir())


def test_training_source_never_retrieves_its_own_text():
    pairs = [("open the file", "otevři soubor"), ("open the file", "otevřít soubor"), ("open the door", "otevři dveře")]
    tokenizer = train_tokenizer("word", pairs)
    sources, targets = zip(*pairs, strict=True)
    sampler = ContextSampler(
        tokenizer.encode_sources(sources), tokenizer.encode_targets(targets), tokenizer, FuzzyIndex.from_pairs(pairs)
    )
    source_tokens = list(map(tokenizer.tokenize, sources))
    batches = {
        tuple(context.tokens for context in sampler.sample_contexts(range(3), source_tokens, random.Random(seed)))
        for seed in range(20)
    }
    door, file = ("door", "otevři", "dveře"), ("file", "otevřít", "soubor")
    assert batches == {(door, door, file), ((), (), ())}
    (context,) = sampler.sample_contexts([0], source_tokens[:1], random.Random(0))
    assert [token_type.name for token_type in context.token_types[:3]] == ["SHARED", "SHARED", "SOURCE"]
    assert context.token_types[3:] == (TokenType.REMOVED, TokenType.MATCH, TokenType.MATCH)
