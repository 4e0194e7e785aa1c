"""The properties of a language's script on which the layout of a document depends."""

from typing import Literal

import regex

from nmt.text.language_codes import get_script

type Direction = Literal["ltr", "rtl"]
type ScriptClass = Literal["western", "asian", "complex"]
"""Word processors keep a separate language, font size, weight and slant for each of these."""

_RIGHT_TO_LEFT_SCRIPT = regex.compile("adlm|arab|aran|hebr|mand|mend|nkoo|rohg|samr|syrc|thaa|yezi")
_WESTERN_SCRIPT = regex.compile("latn|cyrl|grek|armn|geor|cher|cans")
_ASIAN_SCRIPT = regex.compile("han[gist]|jpan|kore|hira|kana|bopo|yiii")


def get_direction(language: str) -> Direction:
    return "rtl" if _RIGHT_TO_LEFT_SCRIPT.fullmatch(get_script(language) or "") else "ltr"


def get_script_class(language: str) -> ScriptClass:
    script = get_script(language)
    if script is None or _WESTERN_SCRIPT.fullmatch(script):
        return "western"
    return "asian" if _ASIAN_SCRIPT.fullmatch(script) else "complex"
