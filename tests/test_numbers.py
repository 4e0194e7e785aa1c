"""Every number of a source reaches its translation."""

import random
import re
from collections import Counter

import pytest
from conftest import MAIN_TOKENIZER_TYPES, write_lines
from model_fixtures import UntrainedSystem

from nmt.config.schema import LanguagePair, ModelConfig
from nmt.data.number_words import learn_number_words
from nmt.inference.translator import Translator
from nmt.model_io import ModelBundle
from nmt.model_metadata import CorpusStatistics
from nmt.search.engine import SentenceHypothesis
from nmt.text.numbers import NumberChecker
from nmt.text.placeholder_restoration import restore_placeholders
from nmt.text.placeholders import mask_placeholders


def repair(source, translation, languages="en cs", number_words=None):
    checker = NumberChecker(*languages.split(), number_words)
    return checker.repair(source, checker.find_numbers(source), translation)


@pytest.mark.parametrize(
    ("languages", "source", "translation"),
    [
        ("en cs", "It is 250%.", "Je to 250 %."),
        ("en cs", "It grew by 5%.", "Vzrostl o 5 procent."),
        ("cs en", "Vzrostl o 5 %.", "It grew by 5 per cent."),
        ("en tr", "It grew by 5%.", "%5 büyüdü."),
        ("en cs", "Use 0.75 of 3,400,118 rows.", "Z 3 400 118 řádků použijte 0,75."),
        ("en cs", "Version 7.4 has 32767 rows.", "Verze 7.4 má 32\u00a0767 řádků."),
        ("en de", "It costs 1,234.50 euros.", "Es kostet 1.234,50 Euro."),
        ("cs en", "Stojí 1 234,50 Kč.", "It costs CZK 1,234.50."),
        ("en-IN de", "Pay 1,00,000 rupees.", "Zahle 100.000 Rupien."),
        ("en cs", "Print pages 1,3,7 and 2-5.", "Vytiskněte strany 1, 3, 7 a 2–5."),
        ("en cs", "It is -5 at 3:30 pm.", "V 15.30 je \N{MINUS SIGN}5."),
        ("en fr", "Come at 10:30.", "Venez à 10h30."),
        ("en ar", "Page 147", "الصفحة ١٤٧"),
        ("en zh", "Press F5 for 3 seconds.", "按F5键3秒。"),
        ("es shp", "Hay 1.500 casas.", "1.500 xobo riki."),
        ("en cs", "Use .5 on 12/31", "Dne 31. 12. použijte 0,5"),
        ("en cs", "Pages 10-20 and 1/2", "Strany 10 až 20 a 1 / 2"),
        ("en cs", "Twenty cars in 1987", "20 aut v roce 1987"),
    ],
)
def test_equivalent_number_is_accepted(languages, source, translation):
    result = repair(source, translation, languages)
    assert (result.variants, result.missing_numbers) == ([translation], [])


@pytest.mark.parametrize(
    ("source", "translation", "expected_variants"),
    [
        ("The default value is 250%.", "Výchozí hodnota je 50%.", ["Výchozí hodnota je 250%."]),
        ("It is 250% or 7%.", "Je to 50 nebo 7.", ["Je to 250% nebo 7%."]),
        ("Figure 147", "Obrázek 17", ["Obrázek 147"]),
        ("At most 32767 rows", "Nejvýše 32 řádků", ["Nejvýše 32767 řádků"]),
        ("Enter 0.75.", "Zadejte 75.", ["Zadejte 0.75.", "Zadejte 0,75."]),
        ("Of 3,400,118 rows", "Z 3,400,18 řádků", ["Z 3,400,118 řádků", "Z 3 400 118 řádků"]),
        ("Version 3.14.2", "Verze 3 14 3 14", ["Verze 3.14.2"]),
        ("From 120 to 345", "Do 34 od 12", ["Do 345 od 120"]),
        ("At 10:30 we go", "V 10 jdeme", ["V 10:30 jdeme"]),
        ("Of 32 rows", "Z 32 767 řádků", ["Z 32 řádků"]),
        ("It is -15 now.", "Teď je 15.", ["Teď je -15."]),
        ("Of 1,500 rows", "Z 1,500 řádků", ["Z 1 500 řádků"]),
        ("Use .5 here", "Zde použijte 5", ["Zde použijte .5", "Zde použijte 0,5"]),
        ("Call 555-123", "Volejte 555 123", ["Volejte 555-123"]),
        ("On 1899-12-30 or 1/2", "Dne 189- 12-30 nebo 1 //2", ["Dne 1899-12-30 nebo 1/2"]),
        ("In 1990", "V roce 1990 nebo 190", ["V roce 1990 nebo"]),
        ("See Figure 12.", "Viz obrázek 12 12 12.", ["Viz obrázek 12."]),
    ],
)
def test_corrupted_number_is_corrected_in_place(source, translation, expected_variants):
    result = repair(source, translation)
    assert (result.variants, result.missing_numbers) == (expected_variants, [])


@pytest.mark.parametrize(
    ("source", "translation", "missing_number"),
    [
        ("Figure 7", "Obrázek 8", "7"),
        ("2 dogs", "Dva psi", "2"),
        ("5 of 5", "5 z", "5"),
        ("5 million people", "5,000,000 lidí", "5"),
    ],
)
def test_number_without_counterpart_is_reported_missing(source, translation, missing_number):
    assert [number.verbatim_form for number in repair(source, translation).missing_numbers] == [missing_number]


def test_number_words_are_learned_from_the_corpus_and_accepted():
    rng, pairs = random.Random(0), []
    nouns = [("dogs", "psi"), ("men", "muži"), ("boys", "kluci"), ("horses", "koně")]
    verbs = [("run", "běží"), ("sleep", "spí"), ("stand", "stojí")]
    for _ in range(300):
        number = rng.choice([("2", "Dva"), ("3", "Tři"), ("25", "25"), ("Some", "Nějací")])
        pairs.append(tuple(map(" ".join, zip(number, rng.choice(nouns), rng.choice(verbs), strict=True))))
    number_words = learn_number_words(pairs)
    assert number_words == {"2": ["dva"], "3": ["tři"]}
    assert not repair("2 dogs", "Dva psi", number_words=number_words).missing_numbers
    assert repair("2 dogs", "Tři psi", number_words=number_words).missing_numbers


def build_untrained_translator(tokenizer_type, pairs, **options):
    system = UntrainedSystem(tokenizer_type, pairs)
    source_characters = "".join({character for source, _ in pairs for character in source}) + ",-:%"
    statistics = CorpusStatistics(source_characters=source_characters, longest_source=200, length_ratio=1)
    config = ModelConfig(embedding=16, hidden=24, character_hidden=12)
    bundle = ModelBundle(LanguagePair(source="en", target="cs"), config, statistics, system.tokenizer, system.model)
    return Translator(bundle, beam=2, **options)


@pytest.mark.parametrize("tokenizer_type", MAIN_TOKENIZER_TYPES)
def test_numbers_and_placeholders_survive_an_untrained_model(tokenizer_type, synthetic_corpus, tmp_path):
    glossary_path = write_lines(tmp_path / "glossary.tsv", ["fox\tliška|lišku"])
    translator = build_untrained_translator(tokenizer_type, synthetic_corpus["train"][:300], glossary=glossary_path)
    rng, sources, expected_items = random.Random(0), [], []
    for _ in range(40):
        numbers = [str(rng.randrange(10 ** rng.randint(1, 7))) for _ in range(rng.randint(1, 3))]
        items = [*numbers, *rng.sample(["3.14.2", "0.75", "10:30", "-12", "{name}", "%s", "<br/>"], 2)]
        words = [*items, *rng.choices(["the", "fox", "sees", "room"], k=4)]
        rng.shuffle(words)
        sources.append(" ".join(["The", *words, "girl."]))
        expected_items.append(items)
    for items, translations in zip(expected_items, translator.translate_n_best(sources, 2), strict=True):
        for translation in translations:
            text = translation.text.replace("0,75", "0.75").replace("10.30", "10:30")
            for item, count in Counter(items).items():
                pattern = rf"(?<!\d){' ?'.join(item)}(?!\d)" if item.isdigit() else re.escape(item)
                assert len(re.findall(pattern, text)) >= count, (item, text)


def test_model_reads_numbers_and_only_missing_ones_are_masked(synthetic_corpus, monkeypatch):
    """The model must see a number to inflect the words around it."""
    translator = build_untrained_translator("word", synthetic_corpus["train"][:300])
    outputs = {
        "1 fox": "1 liška",
        "3 foxes": "3 lišky",
        "125 foxes": "15 lišek",
        "7 foxes in 2 rooms": "lišky ve 2 pokojích",
        "room 8": "pokoj 8 v pokoji 1",
        "room \x1c": "pokoj \x1c",
        "\x1c foxes in 2 rooms": "\x1c lišek ve 2 pokojích",
    }

    def search(inputs, n_best=1):
        return {sentence.id: [SentenceHypothesis(outputs[sentence.text], -1.0, 3)] for sentence in inputs}

    monkeypatch.setattr(translator.engine, "search", search)
    translations = translator.translate(list(outputs)[:5])
    expected = ["1 liška", "3 lišky", "125 lišek", "7 lišek ve 2 pokojích", "pokoj 8"]
    assert [translation.text for translation in translations] == expected


def test_digits_that_translate_a_word_are_kept_even_if_they_resemble_a_number(synthetic_corpus, monkeypatch):
    translator = build_untrained_translator("word", synthetic_corpus["train"][:300])
    outputs = {"two foxes in 2021": "2 lišky v roce 2021", "two foxes in \x1c": "2 lišky v roce \x1c"}

    def search(inputs, n_best=1):
        return {sentence.id: [SentenceHypothesis(outputs[sentence.text], -1.0, 3)] for sentence in inputs}

    monkeypatch.setattr(translator.engine, "search", search)
    assert translator.translate(["two foxes in 2021"])[0].text == "2 lišky v roce 2021"


def test_dropped_placeholder_is_not_inserted_between_digit_groups():
    masked_source, placeholders = mask_placeholders("It has {name} 3,400,118 rows")
    assert "3 400 118" in restore_placeholders("Má 3 400 118 řádků", masked_source, placeholders)


def test_alternative_with_the_number_is_preferred_to_masking(synthetic_corpus, monkeypatch):
    translator = build_untrained_translator("word", synthetic_corpus["train"][:300])
    hypotheses = [SentenceHypothesis(text, -1.0, 3) for text in ("lišky", "3 lišky", "3 lišek")]
    monkeypatch.setattr(
        translator.engine, "search", lambda inputs, n_best=1: {sentence.id: hypotheses[:n_best] for sentence in inputs}
    )
    assert translator.translate(["3 foxes"])[0].text == "3 lišky"
