from itertools import product

import pytest

from nmt.data.corpus import Corpus
from nmt.data.dataset import ParallelTextFile
from nmt.data.respelling import respell_training_set

NEW_WORDS = [f"{onset}aki{coda}" for onset, coda in product("bmnprst", ["ma", "ra", "bo", "ti", "non"])]
OLD_WORDS = [word.replace("k", "qu") for word in NEW_WORDS]


def respell(extra_pairs=(), text_words=NEW_WORDS, dev_words=NEW_WORDS, train_words=OLD_WORDS):
    """Return the respelled `extra_pairs`, and the respelled targets of a corpus of `train_words`."""
    train_pairs = ParallelTextFile([*extra_pairs, *(("palabra", word) for word in train_words)])
    corpus = Corpus(train_pairs, [("palabra", word) for word in dev_words], {}, [], monolingual=list(text_words))
    pairs = list(respell_training_set(corpus, "shp").train)
    return pairs[: len(extra_pairs)], [target for _, target in pairs[len(extra_pairs) :]]


def test_targets_get_the_orthography_of_the_monolingual_text():
    assert respell()[1] == NEW_WORDS


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        ("Aquí está.", "Joque, riqui!", "Joke, riki!"),
        ("En Iquitos.", "Iquitosain riqui.", "Iquitosain riki."),
        ("Usa {quantity}.", "{quantity} riqui.", "{quantity} riki."),
        ("Una sigla.", "QUE iquA qu4 riqui", "QUE iquA qu4 riki"),
        ("Un enlace.", "&quot;riqui&quot; https://example.com/que", "&quot;riki&quot; https://example.com/que"),
    ],
    ids=["new words", "name", "placeholder", "codes", "markup"],
)
def test_rules_apply_to_native_words_only(source, target, expected):
    assert respell([(source, target)])[0] == [(source, expected)]


def test_caseless_script_is_respelled():
    to_hebrew = str.maketrans("abikmnopqrstu", "אבגדהוזחטיכלמ")
    old_words, new_words = ([word.translate(to_hebrew) for word in words] for words in (OLD_WORDS, NEW_WORDS))
    assert respell(text_words=new_words, dev_words=new_words, train_words=old_words)[1] == new_words


def test_rare_ending_that_another_domain_lacks_is_kept():
    train_words = OLD_WORDS + 100 * NEW_WORDS
    assert respell(dev_words=100 * NEW_WORDS, train_words=train_words)[1] == train_words


def test_word_of_the_monolingual_text_keeps_its_spelling():
    assert respell([("Un idioma.", "quechua riqui")], [*NEW_WORDS, "quechua"])[0][0][1] == "quechua riki"


@pytest.mark.parametrize(
    "arguments",
    [
        {"dev_words": OLD_WORDS},
        {"dev_words": NEW_WORDS[:5]},
        {"text_words": NEW_WORDS[:10]},
        {"text_words": []},
        {"text_words": OLD_WORDS},
    ],
    ids=["dev set has the old spelling", "small dev set", "little evidence", "no text", "same spelling"],
)
def test_targets_are_unchanged_without_evidence(arguments):
    assert respell(**arguments)[1] == OLD_WORDS
