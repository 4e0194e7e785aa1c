"""The models and their optimized copies, with random weights."""

from functools import partial
from itertools import permutations

import numpy as np
import pytest
import torch
from conftest import CPU
from model_fixtures import ARCHITECTURES, HYBRID_ARCHITECTURES, UntrainedSystem
from torch import nn
from torch.nn import functional as F
from torch.testing import assert_close

from nmt.batch import CharacterBatch, PaddedSentences, collate_source
from nmt.inference.embedding_cache import CachedCharacterEncoder
from nmt.inference.optimization import optimize_for_inference
from nmt.model.attention import BeamIndexMap
from nmt.model.embeddings import SUM_SCALE, NgramEmbedding
from nmt.model.encoder import LSTMEncoder
from nmt.model.layers import Dropout, TokenDropout
from nmt.model.loss import smoothed_cross_entropy
from nmt.tokenizers.indexed_dataset import IndexedDataset
from nmt.tokenizers.vocabulary import PAD_ID, UNK_ID
from nmt.training.alignment_initialization import initialize_from_alignments

for_all_architectures = pytest.mark.parametrize("system", ARCHITECTURES, indirect=True)
for_hybrid_architectures = pytest.mark.parametrize("system", HYBRID_ARCHITECTURES, indirect=True)
for_plain_and_optimized = pytest.mark.parametrize(
    "convert", [lambda module: module, partial(optimize_for_inference, dtype=torch.float32)], ids=["plain", "optimized"]
)


@pytest.fixture
def pairs(synthetic_corpus):
    return [*synthetic_corpus["dev"][:5], ("Hi.", "Nejneobhospodařovávatelnějšími.")]


@pytest.fixture
def system(request, synthetic_corpus):
    return UntrainedSystem(request.param, synthetic_corpus["train"][:100])


@for_all_architectures
@for_plain_and_optimized
@pytest.mark.parametrize("batch_size", [1, 6])
def test_incremental_decoding_matches_teacher_forcing(system, pairs, convert, batch_size):
    decoder = convert(system.model).decoder
    target, encoder_output, expected = system.decode(pairs[:batch_size])
    embeddings = system.model.embed_target(target, system.model.target_embedding())
    previous, state, features = torch.zeros_like(embeddings[:, :1]), encoder_output.initial_state, []
    for position in range(embeddings.size(1)):
        output, state = decoder(previous, encoder_output.attention_cache, state, BeamIndexMap(batch_size))
        previous = embeddings[:, position, None]
        features.append(output.features)
    assert_close(torch.stack(features, dim=1).flatten(0, 1), expected.features, atol=1e-4, rtol=0)


@for_all_architectures
@torch.inference_mode()
def test_optimized_encoder_matches_plain_encoder(system, pairs):
    source = system.collate(pairs).source
    expected = system.model.encode(source)
    actual = optimize_for_inference(system.model, torch.float32).encode(source)
    assert_close(vars(actual.attention_cache), vars(expected.attention_cache), atol=1e-4, rtol=0)
    assert_close(actual.initial_state, expected.initial_state, atol=1e-4, rtol=0)


@pytest.mark.parametrize("system", ["bpe", "hybrid"], indirect=True)
def test_optimized_model_supports_state_dict_and_conversion(system, pairs):
    optimized = optimize_for_inference(system.model, torch.float32, full_precision=False)
    assert all(isinstance(module, nn.Module) for module in optimized.modules())
    assert_close(list(optimized.state_dict().values()), list(system.model.state_dict().values()))

    source = system.collate(pairs).source
    expected = system.model.double().embed_source(source)
    assert_close(optimized.double().embed_source(source), expected)
    assert {parameter.device.type for parameter in optimized.to("meta").parameters()} == {"meta"}


def test_encoder_passes_gradcheck():
    encoder = LSTMEncoder(3, 4, layer_count=2, bidirectional=True, dropout=False).double()
    x = torch.randn(2, 4, 3, dtype=torch.double, requires_grad=True)
    padding_mask = torch.tensor([[False] * 4, [False, False, True, True]])
    assert torch.autograd.gradcheck(lambda x: encoder(x, padding_mask), x)


@for_hybrid_architectures
@for_plain_and_optimized
def test_incremental_character_decoding_matches_teacher_forcing(system, pairs, convert):
    decoder = system.model.character_decoder
    previous_ids, context = system.build_character_decoder_inputs(pairs)
    state = decoder.init_state(context)
    expected, _ = decoder(previous_ids, context, state)
    assert_close(expected.sum(dim=2), torch.ones(previous_ids.shape))
    decoder = convert(decoder)
    for position in range(previous_ids.size(1)):
        actual, state = decoder(previous_ids[:, position, None], context, state)
        assert_close(actual[:, 0], expected[:, position], atol=1e-4, rtol=0)


@for_hybrid_architectures
@torch.inference_mode()
def test_cached_character_encoder_encodes_each_word_once_within_capacity(system, monkeypatch):
    monkeypatch.setattr("nmt.inference.embedding_cache.CACHE_CAPACITY", 48)
    encoder, encoded_word_counts = system.model.character_encoder, []

    def record_and_encode(characters):
        encoded_word_counts.append(len(characters.lengths))
        return encoder(characters)

    cached_encoder = CachedCharacterEncoder(record_and_encode)
    for words in ("the fox", "fox the", "girl sees the", "a" * 20 + " fox", "b" * 50 + " fox", "fox"):
        characters = CharacterBatch.from_words(words.split(), system.tokenizer.character_vocabulary, CPU)
        actual, expected, is_character = cached_encoder(characters), encoder(characters), characters.ids != PAD_ID
        assert_close(actual.word_embeddings, expected.word_embeddings)
        assert_close(actual.character_states[is_character], expected.character_states[is_character])
    assert encoded_word_counts == [2, 2, 2, 2]


@for_all_architectures
def test_batch_loss_is_sum_of_sentence_losses(system, pairs):
    system.model.CHARACTER_LOSS_FRACTION = 1.0  # Otherwise the known words in the character loss are a random sample.
    expected = sum(system.model(system.collate([pair])) for pair in pairs)
    assert_close(system.model(system.collate(pairs)), expected, atol=0, rtol=1e-5)


@for_all_architectures
def test_every_parameter_gets_a_gradient(system, pairs):
    system.model.train()(system.collate(pairs)).backward()
    assert [name for name, parameter in system.model.named_parameters() if not parameter.grad.any()] == []


@pytest.mark.parametrize(("system", "reads_characters"), [("hybrid", True), ("published", False)], indirect=["system"])
def test_decoder_input_depends_on_characters_of_unknown_target_words(system, reads_characters):
    first, second = (system.decode([("the", f"{name} vidí")])[2].features for name in ("Bababa", "Dododo"))
    assert torch.equal(first, second) != reads_characters


@pytest.mark.parametrize("system", ["hybrid", "published"], indirect=True)
def test_encoder_input_depends_on_characters_of_unknown_source_words(system):
    first, second = (system.decode([(name, "vidí")])[2].features for name in ("Bababa", "Dododo"))
    assert not torch.equal(first, second)


@pytest.mark.parametrize("system", ["hybrid"], indirect=True)
def test_character_encoder_reads_only_rare_dropped_and_unknown_words(system):
    vocabulary, characters = system.tokenizer.source_vocabulary, system.tokenizer.character_vocabulary
    dropped_word, frequent_word, rare_word = vocabulary.tokens[vocabulary.min_encoded_id - 2 :][:3]
    words = [dropped_word, frequent_word, rare_word, "Bababa"]
    dataset = IndexedDataset.from_tokens([words], vocabulary)
    sentences = PaddedSentences(dataset.get_padded_ids(np.arange(1)), dataset.vocabulary, np.eye(1, 5, dtype=bool))
    source = collate_source(sentences, characters, CPU)

    def decode(character_ids):
        return "".join(characters.tokens[character_id] for character_id in character_ids.tolist())

    encoded_words = [decode(source.characters.ids[index]) for index in source.word_indices[0]]
    assert encoded_words == [dropped_word, "", rare_word, "Bababa", ""]
    assert (source.ids[0] == UNK_ID).tolist() == [True, False, False, True, False]
    assert decode(source.character_ids[0]) == "".join(words)  # The pointer-generator can copy from every word.


@pytest.mark.parametrize("system", ["word", "bpe", "hybrid"], indirect=True)
def test_alignment_initialization_makes_translations_nearest_neighbors(system):
    vocabularies = system.tokenizer.source_vocabulary, system.tokenizer.target_vocabulary
    lexicon = dict(zip(vocabularies[0].tokens[10:20], vocabularies[1].tokens[20:30], strict=True))
    sources = list(permutations(lexicon, 3))
    targets = [[lexicon[token] for token in reversed(source)] for source in sources]
    datasets = map(IndexedDataset.from_tokens, (sources, targets), vocabularies, strict=True)
    initialize_from_alignments(system.model, *datasets)
    similarities = system.model.source_embedding()[10:20] @ F.normalize(system.model.target_embedding()[20:30]).T
    assert similarities.argmax(dim=1).tolist() == list(range(10))


def test_smoothed_cross_entropy_matches_torch():
    outputs, embedding_matrix = torch.randn(9, 8, requires_grad=True), torch.randn(20, 8, requires_grad=True)
    target_ids = torch.tensor([3, 4, PAD_ID, 19, 1, 2, 2, PAD_ID, 7])
    actual = smoothed_cross_entropy(outputs, embedding_matrix, target_ids, 0.3)
    logits = outputs @ embedding_matrix.T
    expected = F.cross_entropy(logits, target_ids, ignore_index=PAD_ID, label_smoothing=0.3, reduction="sum")
    assert_close(actual, expected)
    assert_close(*(torch.autograd.grad(loss / 3, [outputs, embedding_matrix]) for loss in (actual, expected)))


def test_ngram_embedding_matches_dense_formula():
    embedding = NgramEmbedding([[], [0, 2], [2, 2, 1, 3]], 4, 8)
    word_ngram_matrix = torch.tensor([[0, 0, 0, 0], [2**-0.5, 0, 2**-0.5, 0], [0, 0.5, 1, 0.5]])
    actual = embedding()
    expected = SUM_SCALE * (embedding.weight + word_ngram_matrix @ embedding.ngram_embedding.weight)
    assert_close(actual, expected)
    parameters = list(embedding.parameters())
    assert_close(*(torch.autograd.grad(matrix.square().sum(), parameters) for matrix in (actual, expected)))


@pytest.mark.parametrize(("dropout_class", "dropped_fraction"), [(Dropout, 0.25), (TokenDropout, 0.125)])
def test_dropout_drops_its_rate_and_preserves_the_mean(dropout_class, dropped_fraction):
    torch.manual_seed(0)
    dropout = dropout_class()
    dropout.rate = 0.25
    outputs = dropout(torch.ones(20_001, 3))
    assert (outputs == 0).float().mean() == pytest.approx(dropped_fraction, abs=0.01)
    assert outputs.mean() == pytest.approx(1, abs=0.02)
    assert (outputs.std(dim=1) == 0).all() == (dropout_class is TokenDropout)
