"""Capitalizing the first word of a translation.

A model tends to start in lower case if its source's first word, such as "The", has no translation.
"""

import regex

from nmt.search.engine import TranslatorInput
from nmt.text.casing import CASED_WORD, capitalize_sentence

_LOWERCASE_WORD = regex.compile(r"\p{Ll}[\p{Ll}\p{M}]*+(?!\w|[.:/@]\S)")


def restore_initial_capital(masked_translation: str, sentence: TranslatorInput, language: str) -> str:
    """Capitalize the first word after any tags if `sentence` starts with a capital. A copied word keeps its case."""
    tag_tokens = {placeholder.token for placeholder in sentence.placeholders if placeholder.is_markup}
    other_tokens = {placeholder.token for placeholder in sentence.placeholders if not placeholder.is_markup}
    skipped_characters = " " + "".join(tag_tokens - other_tokens)
    source, text = sentence.text.lstrip(skipped_characters), masked_translation.lstrip(skipped_characters)
    word = _LOWERCASE_WORD.match(text)
    if not (word and source[:1].isupper()) or word[0] in CASED_WORD.findall(source):
        return masked_translation
    return masked_translation.removesuffix(text) + capitalize_sentence(text, language)
