"""Documents whose text is replaced by its translation, such as HTML and DOCX.

A format is one function, which rewrites a file's content and passes each block to a `BlockTranslator`.
`MonolingualDocument` calls it twice: first to collect the source texts, and then to insert their translations.
"""

from collections.abc import Callable, Collection, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING

from babel.core import get_global

from nmt.errors import UserError
from nmt.formats.block_encoding import EncodedBlock
from nmt.formats.blocks import Block, Code, merge_texts, split_block
from nmt.text.language_codes import match_language
from nmt.text.scripts import get_direction, get_script_class

if TYPE_CHECKING:
    from nmt.config.schema import LanguagePair

type Rewriter[Content] = Callable[[Content, BlockTranslator], Content]


class BlockTranslator:
    def __init__(
        self,
        languages: LanguagePair,
        get_translation: Callable[[str, int | None], str],
        linked_anchors: Collection[str],
    ) -> None:
        """`get_translation` takes a source and its plural count."""
        self.languages = languages
        self.linked_anchors = linked_anchors
        """The URL fragments that other files link to."""
        self.target_tag = languages.target.partition("@")[0].replace("_", "-")
        """The target language as a BCP 47 tag."""
        self.source_direction = get_direction(languages.source)
        self.target_direction = get_direction(languages.target)
        self.source_script_class = get_script_class(languages.source)
        self.target_script_class = get_script_class(languages.target)
        self._get_translation = get_translation

    @cached_property
    def target_locale(self) -> str:
        """The target language with its most likely region, which word processors need to select a dictionary."""
        likely_locale = get_global("likely_subtags").get(self.target_tag)
        return f"{self.target_tag}-{likely_locale.rpartition('_')[2]}" if likely_locale else self.target_tag

    def translate_block[T](self, items: Sequence[str | Code[T]], plural_count: int | None = None) -> Block[T] | None:
        """Return the translated block with each code exactly once, or None if its text is unchanged.

        For a plural form, `plural_count` is a count that selects it, as in `Segment`.
        """
        block: Block[T] = []
        is_changed = False
        for part in split_block(merge_texts(items)):
            encoded_part = EncodedBlock(part)
            translation = self._get_translation(encoded_part.source, plural_count) if encoded_part.source else ""
            if translation.strip() and translation != encoded_part.source:
                block += encoded_part.decode(translation)
                is_changed = True
            else:
                block += part
        return merge_texts(block) if is_changed else None

    def translate_text(self, text: str) -> str:
        """Translate text without codes, such as the value of an attribute."""
        return "".join(map(str, self.translate_block([text]) or [text]))

    def is_source_language(self, language_tag: str) -> bool:
        return bool(match_language(self.languages.source, [language_tag]))


class MonolingualDocument[Content: (str, bytes)]:
    """A document in memory. Translate its `sources` with `Translator.translate`, and pass the texts to `render`."""

    def __init__(
        self,
        name: str,
        content: Content,
        rewrite: Rewriter[Content],
        languages: LanguagePair,
        linked_anchors: Collection[str] = (),
    ) -> None:
        """Raises `UserError`, which starts with `name`, if `content` is invalid."""
        self._content: Content = content
        self._rewrite: Rewriter[Content] = rewrite
        self._build_translator = partial(BlockTranslator, languages, linked_anchors=linked_anchors)
        sources: dict[tuple[str, int | None], str] = {}
        try:
            rewrite(content, self._build_translator(lambda source, count: sources.setdefault((source, count), source)))
        except UserError as error:
            raise UserError(f"{name}: {error}") from None
        except RecursionError:
            raise UserError(f"{name}: is nested too deeply. Simplify its structure.") from None
        self.sources = list(sources.values())
        """The texts to translate, in which each inline code is a numbered tag."""
        self.plural_counts = [plural_count for _, plural_count in sources]
        """For each of `sources`. Only the plural forms of a catalog have one."""

    def render(self, translations: Sequence[str]) -> Content:
        """Return the document with `translations`, which has one text for each of `sources`."""
        if list(translations) == self.sources:
            return self._content
        texts = dict(zip(zip(self.sources, self.plural_counts, strict=True), translations, strict=True))
        return self._rewrite(self._content, self._build_translator(lambda source, count: texts[source, count]))
