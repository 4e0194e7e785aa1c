"""The language names that reports and the server display."""

import pytest

from nmt.text.language_codes import get_english_name


@pytest.mark.parametrize(
    ("code", "expected_name"),
    [
        ("cs", "Czech"),
        ("ces", "Czech"),
        ("pt_BR", "Portuguese (Brazil)"),
        ("sr@latin", "Serbian (Latin)"),
        ("iw", "Hebrew"),
        ("ay", "Aymara"),
        ("aym", "Aymara"),
        ("shp", "Shipibo-Conibo"),
        ("shp-PE", "Shipibo-Conibo (PE)"),
        ("src", "src"),
        ("tgt", "tgt"),
        ("qaa", "qaa"),
        ("old-spelling", "old-spelling"),
    ],
)
def test_english_name_is_found_or_code_is_kept(code, expected_name):
    assert get_english_name(code) == expected_name
