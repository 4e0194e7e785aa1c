"""Loading saved models, taggers and checkpoints of every format, and reporting corrupt files."""

import json
import lzma
import math
import shutil

import pytest
import safetensors.torch
import torch
from conftest import CPU, ROOT, write_lines

from nmt.inference.translator import Translator
from nmt.migrations import migrate_tensor_names
from nmt.model.builders import build_model
from nmt.model.character_encoders import NgramBagEncoder
from nmt.model_io import get_state_dict, load_model
from nmt.model_metadata import load_metadata
from nmt.tokenizers.indexed_dataset import IndexedDataset
from nmt.word_tasks.tagger import TAGGER_FILE, Tagger
from nmt.word_tasks.training import iter_inference_batches

FIXTURES = ROOT / "tests"
EXPECTED_TRANSLATIONS = {
    f"{path.parent.name}/{name}": translations
    for path in sorted(FIXTURES.glob("format*/expected.json"))
    for name, translations in json.loads(path.read_bytes()).items()
}
EXPECTED_TAGS = json.loads((FIXTURES / "format2/expected_tags.json").read_bytes())
TENSOR_FILES = sorted(str(path.relative_to(FIXTURES)) for path in FIXTURES.glob("format*/*/*.safetensors*"))


def assert_translations_match(model_directory, expected):
    translations = Translator(load_model(model_directory, CPU), precision="fp32").translate(list(expected))
    for translation, (text, score) in zip(translations, expected.values(), strict=True):
        assert (translation.text, translation.score) == (text, pytest.approx(score, abs=1e-3))


@pytest.mark.parametrize("name", EXPECTED_TRANSLATIONS)
def test_released_model_gives_saved_translations(name, tmp_path):
    model_directory = shutil.copytree(FIXTURES / name, tmp_path / "model")
    for path in model_directory.glob("*.xz"):
        path.with_suffix("").write_bytes(lzma.decompress(path.read_bytes()))
    assert_translations_match(model_directory, EXPECTED_TRANSLATIONS[name])


@pytest.mark.parametrize("name", EXPECTED_TAGS)
def test_released_tagger_gives_saved_tags_and_logits(name):
    expected = EXPECTED_TAGS[name]
    tagger = Tagger.load(FIXTURES / "format2" / name, CPU)
    assert tagger.predict_tags([expected["words"]]) == [expected["tags"]]
    dataset = IndexedDataset.from_tokens([expected["words"]], tagger.vocabulary)
    ((_, tokens),) = iter_inference_batches(dataset, tagger.character_vocabulary, CPU)
    max_logits = tagger.compute_logits(tokens)[0].amax(dim=1)
    assert max_logits.tolist() == pytest.approx(expected["max_logits"], abs=1e-3)


@pytest.mark.parametrize("name", TENSOR_FILES)
def test_stored_tensor_names_map_onto_current_parameters(name):
    path = FIXTURES / name
    stored_tensors = safetensors.torch.load(
        lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
    )
    if path.name == TAGGER_FILE:
        model = Tagger.load(path.parent, CPU)
    else:
        metadata, tokenizer = load_metadata(path.parent)
        model = build_model(metadata.architecture, tokenizer)
    expected_names = parameter_names = set(get_state_dict(model))
    if path.name == "checkpoint.safetensors":
        expected_names = set()
        for parameter_name in parameter_names:
            expected_names |= {f"{group}/{parameter_name}" for group in ("model", "averaged_model")}
            expected_names |= {f"optimizer.{parameter_name}/{key}" for key in ("step", "exp_avg", "exp_avg_sq")}
    format_version = int(path.parent.parent.name.removeprefix("format"))
    migrated_tensors = migrate_tensor_names(stored_tensors, format_version)
    assert migrated_tensors.keys() == expected_names
    assert len(migrated_tensors) == len(stored_tensors)


@pytest.mark.parametrize(("load", "name"), [(load_model, "format3/hybrid"), (Tagger.load, "format2/tagger_c2w")])
def test_loading_preserves_global_random_state(load, name):
    original_state = torch.get_rng_state()
    load(FIXTURES / name, CPU)
    assert torch.equal(torch.get_rng_state(), original_state)


def test_ngram_hash_matches_released_models():
    """The word with character ids (5, 6) has the n-grams ^56, 56$ and ^56$, where the boundaries have id 2."""
    encoder = NgramBagEncoder(7, 4)
    buckets = []
    for ngram in ([2, 5, 6], [5, 6, 2], [2, 5, 6, 2]):
        buckets.append(sum(character_id * 8191**power for power, character_id in enumerate(ngram[::-1])) % 32_749)
    actual = encoder.encode_characters(torch.tensor([[5, 6, 2, 0]])).word_embeddings[0]
    torch.testing.assert_close(actual, encoder.ngram_embedding.weight[buckets].sum(dim=0) / 3**0.5)


@pytest.mark.parametrize(("name", "overrides"), [("format1", ["model.character_hidden=8"]), ("format2", [])])
def test_released_checkpoint_resumes_to_saved_translations(run_cli, tmp_path, name, overrides):
    output_directory = shutil.copytree(FIXTURES / name / "unfinished", tmp_path / "run")
    result = run_cli("train", FIXTURES / name / "config.yaml", *overrides, f"output={output_directory}")
    assert result.exit_code == 0 and "Resuming from step 440" in result.stderr
    assert json.loads((output_directory / "summary.json").read_text())["validations"][-1]["bleu"] > 85
    assert_translations_match(output_directory, json.loads((FIXTURES / name / "expected_resumed.json").read_bytes()))


def test_released_finished_run_is_reused(run_cli, tmp_path):
    output_directory = shutil.copytree(FIXTURES / "format3/hybrid", tmp_path / "run")
    assert "already trained" in run_cli("train", FIXTURES / "format3/config.yaml", f"output={output_directory}").stderr


def truncate_file(path):
    path.write_bytes(path.read_bytes()[:-20])


def flip_bit(path):
    content = bytearray(path.read_bytes())
    content[-2] ^= 1
    path.write_bytes(content)


def clear_file(path):
    path.write_bytes(b"")


def delete_file(path):
    path.unlink()


@pytest.mark.parametrize("corrupt_file", [truncate_file, flip_bit, clear_file, delete_file])
@pytest.mark.parametrize(
    "name", ["bpe/model.json", "bpe/weights.safetensors", "bpe/sentencepiece.model", "hybrid/vocabulary.json"]
)
def test_error_names_corrupt_model_file(run_cli, tmp_path, name, corrupt_file):
    model_name, _, file_name = name.partition("/")
    model_directory = shutil.copytree(FIXTURES / "format1" / model_name, tmp_path / "model")
    corrupt_file(model_directory / file_name)
    result = run_cli("translate", model_directory, "-i", write_lines(tmp_path / "input", ["a"]))
    result.assert_user_error(model_directory, file_name)


@pytest.mark.parametrize(
    ("section", "key", "value"),
    [("profile", "longest_source", 0), ("profile", "length_ratio", math.inf), ("tuning", "length_penalty", math.nan)],
)
def test_out_of_range_metadata_is_reported_as_corrupt(run_cli, tmp_path, section, key, value):
    path = shutil.copytree(FIXTURES / "format2/char", tmp_path / "model") / "model.json"
    metadata = json.loads(path.read_bytes())
    metadata[section][key] = value
    path.write_text(json.dumps(metadata))
    run_cli("translate", path.parent).assert_user_error(path, "missing or corrupt")


def test_error_names_corrupt_checkpoint(run_cli, tmp_path):
    output_directory = shutil.copytree(FIXTURES / "format1/unfinished", tmp_path / "run")
    flip_bit(output_directory / "checkpoint.safetensors")
    overrides = "model.character_hidden=8", f"output={output_directory}"
    result = run_cli("train", FIXTURES / "format1/config.yaml", *overrides)
    result.assert_user_error("checkpoint.safetensors", "missing or corrupt")


def test_newer_format_requires_upgrade(run_cli, tmp_path):
    write_lines(tmp_path / "model.json", ['{"format": 99}'])
    run_cli("translate", tmp_path).assert_user_error("model.json", "format 99", "Upgrade")


def test_model_loads_with_windows_line_endings(tmp_path):
    model_directory = shutil.copytree(FIXTURES / "format1/word", tmp_path / "model")
    for path in model_directory.glob("*.json"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert load_model(model_directory, CPU).tokenizer.dictionary["sees"] == "vidí"
