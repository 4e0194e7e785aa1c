"""Glossaries of dictionary forms."""

import pytest
from conftest import CPU, TINY_MODELS, write_lines
from document_fixtures import EN_CS

from nmt.documents.translate_segments import translate_segments
from nmt.formats.document import Segment
from nmt.inference.term_selection import TermSelector
from nmt.inference.translator import Translator
from nmt.model_io import load_model
from nmt.retrieval.context import TokenType
from nmt.retrieval.glossary import EntryType, GlossaryEntry, read_glossaries
from nmt.retrieval.term_matching import count_translations
from nmt.retrieval.translation_memory import TranslationMemory


@pytest.mark.parametrize(
    ("source", "form", "target", "language", "expected_count"),
    [
        ("Figure", "Obrázek", "na obrázku 3", "cs", 1),
        ("context menu", "místní nabídka", "v místní nabídce a z místních nabídek", "cs", 2),
        ("context menu", "místní nabídka", "v kontextové nabídce", "cs", 0),
        ("click", "klepnout", "Klikněte", "cs", 0),
        ("file", "dosya", "dosyalarınızı", "tr", 1),
        ("window", "Fenster", "im Dialogfenster", "de", 1),
        ("tree", "Baum", "die Bäume", "de", 1),
        ("phone", "iPhone", "Iphone", "cs", 0),
        ("word", "Word", "word", "cs", 0),
        ("key", "F12", "F1", "cs", 0),
        ("file", "文件", "打开文件。", "zh", 1),
        ("file", "파일", "파일을 엽니다", "ko", 1),
        ("file", "קובץ", "פתח את הקובץ", "he", 1),
        ("boy", "लड़का", "लड़के", "hi", 1),
        ("size", "12", "123", "cs", 0),
        ("house", "xobo", "xobonko", "shp", 1),
    ],
)
def test_inflected_forms_count_as_the_term(source, form, target, language, expected_count):
    entry = GlossaryEntry(source, (form,), EntryType.DICTIONARY_FORM)
    assert count_translations(entry, target, language) == expected_count


def select_terms(tmp_path, glossary_rows, memory_rows, source):
    glossary = read_glossaries([write_lines(tmp_path / "terms.tsv", glossary_rows)], EN_CS, ["the", "to", "can"])
    memory = TranslationMemory([write_lines(tmp_path / "memory.tsv", ["a\tb", *memory_rows])], EN_CS)
    terms = TermSelector(glossary, memory, "cs").select_terms(source, memory.find_near_match(source))
    return {source[term.start : term.end]: term.constraint.name for term in terms}


@pytest.mark.parametrize(
    ("forms", "expected"),
    [("kliknout", "REQUIRED"), ("ťuknout", "REQUIRED"), ("klepnout", "OVERRULED"), ("klepnout|klepněte", "REQUIRED")],
)
def test_memory_overrules_only_a_dictionary_form_that_it_has_tried_and_dropped(tmp_path, forms, expected):
    memory_rows = [f"Click item{index}\t{'Klikněte' if index else 'Klepněte'}" for index in range(30)]
    assert select_terms(tmp_path, [f"click\t{forms}"], memory_rows, "Click here") == {"Click": expected}


@pytest.mark.parametrize("old_usage_count", [0, 1])
def test_new_term_stays_required_after_its_first_corrections(tmp_path, old_usage_count):
    old_rows = [f"Click item{index}\t{'Klepněte' if index < old_usage_count else 'Klikněte'}" for index in range(30)]
    paths = write_lines(tmp_path / "old.tsv", old_rows), write_lines(tmp_path / "new.tsv", ["Click it\tKlepněte"])
    memory = TranslationMemory(paths, EN_CS)
    glossary = read_glossaries([write_lines(tmp_path / "terms.tsv", ["click\tklepnout"])], EN_CS)
    source = "Click item5 again"
    (term,) = TermSelector(glossary, memory, "cs").select_terms(source, memory.find_near_match(source))
    assert term.constraint.name == "REQUIRED"


def test_translation_from_the_memory_is_kept_but_reports_a_missing_term(tmp_path):
    translator = Translator.load(
        TINY_MODELS["word"],
        memory=write_lines(tmp_path / "memory.tsv", ["Open the folder.\tOtevřete složku.", "Wait.\tČekejte."]),
        glossary=write_lines(tmp_path / "terms.tsv", ["folder\tadresář", "open\totevřít"]),
    )
    translations = translator.translate(["Open the folder.", "Wait. Open the folder.", "<b>Open the folder.</b>"])
    (segment_translation,) = translate_segments(translator, [Segment("Open the folder.", "")])
    assert all("Otevřete složku." in translation.text for translation in translations)
    assert [(item.quality.match, item.quality.warnings) for item in (*translations, segment_translation)] == [
        (match, ('"folder" is not translated as "adresář"',)) for match in ("exact", "exact", "repaired", "exact")
    ]


@pytest.mark.parametrize(
    ("form", "source", "expected"),
    [
        ("níže", "Text below the box", "SUGGESTED"),
        ("níže", "Look below", "REQUIRED"),
        ("vespod", "Text below the box", "REQUIRED"),
    ],
)
def test_known_term_is_only_suggested_if_the_near_match_avoids_it(tmp_path, form, source, expected):
    memory_rows = ["See below\tViz níže", "Text below the line\tText pod čarou"]
    assert select_terms(tmp_path, [f"below\t{form}"], memory_rows, source) == {"below": expected}


@pytest.mark.parametrize(("forms", "expected_count"), [("soubor|spis", 1), ("soubor|souboru", 0)])
def test_synonyms_inflect_but_listed_forms_do_not(tmp_path, forms, expected_count):
    (match,) = read_glossaries([write_lines(tmp_path / "terms.tsv", [f"file\t{forms}"])], EN_CS).find_matches("file")
    assert count_translations(match.value, "se souborem", "cs") == expected_count


def test_inflected_source_term_is_a_suggestion_and_punctuation_is_no_term(tmp_path):
    terms = select_terms(tmp_path, ["file\tspis", '"\t„', "plan\tplán"], [], 'The "files" of a planet')
    assert terms == {"files": "SUGGESTED"}


def test_word_list_suggests_only_labels(tmp_path):
    rows = [
        "can\tkonzerva",
        "to\tk",
        "Select\tVybrat",
        "Save\tUložit",
        *(f"word{index}\tslovo" for index in range(999)),
    ]
    assert select_terms(tmp_path, rows, [], "Select it so you can go to Save") == {"Save": "SUGGESTED"}


def test_dictionary_form_keeps_a_correct_sentence_and_is_inflected_in_others(demo, tmp_path):
    for row, expected in ("girl\tdívka", "Liška vidí dívku."), ("girl\tliška", "Liška vidí lišku."):
        translator = Translator.load(
            demo.directory / "hybrid", glossary=write_lines(tmp_path / "terms.tsv", [row, "fox\tliška"])
        )
        assert translator.translate(["The fox sees the girl."])[0].text == expected


def test_missing_term_is_offered_and_then_inserted_with_a_warning(tmp_path, monkeypatch):
    bundle = load_model(TINY_MODELS["word"], CPU)
    bundle.model.enable_context()
    translator = Translator(bundle, glossary=write_lines(tmp_path / "terms.tsv", ["fox\tΩmega"]))
    contexts, search = [], translator.engine.search

    def record_search(inputs, n_best=1):
        inputs = list(inputs)
        contexts.extend(sentence.context for sentence in inputs)
        return search(inputs, n_best)

    monkeypatch.setattr(translator.engine, "search", record_search)
    (translation,) = translator.translate(["The fox runs."])
    assert [context.tokens for context in contexts] == [(), ("fox", "Ωmega"), ()]
    assert contexts[1].token_types[-1] is TokenType.TERM_TARGET
    assert "Ωmega" in translation.text and translation.warnings == ['check the form of the term "Ωmega"']
