"""Reading lines, bilingual formats and corpora, and matching their language codes."""

import gzip
import lzma
from contextlib import nullcontext
from pathlib import Path

import pytest
from conftest import get_corpus_path, write_config, write_lines

from nmt.config.data import ParallelFiles
from nmt.config.loader import load_config
from nmt.config.schema import Config, LanguagePair
from nmt.data.corpus import load_corpus, read_pairs
from nmt.data.language_check import check_file_languages
from nmt.errors import UserError
from nmt.file_io.lines import MAX_LINE_BYTES, read_lines, read_parallel
from nmt.formats.path_language import find_path_languages
from nmt.formats.registry import FORMATS, get_format, get_structured_format_name, read_approved_segments
from nmt.formats.word_similarity import read_scored_pairs
from nmt.text.language_codes import match_language, normalize_language_code, requires_other_script

EN_CS = LanguagePair(source="en", target="cs")
UTF8_CONTENT = "žába\n\na\rb\u2028c\x0cd\n".encode()
TMX_TEMPLATE = """<?xml version="1.0" encoding="{encoding}"?>
<!DOCTYPE tmx SYSTEM "tmx14.dtd"{entity_declaration}>
<tmx><body><tu>
  <tuv xml:lang="de"><seg>Frosch</seg></tuv>
  <tuv lang="cs_CZ"><seg><bpt i="1">{{\\b </bpt>žába<ept i="1">}}</ept>{entity_reference}</seg></tuv>
  <tuv xml:lang="EN-US"><seg>a<ph>{{\\line}}</ph><bpt i="1">&lt;b&gt;</bpt><hi
    >frog</hi><ept i="1">&lt;/b&gt;</ept></seg></tuv>
</tu></body></tmx>"""


def write_and_read_pairs(path, lines, languages=EN_CS):
    return list(read_pairs(write_lines(path, lines), languages))


def write_tmx(path, encoding="utf-8", entity_declaration="", entity_reference=""):
    content = TMX_TEMPLATE.format(
        encoding=encoding, entity_declaration=entity_declaration, entity_reference=entity_reference
    )
    path.write_text(content, encoding=encoding)
    return path


@pytest.mark.parametrize(
    ("name", "content"),
    [
        pytest.param("a", UTF8_CONTENT, id="lf"),
        pytest.param("a", b"\xef\xbb\xbf" + UTF8_CONTENT.replace(b"\n", b"\r\n"), id="bom-crlf"),
        pytest.param("a", UTF8_CONTENT[:-1], id="no-final-newline"),
        *(
            pytest.param("a", f"\ufeff{UTF8_CONTENT.decode()}".encode(encoding), id=encoding)
            for encoding in ("utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
        ),
        pytest.param("a.gz", gzip.compress(UTF8_CONTENT, mtime=0), id="gz"),
        pytest.param("a.xz", lzma.compress(UTF8_CONTENT), id="xz"),
    ],
)
def test_read_lines_splits_only_at_line_feeds(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert list(read_lines(tmp_path / name)) == ["žába", "", "a\rb\u2028c\x0cd"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a", "ok\nžába\n".encode("cp1250"), "a, line 2: not UTF-8.*iconv"),
        ("a", "ok\n".encode("utf-16")[:-1], "is not valid UTF-16"),
        ("a", "ok\n".encode("utf-16-le"), "line 1: not UTF-8"),
        ("a", b"ok\n" + b"x" * (MAX_LINE_BYTES + 1), "line 2: longer than the limit of 1,000,000"),
        ("a.gz", gzip.compress(UTF8_CONTENT)[:-9], "a.gz: cannot be decompressed"),
        ("a.xz", UTF8_CONTENT * 9, "a.xz: cannot be decompressed"),
    ],
    ids=["cp1250", "truncated-utf-16", "utf-16-without-bom", "long-line", "truncated-gz", "invalid-xz"],
)
def test_read_lines_rejects_invalid_content(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=message):
        list(read_lines(tmp_path / name))


def test_utf16_characters_may_span_read_buffers(tmp_path):
    lines = ["🦊" * 1000] * 200
    (tmp_path / "a").write_text("\r\n".join(lines), encoding="utf-16")
    assert list(read_lines(tmp_path / "a")) == lines


def test_each_registered_suffix_maps_to_its_format():
    for file_format in FORMATS:
        for suffix in file_format.suffixes:
            assert get_format(Path(f"a{suffix}")) is file_format
            assert get_format(Path(f"a{suffix.upper()}.gz")) is file_format


def test_unregistered_suffix_is_rejected(tmp_path):
    with pytest.raises(UserError, match=r"a\.txt: not a bilingual file.*\.tsv"):
        write_and_read_pairs(tmp_path / "a.txt", ["a\tb"])


@pytest.mark.parametrize(
    "lines",
    [
        ['a 5" nail\thřebík', "Yes, sir\tAno"],
        ['a 5" nail\thřebík\t', "", "Yes, sir\tAno"],
        ['a 5" nail\thřebík\tCC-BY 2.0 (France)', "Yes, sir\tAno\tCC-BY 2.0 (France)"],
        ["en\tcs", 'a 5" nail\thřebík', "en\tcs", "Yes, sir\tAno"],
        ["source\ttarget", 'a 5" nail\thřebík', "Yes, sir\tAno"],
        ["English\tCzech", 'a 5" nail\thřebík', "Yes, sir\tAno"],
        ["id\tcs_CZ\tEN", '1\thřebík\ta 5" nail', "2\tAno\tYes, sir"],
        ["My export", "", "Čeština\tEnglish", 'hřebík\ta 5" nail', "Ano\tYes, sir"],
        ['"a 5"" nail"\thřebík', '"Yes, sir"\tAno'],
    ],
)
def test_tsv_layouts_yield_same_pairs(tmp_path, lines):
    assert write_and_read_pairs(tmp_path / "a.tsv", lines) == [('a 5" nail', "hřebík"), ("Yes, sir", "Ano")]


@pytest.mark.parametrize(
    ("line", "expected"),
    [('"Go"\t„Jdi“', ('"Go"', "„Jdi“")), ('"Go\tJdi"', ('"Go', 'Jdi"')), ('"a\tb"\tc', ("a\tb", "c"))],
)
def test_tsv_quotes_are_literal_without_spreadsheet_quoting(tmp_path, line, expected):
    assert write_and_read_pairs(tmp_path / "a.tsv", [line]) == [expected]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["en\tcs\tnote", 'a\t"b', "", 'c"\tnote', "d\te\tnote"], [("a", "b\n\nc"), ("d", "e")]),
        (['"a ""b""', 'c"\td'], [('a "b"\nc', "d")]),
        (['a\t"b', 'c"\td', "e\tf"], [("a", '"b'), ('c"', "d"), ("e", "f")]),
        (['a\t"b', "c\td", 'e\tf"'], [("a", '"b'), ("c", "d"), ("e", 'f"')]),
    ],
)
def test_tsv_multiline_cells_require_spreadsheet_quoting(tmp_path, lines, expected):
    assert write_and_read_pairs(tmp_path / "a.tsv", lines) == expected


@pytest.mark.parametrize(
    ("lines", "message"),
    [(["a\tb", "c;d"], "line 2: lacks a source or a target"), (["a\tb\rc\td"], "CR-only")],
)
def test_invalid_tsv_is_rejected(tmp_path, lines, message):
    with pytest.raises(UserError, match=message):
        write_and_read_pairs(tmp_path / "a.tsv", lines)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Key\tSource (en)\tTarget (cs)", "k\tdog\tpes"),
        ("ID\tEnglish (US)\tCzech (Czech Republic)", "1\tdog\tpes"),
        ("id\tsource_text\ttarget_text", "1\tdog\tpes"),
        ("targetText\tsourceText", "pes\tdog"),
        ("Czech term\tEnglish term", "pes\tdog"),
        ("Target term\tSource term", "pes\tdog"),
        ("Source (cs)\tTarget (en)", "pes\tdog"),
        ("source\ttext_cs\ttext_en", "news\tpes\tdog"),
        ("English\tCzech comment\tCzech\tGerman", "dog\tnote\tpes\tHund"),
        ("ces\teng", "pes\tdog"),
        ("CZE\tENG", "pes\tdog"),
        ("msgstr\tmsgid", "pes\tdog"),
        ("Target language\tSource language", "pes\tdog"),
    ],
)
def test_tsv_header_selects_columns(tmp_path, header, row):
    assert write_and_read_pairs(tmp_path / "a.tsv", [header, row]) == [("dog", "pes")]


@pytest.mark.parametrize(
    ("source", "target", "header"),
    [("es", "hch", "id\thch\tes"), ("es", "hch", "N\tWixarika (hch)\tEspañol"), ("ja", "id", "ID\tIndonesian\t日本語")],
)
def test_tsv_header_selects_columns_of_other_languages(tmp_path, source, target, header):
    languages = LanguagePair(source=source, target=target)
    assert write_and_read_pairs(tmp_path / "a.tsv", [header, "1\tb\ta"], languages) == [("a", "b")]


@pytest.mark.parametrize(
    "lines",
    [
        ["menu.open\tOpen\tOtevřít"],
        ["id\tsentence", "1\tOpen", "2\tSave", "3\tQuit"],
        ["0.93\tOpen\tOtevřít"],
        ["News Commentary\tOpen\tOtevřít"],
        ["Open\tverb\tOtevřít"],
        ["menu.open\tOpen\tOtevřít", "menu.save\tSave\t", "menu.quit\tQuit"],
        ["Key\tText A\tText B", "k\tOpen\tOtevřít"],
        ["Czech headword\tEnglish headword", "pes\tdog"],
        ["Tschechisch\tEnglish", "pes\tdog"],
        ["Czech\tTranslation", "pes\tdog"],
        ["Česky\tAnglicky", "pes\tdog"],
        ["Cesky text\tAnglicky text", "pes\tdog"],
        ["Tschechisch\tEnglisch", "pes\tdog"],
        ["Tchèque\tAnglais", "pes\tdog"],
        ["Чешский\tАнглийский", "pes\tdog"],
        ["CZ\tENG", "pes\tdog"],
        ["English (US)\tEnglish (UK)\tCzech", "color\tcolour\tbarva"],
    ],
)
def test_ambiguous_tsv_is_rejected_with_its_first_row(tmp_path, lines):
    write_lines(tmp_path / "valid.tsv", ["dog\tpes"])
    write_lines(tmp_path / "ambiguous.tsv", lines)
    with pytest.raises(UserError, match=r"line 1: .* labels one column `en` and one `cs`") as error:
        list(read_pairs(tmp_path, EN_CS))
    assert lines[0].replace("\t", " | ") in str(error.value)


@pytest.mark.parametrize(
    ("source", "target", "sources", "targets"),
    [
        ("en", "cs", "window|search|width|I was hungry.|Open", "okno|hledání|šířka|Měl jsem hlad.|Otevřít"),
        ("en", "ru", "window|search|width", "окно|поиск|ширина"),
        ("en", "zh", "I was hungry.|Where is the key?|Try again.", "我饿了。|钥匙在哪里？|再试一次。"),
    ],
)
def test_tsv_without_header_is_rejected_if_reversed(tmp_path, source, target, sources, targets):
    languages = LanguagePair(source=source, target=target)
    pairs = list(zip(sources.split("|"), targets.split("|"), strict=True))
    reversed_lines = ["\t".join(reversed(pair)) for pair in pairs]
    assert write_and_read_pairs(tmp_path / "a.tsv", map("\t".join, pairs), languages) == pairs
    assert write_and_read_pairs(tmp_path / "a.tsv", [f"{target}\t{source}", *reversed_lines], languages) == pairs
    with pytest.raises(UserError, match=f"Column 1 appears to be {target}, and column 2 {source}. Add"):
        write_and_read_pairs(tmp_path / "a.tsv", reversed_lines, languages)


def test_reversed_tsv_is_rejected_if_cldr_lacks_one_language(tmp_path):
    pairs = list(read_parallel(*(get_corpus_path(f"americasnlp/es-hch/dev.{code}.xz") for code in ("es", "hch"))))[:20]
    lines = ["\t".join(pair) for pair in pairs]
    assert write_and_read_pairs(tmp_path / "a.tsv", lines, LanguagePair(source="es", target="hch")) == pairs
    with pytest.raises(UserError, match="Column 1 appears to be es"):
        write_and_read_pairs(tmp_path / "a.tsv", lines, LanguagePair(source="hch", target="es"))


@pytest.mark.parametrize(
    "first_pair",
    [
        ("Source", "Zdroj"),
        ("English", "angličtina"),
        ("English", "anglicky"),
        ("Czech", "český"),
        ("Check engine", "Zkontrolujte motor"),
        ("Angel", "Anděl"),
        ("Language", "Jazyk"),
        ("I speak English and French.", "Mluvím anglicky a francouzsky."),
        ("Text", "Text"),
        ("No", "Ne"),
        ("it", "ono"),
        ("2024", "2024"),
    ],
)
def test_first_pair_of_two_column_tsv_is_data(tmp_path, first_pair):
    assert write_and_read_pairs(tmp_path / "a.tsv", ["\t".join(first_pair), "dog\tpes"]) == [first_pair, ("dog", "pes")]


@pytest.mark.parametrize(
    "header",
    [
        "en\tde",
        "de\ten",
        "cs\tde",
        "de-AT\tcs_CZ",
        "A title\nen\tde",
        "fr_FR\tde_DE",
        "de\tfr",
        "deu\tfra",
        "Source (de)\tTarget (fr)",
        "id\tEnglish\tGerman",
        "English\tDeutsch",
        "Angličtina\tNěmčina",
        "French\tGerman",
        "Deutsch\tEnglisch",
    ],
)
def test_tsv_header_of_other_language_pair_is_rejected_or_skipped(tmp_path, header):
    with pytest.raises(UserError, match="names another language"):
        write_and_read_pairs(tmp_path / "other.tsv", [header, "a\tb\tc"])
    write_lines(tmp_path / "words.tsv", ["no\tne"])
    assert list(read_pairs(tmp_path, EN_CS)) == [("no", "ne")]


@pytest.mark.parametrize("header", [[], ["en\tcs"], ["en\tcs\t"]])
@pytest.mark.parametrize("wide_row", ["A red\tfox.\tLiška.", "\tA fox.\tLiška.", "A fox.\t\tLiška."])
def test_tsv_row_with_extra_tab_is_skipped_and_counted(tmp_path, capsys, header, wide_row):
    lines = [*header, "dog\tpes", wide_row, "cat\tkočka\t "]
    assert write_and_read_pairs(tmp_path / "a.tsv", lines) == [("dog", "pes"), ("cat", "kočka")]
    assert f"skipped 1 row with more than 2 columns, starting at line {len(header) + 2}." in capsys.readouterr().err


def test_tsv_notes_are_ignored_if_header_labels_their_column(tmp_path):
    lines = ["en\tcs\tnote", "dog\tpes", "fox\tliška\tchecked", "cat\tkočka"]
    assert write_and_read_pairs(tmp_path / "a.tsv", lines) == [("dog", "pes"), ("fox", "liška"), ("cat", "kočka")]


@pytest.mark.parametrize(
    ("name", "content", "expected_format"),
    [
        ("a.ts", '<TS version="2.1">', "Qt Linguist"),
        ("a.ts", "<b>Avuxeni</b>", None),
        ("a.arb", '{\r\n    "title": "A fox"', "JSON"),
        ("a.arb", "{0} ملفات", None),
    ],
)
def test_content_decides_format_if_suffix_is_also_language_code(tmp_path, name, content, expected_format):
    assert get_structured_format_name(write_lines(tmp_path / name, [content])) == expected_format


@pytest.mark.parametrize(
    ("name", "expected_codes"), [("how-to.xlf", []), ("save_as.po", []), ("app_it.po", ["it"]), ("be.po", ["be"])]
)
def test_english_word_at_end_of_file_name_is_not_a_language(tmp_path, name, expected_codes):
    assert find_path_languages(tmp_path / name) == expected_codes


@pytest.mark.parametrize(
    ("source", "target", "names", "is_rejected"),
    [
        ("en-US", "pt-BR", ("a.en-GB", "a.pt-PT"), False),
        ("en", "cs", ("a.en", "a.cs.mt"), False),
        ("en-US", "pt-BR", ("a.en-GB", "a.es-MX"), True),
        ("en-US", "en-GB", ("a.en-GB", "a.en-US"), True),
    ],
)
def test_file_names_may_have_other_region_or_processing_suffix(tmp_path, source, target, names, is_rejected):
    files = ParallelFiles(source=tmp_path / names[0], target=tmp_path / names[1])
    config = Config(languages=LanguagePair(source=source, target=target), data={"train": files}, output=tmp_path)
    with pytest.raises(UserError, match="its name indicates") if is_rejected else nullcontext():
        check_file_languages(config)


def test_tsv_header_may_use_target_language(tmp_path):
    assert write_and_read_pairs(tmp_path / "a.tsv", ["Čeština\tAngličtina", "pes\tdog"]) == [("dog", "pes")]


def test_tsv_role_label_has_priority_over_language_alias(tmp_path):
    languages = LanguagePair(source="en", target="nb")
    pairs = write_and_read_pairs(tmp_path / "a.tsv", ["No\tSource\tTarget", "1\tdog\thund"], languages)
    assert pairs == [("dog", "hund")]


@pytest.mark.parametrize(
    ("source", "target", "first_row"),
    [
        ("en-GB", "cs", "en-US\tces"),
        ("en", "pt-BR", "English\tBrazilian Portuguese"),
        ("en", "zh", "English\tSimplified Chinese"),
        ("en", "nb", "English\tNorwegian"),
        ("en", "es", "yes\tsí\nin\ten"),
        ("en", "it", "en\tit\nit\tlo"),
        ("en", "cs", "German\tněmčina"),
        ("en", "de", "French\tFranzösisch"),
    ],
)
def test_tsv_row_resembling_header_of_other_pair_is_accepted(tmp_path, source, target, first_row):
    languages = LanguagePair(source=source, target=target)
    assert ("a", "b") in write_and_read_pairs(tmp_path / "a.tsv", [first_row, "a\tb"], languages)


@pytest.mark.parametrize("preamble", [[], ["w1\tw2\tscore"], ["My list\t\t", "", "w1\tw2\tscore"], ["# note"]])
def test_read_scored_pairs_skips_preamble(tmp_path, preamble):
    path = write_lines(tmp_path / "a.tsv", [*preamble, "a\tb\t1,5", "\t\t", "c\td\t2"])
    assert read_scored_pairs(path) == [("a", "b", 1.5), ("c", "d", 2)]


def test_invalid_scored_pair_is_shown_in_error(tmp_path):
    with pytest.raises(UserError, match=r"line 2: .* found `c \| d \| #N/A`"):
        read_scored_pairs(write_lines(tmp_path / "a.tsv", ["a\tb\t1", "c\td\t#N/A"]))


def test_trados_and_memoq_xliff_yield_only_confirmed_segments(tmp_path):
    markers = '<mrk mtype="seg" mid="1">{0}1</mrk> <mrk mtype="seg" mid="2">{0}2</mrk>'
    embedded_file = "A" * 11_000_000  # Exceeds libxml2's default limit for a text node.
    content = f"""<xliff version="1.2" xmlns:sdl="urn:sdl" xmlns:mq="MQXliff"><file>
    <header><reference><internal-file>{embedded_file}</internal-file></reference></header><body>
    <trans-unit><source>a1 a2</source>
    <seg-source>{markers.format("a")}</seg-source><target>{markers.format("b")}</target>
    <sdl:seg-defs><sdl:seg id="1" conf="Draft"/><sdl:seg id="2" conf="Translated"/></sdl:seg-defs></trans-unit>
    <trans-unit mq:status="PreTranslated"><source>c</source><target>d</target></trans-unit>
    <trans-unit mq:status="ManuallyConfirmed"><source>e</source><target>f</target></trans-unit>
    </body></file></xliff>"""
    assert write_and_read_pairs(tmp_path / "a.sdlxliff", [content]) == [("a2", "b2"), ("e", "f")]


def test_po_accepts_trailing_comment_and_string_below_keyword(tmp_path):
    lines = ["msgid", '"a # b" # comment', 'msgstr "c"  # "d"']
    assert write_and_read_pairs(tmp_path / "a.po", lines) == [("a # b", "c")]


@pytest.mark.parametrize("invalid_line", ["msgstr", 'msgstr "the color "#fff" here"'])
def test_po_syntax_error_reports_line_number(tmp_path, invalid_line):
    with pytest.raises(UserError, match="line 2"):
        write_and_read_pairs(tmp_path / "a.po", ['msgid "a"', invalid_line])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_tmx_keeps_markup_and_drops_other_native_codes(tmp_path, encoding):
    assert list(read_pairs(write_tmx(tmp_path / "a.tmx", encoding), EN_CS)) == [("a <b>frog</b>", "žába")]


def test_tmx_language_mismatch_lists_available_codes(tmp_path):
    with pytest.raises(UserError, match="EN-US, cs_CZ, de"):
        list(read_pairs(write_tmx(tmp_path / "a.tmx"), LanguagePair(source="en", target="fr")))


def test_tmx_rejects_external_entity(tmp_path):
    external_path = write_lines(tmp_path / "external", ["external text"])
    declaration = f' [<!ENTITY x SYSTEM "{external_path.as_uri()}">]'
    path = write_tmx(tmp_path / "a.tmx", entity_declaration=declaration, entity_reference="&x;")
    with pytest.raises(UserError, match="not well-formed"):
        list(read_pairs(path, EN_CS))


def test_real_tmx_is_read_completely():
    assert len(list(read_pairs(get_corpus_path("formats/translate-toolkit.en-cs.tmx"), EN_CS))) == 266


def test_real_tsv_is_read_completely():
    pairs = list(read_pairs(get_corpus_path("formats/tatoeba.en-ko.tsv"), LanguagePair(source="en", target="ko")))
    assert (len(pairs), pairs[0]) == (1150, ("Go.", "가."))


def test_line_count_mismatch_is_rejected_before_training(run_cli, config, tmp_path):
    write_lines(tmp_path / "train.tgt", ["a"] * 119)
    run_cli("train", config).assert_user_error("train.src has 120 lines", "train.tgt has 119")
    run_cli("score", tmp_path / "train.tgt", tmp_path / "train.src").assert_user_error("has 119", "has 120")
    assert not (tmp_path / "run").exists()


def test_load_corpus_reports_skipped_pairs_and_dev_overlap(tmp_path, capsys):
    config_path = write_config(tmp_path, [("a", "b"), ("", "b"), ("a", " "), ("c " * 600, "d"), ("e", "f")])
    dev_path = write_lines(tmp_path / "dev.tsv", ["a\tx", "y\tz"])
    corpus = load_corpus(load_config(config_path, [f"data.dev={dev_path}"]), require_test_set=False)
    assert list(corpus.train) == [("a", "b"), ("e", "f")]
    skipped_message, overlap_message = capsys.readouterr().err.splitlines()
    assert skipped_message == "Skipped 3 training pairs: 2 with an empty side, 1 with a side of over 1,000 characters."
    assert "1 of the 2 dev sentences" in overlap_message


def test_held_out_splits_are_disjoint(tmp_path):
    pairs = [(f"s{index % 150}", f"t{index % 170}") for index in range(200)] * 2
    corpus = load_corpus(load_config(write_config(tmp_path, pairs)), require_test_set=True)
    assert (len(corpus.train), len(corpus.dev), len(corpus.test)) == (320, 20, 20)
    train_sentences, dev_sentences, test_sentences = (
        {sentence for pair in split for sentence in pair} for split in (corpus.train, corpus.dev, corpus.test)
    )
    assert train_sentences.isdisjoint(dev_sentences | test_sentences)
    assert dev_sentences.isdisjoint(test_sentences)


@pytest.mark.parametrize(
    ("code", "candidates", "expected"),
    [
        ("sr-Latn", ["sr@cyrillic", "sr@latin"], "sr@latin"),
        ("zh", ["zh_TW", "zh_CN"], "zh_CN"),
        ("nb", ["nb", "no"], "nb"),
    ],
)
def test_match_language_prefers_same_script_and_exact_code(code, candidates, expected):
    assert match_language(code, candidates) == expected


@pytest.mark.parametrize(
    ("first_code", "second_code", "is_same_language"),
    [
        ("zh_CN", "zh_Hans", True),
        ("zh-Hant", "zh_TW", True),
        ("nb", "no", True),
        ("he", "iw_IL", True),
        ("cs", "ces", True),
        ("zh_CN", "zh_Hant", False),
        ("zh_CN", "zh_TW", False),
        ("pt_BR", "pt_PT", False),
        ("nb", "nn", False),
        ("cs-Latn", "sk", False),
    ],
)
def test_match_language_resolves_aliases_symmetrically(first_code, second_code, is_same_language):
    assert bool(match_language(first_code, [second_code])) == is_same_language
    assert bool(match_language(second_code, [first_code])) == is_same_language


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("EN", "en"),
        ("EN_us", "en-US"),
        ("sr@latin", "sr-Latn"),
        ("ZH-HANT-tw", "zh-Hant-TW"),
        ("ces", "cs"),
        ("HCH", "hch"),
        ("no", "no"),
        ("src", "src"),
    ],
)
def test_normalize_language_code(code, expected):
    assert normalize_language_code(code) == expected


def test_private_use_subtag_is_not_a_script():
    assert not requires_other_script("de", "de-DE-x-mail")


def build_tmx(target_codes):
    """Return a TMX file with one unit for each code, whose target text is the code itself."""
    unit = '<tu><tuv lang="en"><seg>a</seg></tuv><tuv lang="{0}"><seg>{0}</seg></tuv></tu>'
    return f"<tmx><body>{''.join(unit.format(code) for code in target_codes)}</body></tmx>"


@pytest.mark.parametrize(
    ("target", "available_codes", "expected_codes"),
    [
        ("sr", ["sr", "sr@latin"], ["sr"]),
        ("sr-Latn", ["sr", "sr@latin"], ["sr@latin"]),
        ("sr", ["sr_Latn", "cs"], ["sr_Latn"]),
        ("de", ["de-AT", "de-DE-1996"], ["de-AT", "de-DE-1996"]),
        ("zh", ["zh_CN", "zh_Hans", "zh_Hant", "zh_TW"], ["zh_CN", "zh_Hans"]),
    ],
)
@pytest.mark.parametrize("name_template", ["{}.po", "{}.tmx", "{}.tsv", "all.tmx"])
def test_approved_segments_do_not_mix_scripts(tmp_path, target, available_codes, expected_codes, name_template):
    for code in available_codes:
        contents = {
            "{}.po": f'msgid ""\nmsgstr "Language: {code}\\n"\n\nmsgid "a"\nmsgstr "{code}"\n',
            "{}.tmx": build_tmx([code]),
            "{}.tsv": f"en\t{code}\na\t{code}\n",
            "all.tmx": build_tmx(available_codes),
        }
        (tmp_path / name_template.format(code)).write_text(contents[name_template])
    path = tmp_path / "all.tmx" if name_template == "all.tmx" else tmp_path
    segments = read_approved_segments(path, LanguagePair(source="en", target=target))
    assert [segment.target for segment in segments if segment.source] == expected_codes
