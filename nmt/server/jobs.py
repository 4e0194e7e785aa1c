"""What a worker does for a request to /translate: translating texts or HTML fragments."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import Any

from nmt.formats.html import parse_html
from nmt.inference.translation import Translation
from nmt.inference.translator import Translator
from nmt.server.messages import TextJob, TextResult

_LINE_BREAK = re.compile(r"(\r\n?|\n)")


def run_text_job(translator: Translator, job: TextJob) -> TextResult:
    translations = _translate_html(translator, job.texts) if job.is_html else translator.translate(job.texts)
    result: TextResult = {"translatedText": [translation.text for translation in translations]}
    if job.alternative_count and job.is_html:
        result["alternatives"] = [[] for _ in job.texts]
    elif job.alternative_count:
        candidate_lists = _translate_n_best(translator, job.texts, job.alternative_count + 1)
        result["alternatives"] = [
            [candidate for candidate in candidates if candidate != translation.text][: job.alternative_count]
            for candidates, translation in zip(candidate_lists, translations, strict=True)
        ]
    if job.include_details:
        result["details"] = [_serialize_details(translation) for translation in translations]
    return result


def _translate_html(translator: Translator, texts: Sequence[str]) -> list[Translation]:
    """Translate the blocks of all `texts` in one search."""
    documents = [parse_html(text, translator.languages) for text in texts]
    sources = [source for document in documents for source in document.sources]
    block_translations = iter(translator.translate(sources))
    translations = []
    for document in documents:
        blocks = list(islice(block_translations, len(document.sources)))
        html = document.render([block.text for block in blocks])
        translations.append(Translation.from_sentences(html, [item for block in blocks for item in block.sentences]))
    return translations


def _translate_n_best(translator: Translator, texts: Sequence[str], n: int) -> list[list[str]]:
    """Return up to `n` distinct translations per text. The k-th consists of the k-th translation of each line."""
    split_texts = [_LINE_BREAK.split(text) for text in texts]  # Lines and line breaks alternate.
    n_best_lists = iter(translator.translate_n_best([line for parts in split_texts for line in parts[::2]], n))
    candidate_lists = []
    for parts in split_texts:
        line_n_best_lists = list(islice(n_best_lists, len(parts[::2])))
        candidates = []
        for rank in range(max(map(len, line_n_best_lists))):
            parts[::2] = [n_best[rank if rank < len(n_best) else 0].text for n_best in line_n_best_lists]
            candidates.append("".join(parts))
        candidate_lists.append(candidates)
    return candidate_lists


def _serialize_details(translation: Translation) -> dict[str, Any]:
    sentences = [
        {
            "source": sentence.source,
            "source_word_count": len(sentence.source_words),
            "word_count": len(sentence.words),
        }
        for sentence in translation.sentences
    ]
    return translation.as_dict() | {"sentences": sentences}
