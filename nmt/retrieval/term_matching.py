"""Finding a glossary entry's translation in a target text."""

from nmt.retrieval.glossary import EntryType, GlossaryEntry, PhraseMatcher
from nmt.retrieval.match_repair import split_without_placeholders
from nmt.text.casing import to_language_lowercase
from nmt.text.stems import is_inflected_form


def count_translations(entry: GlossaryEntry, target: str, language: str) -> int:
    """Count the forms of `entry` in `target`: the listed ones if it lists them, and otherwise any inflected ones."""
    listed_count = len(list(PhraseMatcher((form, form) for form in entry.forms).find_matches(target)))
    if entry.entry_type is EntryType.LISTED_FORMS:
        return listed_count
    words = split_without_placeholders(target)
    start_indices = {
        start
        for form_words in map(split_without_placeholders, entry.forms)
        for start in range(len(words) - len(form_words) + 1)
        if all(_is_form(words[start + offset], word, entry, language) for offset, word in enumerate(form_words))
    }
    return max(listed_count, len(start_indices))


def _is_form(word: str, form_word: str, entry: GlossaryEntry, language: str) -> bool:
    """Capitals must agree, except for an initial one that the source term has too, as in "Figure" and "Obrázek"."""
    if any(map(str.isupper, form_word[1:])):
        return word.startswith(form_word)
    if form_word[0].isupper() and word[0].islower() and not entry.source[0].isupper():
        return False
    lowercase_word, lowercase_form = (to_language_lowercase(text, language) for text in (word, form_word))
    return is_inflected_form(lowercase_word, lowercase_form, language)
