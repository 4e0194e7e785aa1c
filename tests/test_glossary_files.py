"""Reading glossaries as translators and their tools save them."""

import pytest
from conftest import get_corpus_path, write_lines

from nmt.config.schema import LanguagePair
from nmt.errors import UserError
from nmt.formats.language_detection import find_matching_language_pairs
from nmt.retrieval.glossary import read_glossaries

EN_CS = LanguagePair(source="en", target="cs")


def find_forms(paths, text):
    return [list(match.value.forms) for match in read_glossaries(paths, EN_CS).find_matches(text)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("a.tsv", ["dog\tpes|psa", "yes, sir\tano"]),
        ("a.txt", ['# The "core" terms, by Jana', "dog\tpes|psa", "#cat\tkočka", "yes, sir\tano"]),
        ("a.txt", ["dog\tpes|psa\ta comment", "yes, sir\tano\tanother comment"]),
        ("a.txt", ["# cs\ten", "pes|psa\tdog", "ano\tyes, sir"]),
        ("a.csv", ["# Terms, by Jana", "dog,pes|psa", '"yes, sir",ano']),
        ("a.txt", ["dog, pes|psa", '"yes, sir", "ano"']),
        ("a.csv", ["sep=;", "dog;pes|psa", "yes, sir;ano"]),
        ("a.csv", ["ID,Czech term,English term", "1,pes|psa,dog", '2,ano,"yes, sir"']),
    ],
)
def test_glossary_layouts_yield_same_terms(tmp_path, name, lines, encoding):
    (tmp_path / name).write_text("\r\n".join(lines), encoding=encoding)
    assert find_forms([tmp_path / name], "# Terms: yes, sir, a dog and a #cat") == [["ano"], ["pes", "psa"]]


def test_incomplete_rows_are_skipped_and_counted(tmp_path, capsys):
    path = write_lines(tmp_path / "a.txt", ["# comment", "", "cat", "dog\tpes", "fox\t", "\tžába", "#REF!\t#ODKAZ!"])
    assert find_forms([path], "cat dog fox #REF!") == [["pes"], ["#ODKAZ!"]]
    assert capsys.readouterr().err == f"{path}: skipped 3 rows without a term or a translation, starting at line 3.\n"


@pytest.mark.parametrize("delimiter", ["\t", ","])
def test_line_inside_quoted_cell_is_not_a_comment(tmp_path, delimiter):
    lines = ['"row', f'#1"{delimiter}"první', 'řádek"', '# a "comment', f"dog{delimiter}pes"]
    assert find_forms([write_lines(tmp_path / "a.csv", lines)], "row #1 dog") == [["první řádek"], ["pes"]]


def test_several_glossaries_are_merged(tmp_path):
    first_path = write_lines(tmp_path / "a.tsv", ["dog\tpes", "cat\tkočka"])
    second_path = write_lines(tmp_path / "b.csv", ["dog,psa|pes", "fox,liška"])
    assert find_forms([first_path, second_path], "cat dog fox") == [["kočka"], ["pes", "psa"], ["liška"]]


@pytest.mark.parametrize(
    ("name", "lines", "message"),
    [
        ("a.txt", ["T1\tdog\tpes", "T2\tcat\tkočka"], r"`T1 \| dog \| pes`"),
        ("a.txt", ["animals\tdog\tpes", "animals\tcat\tkočka"], r"`animals \| dog \| pes`"),
        ("a.txt", ["menu\twindow\tokénko", "verb\tsearch\tvyhledávat", "noun\twidth\tšířka"], "which columns"),
        ("a.tsv", ["okénko\twindow", "vyhledávat\tsearch", "šířka\twidth"], "Column 1 appears to be cs"),
        ("a.csv", ["animals,dog,pes"], r"`animals \| dog \| pes`"),
        ("a.csv", ["dog,pes", "yes, sir,ano", "cat,kočka"], "line 2: has 3 cells"),
        ("a.csv", ["de,fr", "Hund,chien"], "another language"),
        ("a.csv", ["dog,pes", '"cat,kočka', "fox,liška"], "line 2: invalid CSV"),
        ("a.txt", ["dog pes", "cat kočka", "yes, sir ano"], "no terms"),
    ],
)
def test_ambiguous_glossary_is_rejected(tmp_path, name, lines, message):
    with pytest.raises(UserError, match=message):
        read_glossaries([write_lines(tmp_path / name, lines)], EN_CS)


def test_csv_header_selects_language_pair(tmp_path):
    path = write_lines(tmp_path / "a.csv", ["# comment", "en,cs", "dog,pes"])
    assert find_matching_language_pairs(path, [LanguagePair(source="en", target="de"), EN_CS]) == [EN_CS]


@pytest.mark.parametrize(
    ("name", "term", "expected_form"),
    [("glossary.txt", "deck", "karta"), ("ui_lo.txt.xz", "SQL command", "SQL příkaz")],
)
def test_real_glossary_is_read(name, term, expected_form):
    [forms] = find_forms([get_corpus_path(f"libreoffice-encs/{name}")], term)
    assert forms[0] == expected_form
