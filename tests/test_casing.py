"""Text in capitals or Title Case translates as ordinary text does."""

from dataclasses import replace

import pytest
from conftest import ALL_TOKENIZER_TYPES, CPU, TINY_MODELS, write_lines

from nmt.data.casing_statistics import has_capitalized_targets, learn_cased_phrases
from nmt.inference.translator import Translator
from nmt.inference.truecasing import Truecaser
from nmt.model_io import load_model
from nmt.search.engine import SentenceHypothesis
from nmt.text.casing import to_uppercase
from nmt.text.placeholders import PLACEHOLDER_TOKENS
from nmt.tokenizers.word import WordTokenizer


def build_stub_translator(monkeypatch, hypothesis_texts, capitalizes_sentences=True):
    bundle = load_model(TINY_MODELS["word"], CPU)
    statistics = bundle.corpus_statistics.model_copy(update={"capitalizes_sentences": capitalizes_sentences})
    translator = Translator(replace(bundle, corpus_statistics=statistics))
    hypotheses = [SentenceHypothesis(text, -rank, 5) for rank, text in enumerate(hypothesis_texts, 1)]
    monkeypatch.setattr(
        translator.engine, "search", lambda inputs, n_best=1: {item.id: hypotheses[:n_best] for item in inputs}
    )
    return translator


@pytest.mark.parametrize("tokenizer_type", ALL_TOKENIZER_TYPES)
def test_released_models_translate_capitals_and_title_case_like_ordinary_text(tokenizer_type):
    sources = ["The fox sees the frog.", "THE FOX SEES THE FROG.", "The Fox Sees the Frog."]
    ordinary, capitals, title_case = Translator(load_model(TINY_MODELS[tokenizer_type], CPU)).translate(sources)
    assert (ordinary.text, capitals.text, title_case.text) == ("Liška vidí žábu.", "LIŠKA VIDÍ ŽÁBU.", ordinary.text)
    assert capitals.source_words == ["THE", "FOX", "SEES", "THE", "FROG", "."]
    assert capitals.alignments == ordinary.alignments


@pytest.mark.parametrize(
    ("capitalizes_sentences", "source", "hypothesis", "expected"),
    [
        (True, "The fox sees the frog.", "liška vidí žábu.", "Liška vidí žábu."),
        (True, "The fox sees. The fox sees.", "liška vidí.", "Liška vidí. Liška vidí."),
        (False, "The fox sees the frog.", "liška vidí žábu.", "liška vidí žábu."),
        (True, "the fox sees the frog.", "liška vidí žábu.", "liška vidí žábu."),
        (True, "<b>The fox</b> sees the frog.", "{0} liška {1} vidí žábu.", "<b>Liška</b> vidí žábu."),
        (True, "The fox {name} sees the frog.", "{0} liška vidí žábu.", "{name} liška vidí žábu."),
        (True, "The frog sees the fox.", "fox vidí žábu.", "fox vidí žábu."),
        (True, "The fox sees the frog.", "iPhone vidí žábu.", "iPhone vidí žábu."),
    ],
)
def test_sentence_starts_with_a_capital_like_its_source(
    monkeypatch, capitalizes_sentences, source, hypothesis, expected
):
    translator = build_stub_translator(monkeypatch, [hypothesis.format(*PLACEHOLDER_TOKENS)], capitalizes_sentences)
    assert translator.translate([source])[0].text == expected


def test_n_best_list_replaces_hypotheses_that_differ_only_in_their_initial_capital(monkeypatch):
    texts = ["Liška vidí.", "liška vidí.", "Žába vidí.", "žába vidí.", "Pes vidí."]
    [translations] = build_stub_translator(monkeypatch, texts).translate_n_best(["The fox sees."], 2)
    assert [translation.text for translation in translations] == ["Liška vidí.", "Žába vidí."]


@pytest.mark.parametrize(
    ("pairs", "expected"),
    [
        ([("A dog", "Pes"), ("The cat", "Kočka"), ("May", "květen"), ("dog", "pes"), ("cat", "kočka")], True),
        ([("El perro", "tsik+"), ("El gato", "mitsu"), ("Juan", "Wani")], False),
        ([("A dog", "狗")], False),
    ],
)
def test_sentence_capitalization_is_learned_from_the_corpus(pairs, expected):
    assert has_capitalized_targets(pairs) is expected


def test_glossary_term_with_capitals_matches_in_title_case(tmp_path):
    glossary_path = write_lines(tmp_path / "glossary.tsv", ["The Frog\tKermit"])
    (translation,) = Translator.load(TINY_MODELS["hybrid"], glossary=glossary_path).translate(
        ["The Fox Sees The Frog."]
    )
    assert "Kermit" in translation.text


def test_each_sentence_is_recased_alone_and_placeholders_keep_their_case(translate):
    (output,) = translate("THE GIRL SEES {name} IN ROOM 12. The fox sees the girl.")
    assert output == "DÍVKA VIDÍ {name} V POKOJI 12. Liška vidí dívku."


@pytest.mark.parametrize(
    ("language", "vocabulary", "source", "expected"),
    [
        (
            "en",
            "the open PDF in LibreOffice",
            "OPEN THE PDF IN LIBREOFFICE WITH F12",
            "Open the PDF in LibreOffice with F12",
        ),
        ("en", "do not delete it", "Please DO NOT delete it", "Please do not delete it"),
        ("en", "use the it who", "Use the WHO data, not ISO IEC", "Use the WHO data, not ISO IEC"),
        ("en", "the meets dog", "The Dog Meets Zorina McBride", "The dog meets Zorina McBride"),
        ("en", "the new page", "Yesterday he opened the New Page", "Yesterday he opened the New Page"),
        ("en", "data Data entry Entry form Form", "Data Entry Form", "Data Entry Form"),
        ("en", "data Data entry Entry form", "Data Entry Form", "Data entry form"),
        ("en", "count if", "COUNTIF", "COUNTIF"),
        ("en", "count if", "COUNT", "Count"),
        ("de", "der Hund läuft Straße", "DER HUND LÄUFT", "Der Hund läuft"),
        ("tr", "ışık için", "İÇİN IŞIK", "İçin ışık"),
        ("ru", "собака в Москве", "СОБАКА В МОСКВЕ", "Собака в Москве"),
    ],
)
def test_truecaser_restores_the_casing_of_the_vocabulary(language, vocabulary, source, expected):
    truecaser = Truecaser(WordTokenizer(vocabulary.split(), [], {}, {}), language, set(source + expected))
    assert truecaser.truecase(source) == expected


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [("tr", "için ışık", "İÇİN IŞIK"), ("el", "σκύλος", "ΣΚΥΛΟΣ"), ("cs", "žába", "ŽÁBA")],
)
def test_uppercase_follows_the_target_language(language, text, expected):
    assert to_uppercase(text, language) == expected


def test_truecaser_follows_the_casing_of_word_pairs_in_the_corpus():
    sentences = 3 * ["Open the Page dialog"] + 2 * ["Open a page as PDF", "Print one page", "Close the page"]
    cased_phrases = learn_cased_phrases(sentences, "en")
    assert cased_phrases == ["PDF", "Page dialog"]
    tokenizer = WordTokenizer(["Open", "the", "Page", "page"], [], {}, {})
    truecaser = Truecaser(tokenizer, "en", set("".join(sentences) + "p"), cased_phrases)
    assert truecaser.truecase("OPEN THE PAGE AS PDF IN THE PAGE DIALOG") == "Open the page as PDF in the Page dialog"
