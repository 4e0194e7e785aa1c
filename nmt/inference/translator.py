"""The public translation API."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Self

from nmt.data.corpus import MAX_SENTENCE_LENGTH
from nmt.data.transforms import Transform
from nmt.device import select_device
from nmt.errors import UserError
from nmt.formats.quality import Quality
from nmt.inference import DEFAULT_BATCH_SIZE, DEFAULT_BEAM_SIZE
from nmt.inference.beam_search_engine import BeamSearchEngine
from nmt.inference.conventions import list_function_words
from nmt.inference.match_verification import MatchVerifier
from nmt.inference.message_branches import ExpandedMessage, expand_message
from nmt.inference.number_preservation import NumberEnforcer
from nmt.inference.postprocessing import Postprocessor
from nmt.inference.preprocessing import PreprocessedText, Preprocessor
from nmt.inference.quality_estimation import estimate_confidence
from nmt.inference.tag_transfer import apply_approved_wording
from nmt.inference.term_insertion import TermInserter
from nmt.inference.term_selection import TermSelector
from nmt.inference.terminology import TerminologyEnforcer
from nmt.inference.translation import SentenceTranslation, Translation
from nmt.model_io import ModelBundle, load_model
from nmt.retrieval.fuzzy_index import FuzzyIndex
from nmt.retrieval.glossary import read_glossaries
from nmt.retrieval.translation_memory import TranslationMemory
from nmt.search.engine import InferenceEngine, NBestLists, TranslatorInput
from nmt.text import SentencePair
from nmt.text.normalization import normalize_text
from nmt.text.numbers import NumberChecker
from nmt.text.placeholder_patterns import PlaceholderFinder
from nmt.text.placeholders import mask_placeholders
from nmt.text.protected_patterns import read_protected_patterns
from nmt.text.whitespace import join_lines

type PathName = str | PathLike[str]
type PathNames = Sequence[PathName] | PathName | None


@dataclass(frozen=True)
class TranslationRequest:
    """Preprocessed texts, of which each ICU message is expanded into several."""

    messages: list[ExpandedMessage | None]
    """One item per text of the caller, which is None for plain text."""
    texts: list[PreprocessedText]
    format_flags: frozenset[str]

    @property
    def sentences(self) -> list[TranslatorInput]:
        return [sentence for text in self.texts for sentence in text.sentences]


class Translator:
    """Translates with one model, or with an ensemble of models that have the same tokenizer."""

    def __init__(
        self,
        *bundles: ModelBundle,
        beam: int = DEFAULT_BEAM_SIZE,
        batch_size: int = DEFAULT_BATCH_SIZE,
        precision: str = "auto",
        memory: PathNames = (),
        glossary: PathNames = None,
        protect: PathNames = None,
        fuzzy_index: FuzzyIndex | None = None,
    ) -> None:
        """`fuzzy_index` supplies near matches but no exact ones, for evaluating a model with its training set."""
        if min(len(bundles), beam, batch_size) < 1:
            raise ValueError(
                "The number of models, `beam` and `batch_size` must each be at least 1, "
                f"not {len(bundles)}, {beam} and {batch_size}."
            )
        self.languages = bundles[0].languages
        self.memory = TranslationMemory(_to_paths(memory), self.languages, fuzzy_index)
        self._glossary = None
        if glossary:
            self._glossary = read_glossaries(
                _to_paths(glossary), self.languages, list_function_words(bundles[0].tokenizer)
            )
        self._protected_patterns = read_protected_patterns(_to_paths(protect))
        self._bundle = bundles[0]
        self._beam_size = beam
        self._uses_context = all(bundle.uses_context for bundle in bundles)
        self._preprocessors: dict[frozenset[str], Preprocessor] = {}
        self._known_characters = frozenset(bundles[0].corpus_statistics.source_characters)
        self.set_engine(BeamSearchEngine(bundles, beam, batch_size, precision))

    def set_engine(self, engine: InferenceEngine) -> None:
        """Run all searches on `engine`. The server uses this to share batches between threads."""
        self.engine = engine
        statistics = self._bundle.corpus_statistics
        preprocessor = self._get_preprocessor(frozenset())
        number_checker = NumberChecker(self.languages.source, self.languages.target, statistics.number_words)
        self._number_enforcer = NumberEnforcer(number_checker, preprocessor, self.engine)
        self._terminology = None
        if self._glossary:
            self._terminology = TerminologyEnforcer(
                TermSelector(self._glossary, self.memory, self.languages.target),
                TermInserter(preprocessor, self._number_enforcer, self.engine, self.languages.target),
                self._number_enforcer,
                self.engine,
                self.languages.target,
                self._uses_context,
            )

    @classmethod
    def load(
        cls,
        *directories: PathName,
        beam: int = DEFAULT_BEAM_SIZE,
        batch_size: int = DEFAULT_BATCH_SIZE,
        device: str = "auto",
        memory: PathNames = (),
        glossary: PathNames = None,
        protect: PathNames = None,
    ) -> Self:
        """Load a model directory. Several directories form an ensemble."""
        bundles = [load_model(Path(directory), select_device(device)) for directory in directories]
        for directory, bundle in zip(directories[1:], bundles[1:], strict=True):
            has_same_tokenizer = bundle.tokenizer.serialize() == bundles[0].tokenizer.serialize()
            if bundle.languages != bundles[0].languages or not has_same_tokenizer:
                raise UserError(
                    f"{directory}: its languages or its vocabulary differ from those of {directories[0]}. "
                    "Train an ensemble's models on the same data with the same `units`, and vary train.seed."
                )
        return cls(*bundles, beam=beam, batch_size=batch_size, memory=memory, glossary=glossary, protect=protect)

    def translate(
        self, texts: Iterable[str], format_flags: Set[str] = frozenset(), *, use_exact_matches: bool = True
    ) -> list[Translation]:
        """Return one translation per text, in order. Line breaks, tabs, and leading and trailing spaces are kept.

        `format_flags` are gettext flags, such as "c-format", that select the syntax of the placeholders. Without
        `use_exact_matches`, the model translates every text, and the memory only supplies near matches.
        """
        request = self.preprocess(texts, format_flags, use_exact_matches)
        return self.postprocess(request, self.engine.search(request.sentences))

    def translate_n_best(self, lines: Iterable[str], n: int) -> list[list[Translation]]:
        """Return from 1 to `n` distinct translations per line, the best first. An ICU message gets only one."""
        if n < 1:
            raise ValueError(f"`n` must be at least 1, not {n}.")
        _reject_single_string(lines)
        request = self.preprocess(map(join_lines, lines))  # A stray CR or U+2028 must not add an output line.
        # Postprocessing can map several hypotheses to one translation, so it gets the whole beam.
        hypothesis_count = 1 if n == 1 else max(n, self._beam_size)
        postprocessor = self._build_postprocessor(request, self.engine.search(request.sentences, hypothesis_count))
        n_best_lists = (postprocessor.postprocess_line(line, hypothesis_count)[:n] for line in request.texts)
        best_translations = (translations[0] for translations in n_best_lists)  # Consumes `n_best_lists` too.
        return [
            [message.assemble(best_translations)] if message else next(n_best_lists) for message in request.messages
        ]

    def rate(self, pairs: Iterable[SentencePair]) -> list[Translation]:
        """Return each (source, translation) with the score that it would have if the model had produced it."""
        pairs = list(pairs)
        for pair_number, pair in enumerate(pairs, 1):
            for text in pair:
                check_scorable_length(text, f"pair {pair_number}")
        transform = self._build_transform(frozenset())
        letter_marks = self._bundle.tokenizer.source_letter_marks, self._bundle.tokenizer.target_letter_marks
        masked_pairs = [transform.apply_for_scoring(*map(normalize_text, pair)) for pair in pairs]
        translations = []
        for (source, target), hypothesis in zip(pairs, self.engine.score_pairs(masked_pairs), strict=True):
            quality = Quality.from_percentage(0, estimate_confidence(hypothesis))
            sentence = SentenceTranslation(source, target, hypothesis, *letter_marks, quality)
            translations.append(Translation.from_sentences(target, [sentence]))
        return translations

    def preprocess(
        self, texts: Iterable[str], format_flags: Set[str] = frozenset(), use_exact_matches: bool = True
    ) -> TranslationRequest:
        """The part of `translate` before the search."""
        _reject_single_string(texts)
        if isinstance(format_flags, str):
            raise TypeError(f"`format_flags` must be a set of flags, not one string. Pass {{{format_flags!r}}}.")
        texts, format_flags = list(texts), frozenset(format_flags)
        messages = [self._expand_message(text, format_flags, use_exact_matches) for text in texts]
        sources = [
            source
            for text, message in zip(texts, messages, strict=True)
            for source in (message.sources if message else [text])
        ]
        preprocessed_texts = self._get_preprocessor(format_flags).preprocess_texts(sources, use_exact_matches)
        return TranslationRequest(messages, preprocessed_texts, format_flags)

    def postprocess(self, request: TranslationRequest, n_best_lists: NBestLists) -> list[Translation]:
        """The part of `translate` after the search."""
        postprocessor = self._build_postprocessor(request, n_best_lists)
        translations = map(postprocessor.postprocess_text, request.texts)
        return [message.assemble(translations) if message else next(translations) for message in request.messages]

    def add_term_warnings(self, quality: Quality, source: str, approved_translation: str) -> Quality:
        """Report the glossary's terms that a translation from the memory lacks."""
        if self._terminology is None:
            return quality
        warnings = self._terminology.check_approved_translation(source, approved_translation)
        return replace(quality, warnings=(*quality.warnings, *warnings))

    def _expand_message(
        self, text: str, format_flags: frozenset[str], use_exact_matches: bool
    ) -> ExpandedMessage | None:
        """Return None for plain text, and for a message that the memory has as a whole."""
        message = expand_message(text, self.languages, format_flags)
        return None if message is None or (use_exact_matches and self.memory.find_translation(text)) else message

    def _build_transform(self, format_flags: frozenset[str]) -> Transform:
        return Transform(self._known_characters, PlaceholderFinder(format_flags, self._protected_patterns))

    def _get_preprocessor(self, format_flags: frozenset[str]) -> Preprocessor:
        if format_flags not in self._preprocessors:
            transform = self._build_transform(format_flags)
            self._preprocessors[format_flags] = Preprocessor(
                self._bundle, transform, self.memory, self._glossary, self._uses_context
            )
        return self._preprocessors[format_flags]

    def _build_postprocessor(self, request: TranslationRequest, n_best_lists: NBestLists) -> Postprocessor:
        sentences = request.sentences
        match_warnings: dict[int, str] = {}
        if self._uses_context and self.memory.has_files:
            n_best_lists, match_warnings = MatchVerifier(self.engine).correct_stale_hypotheses(sentences, n_best_lists)
        n_best_lists = self._number_enforcer.enforce_numbers(sentences, n_best_lists)
        if self._terminology:
            n_best_lists = self._terminology.apply_terminology(sentences, n_best_lists)
        n_best_lists = apply_approved_wording(sentences, n_best_lists)
        for input_id, warning in match_warnings.items():  # Last, since the other stages replace hypotheses.
            n_best_lists[input_id] = [hypothesis.add_warnings(warning) for hypothesis in n_best_lists[input_id]]
        return Postprocessor(
            self._build_transform(request.format_flags),
            n_best_lists,
            self.engine.decoding_config.length_penalty,
            self.languages.target,
            self.add_term_warnings,
        )


def check_scorable_length(text: str, location: str) -> None:
    """A pair is scored without sentence splitting, so its length is limited. A placeholder counts as one character."""
    if len(text) <= MAX_SENTENCE_LENGTH:
        return
    masked_text, _ = mask_placeholders(normalize_text(text))
    if len(masked_text) > MAX_SENTENCE_LENGTH:
        raise UserError(
            f"{location}: longer than {MAX_SENTENCE_LENGTH:,} characters, the limit for scoring a sentence. Split it."
        )


def _to_paths(names: PathNames) -> list[Path]:
    return [Path(name) for name in ([names] if isinstance(names, str | PathLike) else names or ())]


def _reject_single_string(texts: Iterable[str]) -> None:
    if isinstance(texts, str):
        raise TypeError("Expected a list of texts, not one string. Call translate([text]).")
