"""Sentence boundaries, line markers, invisible characters, no-break spaces, letter marks and very short sources."""

import hashlib
import json
import time
from dataclasses import replace
from itertools import product
from string import printable

import pytest
from conftest import ALL_TOKENIZER_TYPES, CPU, TINY_MODELS, get_corpus_path, train_tokenizer, write_config, write_lines
from sacrebleu.metrics import BLEU, CHRF

from nmt.comparison.analysis import BucketAnalyzer
from nmt.config.loader import load_config
from nmt.data.corpus import load_corpus
from nmt.file_io.lines import read_lines
from nmt.inference.translator import Translator
from nmt.metrics import Scorer
from nmt.model_io import load_model
from nmt.search.engine import SentenceHypothesis
from nmt.text.abbreviations import build_lexicon, infer_sentence_starters, learn_abbreviations, learn_sentence_starters
from nmt.text.enclosing_punctuation import restore_enclosing_punctuation
from nmt.text.letter_marks import find_letter_marks
from nmt.text.line_markers import split_line_markers
from nmt.text.no_break_spaces import learn_space_contexts, restore_no_break_spaces
from nmt.text.normalization import normalize_text
from nmt.text.placeholders import mask_placeholders
from nmt.text.pretokenizer import join_words, split_words
from nmt.text.sentence_splitter import split_sentences
from nmt.text.short_translations import learn_reduplicated_words, repair_short_translation

SYLLABLES = ["ka", "ti", "me", "xu", "pa", "ne", "wi", "ro", "tsi", "ye", "hu", "ma"]


def build_stub_translator(monkeypatch, translate_sentence, model_directory=TINY_MODELS["bpe"]):
    """Return a translator whose search maps each masked sentence through `translate_sentence`."""
    bundle = load_model(model_directory, CPU)
    statistics = bundle.corpus_statistics.model_copy(update={"source_characters": printable, "longest_source": 100})
    translator = Translator(replace(bundle, corpus_statistics=statistics))

    def search(sentences, n_best=1):
        return {
            sentence.id: [SentenceHypothesis(translate_sentence(sentence.text), -1.0, 2)]
            for sentence in sentences
            if sentence.tokens
        }

    monkeypatch.setattr(translator.engine, "search", search)
    return translator


# Sentence boundaries


@pytest.mark.parametrize(
    ("language", "marked_text"),
    [
        ("en", "A dog runs on the beach. |a man sits on a bench."),
        ("en", "is it far? |yes, 10 km. |he is 25. |it is the dog's. |we go"),
        ("en", "A dog runs on Main St. |Two girls dance."),
        ("en", "Main St. |Two girls dance on Elm Dr. |A man lives on 5th Ave. |Dogs bark."),
        ("en", "A DOG RUNS ON MAIN ST. |TWO GIRLS DANCE."),
        ("en", "He lives in the U.S. |The rest, cats etc. |Dogs too."),
        ("en", "Use a pet, e.g. the dog, approx. two, etc. and see Dr. Smith in St. Louis at 5 p.m. today."),
        ("en", "USE A PET, E.G. THE DOG OF DR. SMITH IN ST. LOUIS."),
        ("en", 'Ask J. A. Smith or Mr. White... or not. |"Stop!" he said.'),
        ("cs", "Otevřete např. soubor z 5. května, tzn. od Karla IV. a dál. |potom ho zavřete."),
        ("cs", "OTEVŘETE NAPŘ. SOUBOR Z 5. KVĚTNA. |POTOM HO ZAVŘETE."),
        ("de", "Am 3. Mai kamen z. B. ca. drei Hunde bzw. Katzen. |dann ggf. mehr."),
        ("ru", "Он живёт на ул. Мира, т.е. рядом. |она тоже."),
        ("hch", "ne nemeuyei. |ekɨ pemeuyei."),
    ],
)
def test_sentences_are_split_except_at_abbreviations(language, marked_text):
    assert split_sentences(marked_text.replace("|", ""), 200, build_lexicon(language)) == marked_text.split("|")


@pytest.mark.parametrize(
    ("text", "sentence_count"),
    [("A #VALUE! error appears.", 1), ("The #NAME? error is shown.", 1), ("It shows #DIV/0! Fix the cell.", 2)],
)
def test_terminator_of_a_placeholder_does_not_split_before_lowercase(text, sentence_count):
    masked_text, placeholders = mask_placeholders(text)
    assert len(split_sentences(masked_text, 200, build_lexicon("en"), placeholders)) == sentence_count


def test_abbreviations_and_sentence_starters_are_learned():
    texts = ["Ini rumah, dsb. dan kebun.", "Ada buku, dsb. di sini.", "Kami ke kebun. Lalu ada.", "Budi dan ini Budi."]
    assert learn_abbreviations(texts) == ["dsb"]
    assert learn_sentence_starters(texts) == ["ini"]
    assert infer_sentence_starters(["dua", "Dua", "kebun", "Budi"]) == ["dua"]
    lexicon = build_lexicon("id", ["hal"], ["ini"])
    expected_sentences = ["Lihat hal. dua, hal. Budi dan hal. ", "Ini kebun. ", "ada buku."]
    assert split_sentences("".join(expected_sentences), 200, lexicon) == expected_sentences


# Line markers and whitespace


@pytest.mark.parametrize(
    "template",
    ["- {}", "## {}", "## {} ##", "12) {}", "1. {}", "(a) {}", "iv. {}", "•{}", "> > * [x] {}", "2.3 {}", "\t{}",
     "    {}", "{}\t{}\t", "- {}\t\t7\t{}", "| {} | {} |", "\u200f- {}", "✅ {}", '"{}"', "({})"],
)  # fmt: skip
def test_line_markers_and_tabs_are_kept(monkeypatch, template):
    translator = build_stub_translator(monkeypatch, lambda _: "Pes tu spí.")
    source = template.replace("{}", "The dog sleeps here.")
    expected = template.replace("{}", "Pes tu spí.").replace("\u200f", "")
    assert [translation.text for translation in translator.translate_n_best([source], 3)[0]] == [expected]
    assert translator.translate([f"{source}\n{source}"])[0].text == f"{expected}\n{expected}"


def test_translate_command_keeps_markers_and_columns(run_cli, demo, tmp_path):
    input_path = write_lines(tmp_path / "input", ["\t- The fox sees the girl.\tThe girl sees the fox."])
    arguments = "translate", demo.directory / "hybrid", "-i", input_path
    expected = "\t- Liška vidí dívku.\tDívka vidí lišku."
    assert run_cli(*arguments).stdout == f"{expected}\n"
    record = json.loads(run_cli(*arguments, "--json", "--n-best", 2).stdout)
    assert record["text"] == record["n_best"][0]["text"] == expected
    assert record["words"][:2] == ["-", "Liška"] and record["alignments"][0] == [0, 0]


@pytest.mark.parametrize(
    ("language", "line"),
    [("cs", "5. května prší"), ("cs", "5. KVĚTNA"), ("de", "3. Mai 2020"), ("en", "-5 degrees"), ("en", "1.5 liters"),
     ("en", "#1 hit"), ("en", "J. Smith runs"), ("en", "e. g. this"), ("en", "*Bold* text")],
)  # fmt: skip
def test_start_of_a_sentence_is_not_a_marker(language, line):
    assert split_line_markers(line, build_lexicon(language)) == ("", line, "")


def test_enclosing_punctuation_of_the_model_is_kept():
    assert restore_enclosing_punctuation("„Pes spí.“", '"A dog sleeps."') == "„Pes spí.“"
    assert restore_enclosing_punctuation('Pes spí."', "“A dog sleeps”.") == "“Pes spí”."
    assert restore_enclosing_punctuation("Ano či ne", '"Yes" or "no"') == "Ano či ne"


# Invisible characters and no-break spaces


def test_invisible_characters_do_not_change_the_translation(translate):
    source = "\ufeffThe gi\xadrl sees \u2068the f\u200box\u2069.\u200e"
    assert translate(source) == ["Dívka vidí lišku."]


def test_format_characters_that_are_spelling_are_kept():
    text = "می\u200cروم क्\u200dष ᠨ\u180eᠠ 🏴\U000e0067\U000e0062\U000e007f \u0600١"
    assert normalize_text(text) == text


def test_invisible_characters_leave_training_pairs_but_not_their_digest(tmp_path):
    config_path = write_config(tmp_path, [("a d\xadog \u200b runs", "\u2068pes\u2069 běží")])
    dev_files = "dev: {source: train.src, target: train.tgt}"
    config_path.write_text(config_path.read_text().replace("data: {", f"data: {{{dev_files}, "))
    corpus = load_corpus(load_config(config_path, []), require_test_set=False)
    assert list(corpus.train) == [("a dog runs", "pes běží")]
    assert corpus.train.digest == hashlib.sha256("a d\xadog \u200b runs\t\u2068pes\u2069 běží\n".encode()).hexdigest()


def test_scores_equal_sacrebleu_despite_invisible_characters():
    references, hypotheses = ["Vel\xadký pes běží 10\xa0km po pláži."], ["Velký pes běží 10 km po\u200b pláži."]
    scores = Scorer(references).compute_scores(hypotheses)
    assert scores.bleu == pytest.approx(BLEU().corpus_score(hypotheses, [references]).score)
    assert scores.chrf == pytest.approx(CHRF().corpus_score(hypotheses, [references]).score)


@pytest.mark.parametrize(
    ("corpus_line", "expected"),
    [
        ("Je v~lese a v~poli", "V~domě a v~<a href> na poli"),
        ("Běží 5~km a 7 psů a 8 koček", "Jde 120~km a 3 psi"),
        ("Má 1~000 psů z 20 30 40", "Má 12~345~678 psů z 1 2"),
        ("Il dit~: «~oui~»", "Nom~: «~chien~» et chat"),
    ],
)
def test_no_break_spaces_follow_the_corpus(corpus_line, expected):
    contexts = learn_space_contexts([corpus_line.replace("~", "\xa0")] * 3 + [corpus_line.replace("~", " ")])
    assert restore_no_break_spaces(expected.replace("~", " "), "", contexts) == expected.replace("~", "\xa0")


def test_occasional_no_break_spaces_are_not_learned():
    assert learn_space_contexts(["v\xa0lese"] * 5 + ["v lese"] * 6) == {}


def test_no_break_spaces_do_not_change_placeholders():
    assert restore_no_break_spaces("`cd v x` v lese", "", {"v ": "\xa0"}, ["`cd v x`"]) == "`cd v x` v\xa0lese"


def test_no_break_space_of_the_source_is_kept(monkeypatch):
    translator = build_stub_translator(monkeypatch, lambda _: "Pes běží 10 km a 5 km.")
    assert translator.translate(["The dog runs 10\xa0km and 5 km."])[0].text == "Pes běží 10\xa0km a 5 km."


def test_training_stores_the_conventions_of_the_corpus(run_cli, monkeypatch, tmp_path):
    pairs = [(f"the {word} is at loc. two", f"{word} je v\xa0lese lese") for word in SYLLABLES]
    assert run_cli("train", write_config(tmp_path, pairs), "train.epochs=1").exit_code == 0
    sources = []
    translator = build_stub_translator(
        monkeypatch, lambda text: sources.append(text) or "v lese lese", tmp_path / "run"
    )
    assert translator.translate(["at loc. two"])[0].text == "v\xa0lese lese"
    assert sources == ["at loc. two"]


# Letter marks


@pytest.mark.parametrize("tokenizer_type", ["word", "hybrid"])
@pytest.mark.parametrize("mark", "+'`’")
def test_letter_marks_are_learned_per_language_and_stored(tokenizer_type, mark):
    pairs = [(f"the {a}{b}'s dog", f"{a}{mark}{b} {b}{a}") for a, b in product(SYLLABLES, repeat=2)]
    tokenizer = train_tokenizer(tokenizer_type, pairs * 2)
    tokenizer = type(tokenizer).deserialize(tokenizer.serialize())
    words = [f"ti{mark}x{mark}kat{mark}", f"{mark}xa"]
    assert tokenizer.encode_targets([" ".join(words)]).get_tokens(0) == words
    assert f"ka{mark}ti" in tokenizer.target_vocabulary.token_to_id
    assert tokenizer.tokenize(f"dog's a{mark}b") == split_words(f"dog's a{mark}b")


@pytest.mark.parametrize(
    "template", ["{a}{b}'s", "l'{a}{b} d'{b}{a}", "{a}-{b}", "Ctrl+{a}{b}", "'{a}{b}'", "X{a}'{b}"]
)
def test_clitics_hyphens_shortcuts_and_quotes_are_not_letters(template):
    assert find_letter_marks(template.format(a=a, b=b) for a, b in product(SYLLABLES, repeat=2)) == ""


@pytest.mark.parametrize(
    ("name", "expected"), [("americasnlp/es-hch/train.hch.xz", "'+"), ("libreoffice-encs/train.en.xz", "")]
)
def test_letter_marks_of_real_corpora(name, expected):
    assert find_letter_marks(read_lines(get_corpus_path(name))) == expected


def test_letter_marks_do_not_join_numbers_and_are_reversible():
    text = "2+2 + (m+k+), +3"
    assert [token.strip() for token in split_words(text, "+")] == ["2", "+", "2", "+", "(", "m+k+", ")", ",", "+", "3"]
    assert join_words(split_words(text, "+")) == text


def test_word_f1_counts_words_with_letter_marks_whole():
    train_pairs = [("", f"{a}+{b}") for a, b in product(SYLLABLES, repeat=2)]
    analyzer = BucketAnalyzer(train_pairs, [("", "ti+x+kat+ +xa")])
    assert analyzer.compute_unseen_f1([["ti+x+ +xa"]]) == 50


# Very short sources


@pytest.mark.parametrize("tokenizer_type", ALL_TOKENIZER_TYPES)
def test_short_source_gives_no_repetition_or_terminator(monkeypatch, tokenizer_type):
    translator = build_stub_translator(monkeypatch, lambda text: f"{text} {text}.", TINY_MODELS[tokenizer_type])
    assert [translation.text for translation in translator.translate(["OK", "the fox"])] == ["OK", "the fox"]


def test_empty_translation_is_replaced_by_the_source(monkeypatch):
    assert build_stub_translator(monkeypatch, lambda _: "").translate(["the fox"])[0].text == "the fox"


def test_unknown_acronym_is_copied(translate):
    assert translate("OK", "<b>PDF</b>") == ["OK", "<b>PDF</b>"]


@pytest.mark.parametrize(
    ("language", "source", "translation", "expected"),
    [
        ("cs", "OK", "OK OK OK.", "OK"),
        ("cs", "OK", "OK a OK.", "OK"),
        ("cs", "Dog!", "Pes, pes!", "Pes!"),
        ("cs", "Save \x1c", "Uložit uložit \x1c.", "Uložit \x1c"),
        ("cs", "Open...", "Otevřít...", "Otevřít..."),
        ("cs", "No, no", "Ne, ne.", "Ne, ne"),
        ("cs", "and so on", "atd.", "atd."),
        ("cs", "5th", "5.", "5."),
        ("cs", "1000000 rows", "1 000 000 řádků", "1 000 000 řádků"),
        ("cs", "Page 5", "Strana 5.", "Strana 5"),
        ("cs", "The dog sleeps here", "Pes pes spí.", "Pes pes spí."),
        ("es", "Gradually", "¡Poco a poco!", "Poco a poco"),
        ("fr", "We wash", "Nous nous lavons.", "Nous nous lavons"),
        ("id", "Children", "Anak-anak.", "Anak-anak"),
        ("hi", "Slowly", "धीरे धीरे धीरे।", "धीरे धीरे"),
        ("hi", "OK", "OK OK।", "OK"),
        ("zh", "Thanks", "谢谢。", "谢谢"),
    ],
)
def test_short_translation_is_repaired(language, source, translation, expected):
    assert repair_short_translation(translation, source, build_lexicon(language), frozenset()) == expected


def test_reduplication_of_the_corpus_is_kept():
    words = set(learn_reduplicated_words([("go slowly", "nui nui ka."), ("no, no", "ha ha")]))
    assert words == {"nui"}
    assert repair_short_translation("Nui nui ka ka", "Go slowly", build_lexicon("hch"), words) == "Nui nui ka"


@pytest.mark.parametrize("fragment", ["- ", "+", "a+", "1.", "1\xa0", " ", "#", '"', "a. ", "St. "])
def test_orthography_rules_take_linear_time(fragment):
    text, lexicon = "# " + fragment * 30_000 + "a", build_lexicon("cs")
    start_time = time.process_time()
    split_line_markers(text, lexicon)
    split_sentences(text, 100, lexicon)
    split_words(text, "+")
    learn_abbreviations([text])
    restore_enclosing_punctuation(text, f'"{text}')
    restore_no_break_spaces(text, text, learn_space_contexts([text]))
    assert time.process_time() - start_time < 10
