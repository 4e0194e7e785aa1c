"""Training fastText word vectors on plain text with gensim."""

import os
import tempfile
from pathlib import Path
from typing import Literal

from nmt.errors import UserError, require_extra
from nmt.file_io.lines import encode_lines, get_format_suffix, open_output, read_blocks
from nmt.file_io.output import attach_path_to_os_error, check_output_path
from nmt.formats.word_vectors import write_text_vectors
from nmt.log import logger, track_progress
from nmt.text.casing import to_lowercase
from nmt.text.normalization import normalize_nfc
from nmt.text.pretokenizer import tokenize_raw_text
from nmt.tokenizers.ngrams import NGRAM_SIZES

type TrainingMethod = Literal["sisg", "skipgram", "cbow"]
_MIN_BUCKET_COUNT = 10_000
_MAX_BUCKET_COUNT = 500_000


def get_gensim_settings(
    method: TrainingMethod, vector_size: int, epochs: int, min_count: int, token_count: int
) -> dict[str, float]:
    """Return the hyperparameters of Bojanowski et al. (2017), with fewer n-gram hash buckets."""
    use_ngrams = method == "sisg"
    return {
        "sg": method != "cbow",
        "vector_size": vector_size,
        "epochs": epochs,
        "min_count": min_count,
        "alpha": 0.025 if method == "skipgram" else 0.05,
        "sample": 1e-4,
        "min_n": min(NGRAM_SIZES),
        "max_n": max(NGRAM_SIZES) if use_ngrams else 0,
        "bucket": min(_MAX_BUCKET_COUNT, _MIN_BUCKET_COUNT + token_count) if use_ngrams else 0,
        "workers": os.process_cpu_count() or 1,
    }


def train_vectors(
    text_path: Path, output_path: Path, method: TrainingMethod, vector_size: int, epochs: int, min_count: int
) -> None:
    """Write the word2vec text format to a .vec or .txt path, and otherwise the fastText format, which has n-grams."""
    require_extra("words", "gensim")
    check_output_path(output_path, [text_path])
    if not output_path.parent.is_dir():  # Fail before training rather than after it.
        raise UserError(f"{output_path.parent}: no such directory. Create it, or pass another path to -o.")
    from gensim.models.callbacks import CallbackAny2Vec
    from gensim.models.fasttext import FastText, save_facebook_model

    class ProgressReporter(CallbackAny2Vec):
        completed_epochs = 0

        def on_epoch_end(self, _: object) -> None:
            self.completed_epochs += 1
            report_progress(self.completed_epochs / epochs, f"epoch {self.completed_epochs}")

    with tempfile.TemporaryDirectory() as temporary_directory, track_progress("Training") as report_progress:
        corpus_path = Path(temporary_directory) / "words"
        token_count = _write_tokenized_corpus(text_path, corpus_path)
        model = FastText(**get_gensim_settings(method, vector_size, epochs, min_count, token_count))
        if token_count:
            model.build_vocab(corpus_file=str(corpus_path))
        if not len(model.wv):
            raise UserError(f"{text_path}: no word occurs {min_count} times. Use more text, or lower --min-count.")
        model.train(
            corpus_file=str(corpus_path), total_words=token_count, epochs=epochs, callbacks=[ProgressReporter()]
        )

    if get_format_suffix(output_path) in (".vec", ".txt"):
        write_text_vectors(output_path, model.wv.index_to_key, model.wv.vectors)
    else:
        with open_output(output_path) as stream:
            save_facebook_model(model, stream)
    logger.info(f"Wrote vectors of {len(model.wv):,} words, from {token_count:,} tokens, to {output_path}.")


def _write_tokenized_corpus(text_path: Path, corpus_path: Path) -> int:
    """Write the text as lowercase, space-separated words without punctuation. Return the token count."""
    token_count = 0
    with attach_path_to_os_error(corpus_path.parent), corpus_path.open("wb") as stream:
        for block in read_blocks(text_path):
            tokenized_lines = []
            for line in block:
                tokens = tokenize_raw_text(to_lowercase(normalize_nfc(line)))
                words = [token for token in tokens if token[0].isalnum()]
                if words:
                    tokenized_lines.append(" ".join(words))
                    token_count += len(words)
            stream.write(encode_lines(tokenized_lines))
    return token_count
