"""Training runs: resuming, distributed training, the output directory, budgets, schedules and convergence."""

import json
import os
import random
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from itertools import permutations, product

import pytest
import torch
from conftest import ALL_TOKENIZER_TYPES, CPU, MAIN_TOKENIZER_TYPES, ROOT, write_config, write_lines
from filelock import FileLock

from nmt.config.loader import load_config
from nmt.config.schema import TrainingConfig
from nmt.device import select_dtype
from nmt.errors import UserError
from nmt.inference.translator import Translator
from nmt.metrics import Scorer
from nmt.model.seq2seq import Seq2SeqModel
from nmt.model_io import load_model, load_tensors
from nmt.training import data_loader, decoding_tuner, trainer
from nmt.training.scheduler import TrainingSchedule
from nmt.training.train_step import TrainStep

SINGLE_LAYER_OVERRIDES = "model.encoder_layers=1", "model.character_layers=1"
TORCHRUN_COMMAND = [
    *(sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"),
    *("--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"),
    *("-m", "nmt"),
]


@pytest.fixture
def config(tmp_path, synthetic_corpus):
    """A config with about 5 steps per epoch."""
    return write_config(tmp_path, synthetic_corpus["train"][:60])


def load_weights(model_directory):
    return load_tensors(model_directory / "weights.safetensors")[0]


def read_summary(model_directory):
    return json.loads((model_directory / "summary.json").read_text())


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def compute_exact_match_rate(model_directory, pairs):
    translations = Translator(load_model(model_directory, CPU)).translate([source for source, _ in pairs])
    matches = [translation.text == target for translation, (_, target) in zip(translations, pairs, strict=True)]
    return sum(matches) / len(pairs)


def interrupt_at_step(monkeypatch, failing_step, error=KeyboardInterrupt):
    """Save a checkpoint after `failing_step` steps, then raise `error` once."""
    original_run_step = TrainStep.run_step
    pending_errors = [error]

    def run_step(self, loader, batch_indices, schedule, step, progress):
        if step == failing_step and pending_errors:
            raise pending_errors.pop()
        return original_run_step(self, loader, batch_indices, schedule, step, progress)

    monkeypatch.setattr(TrainStep, "run_step", run_step)
    monkeypatch.setattr(trainer.Trainer, "_is_checkpoint_due", lambda self: self.state.steps == failing_step)


@pytest.mark.parametrize("tokenizer_type", [*MAIN_TOKENIZER_TYPES, "unigram"])
def test_resumed_run_matches_uninterrupted_run(run_cli, config, tmp_path, monkeypatch, tokenizer_type):
    # Make the sampled softmax apply to this small vocabulary, because its candidates must be reproducible too.
    monkeypatch.setattr("nmt.training.sampled_softmax._SAMPLE_SIZE_MULTIPLE", 4)
    monkeypatch.setattr("nmt.training.sampled_softmax._OVERSAMPLING_FACTOR", 0.1)
    sample_candidates = data_loader.sample_softmax_candidates
    sampled_candidates = []

    def record_candidates(*arguments):
        sampled_candidates.append(sample_candidates(*arguments))
        return sampled_candidates[-1]

    monkeypatch.setattr(data_loader, "sample_softmax_candidates", record_candidates)
    command = "train", config, f"units={tokenizer_type}", "train.dropout=0.2", f"sampling={tokenizer_type == 'unigram'}"
    assert run_cli(*command, f"output={tmp_path / 'uninterrupted'}").exit_code == 0
    assert any(candidates is not None for candidates in sampled_candidates)

    # In the middle of the second epoch.
    failing_step = read_summary(tmp_path / "uninterrupted")["validations"][-1]["steps"] // 2 + 1
    interrupt_at_step(monkeypatch, failing_step)
    assert run_cli(*command).exit_code == 130
    assert f"Resuming from step {failing_step}" in run_cli(*command).stderr
    torch.testing.assert_close(load_weights(tmp_path / "run"), load_weights(tmp_path / "uninterrupted"), atol=0, rtol=0)
    assert not (tmp_path / "run/checkpoint.safetensors").exists()


def test_distributed_training_and_gradient_accumulation_match_doubled_batch(run_cli, config, tmp_path, monkeypatch):
    """One run passes from gradient accumulation to two processes and back, through checkpoints."""
    # The default hybrid samples the words for its character loss, and each process has its own random generator.
    command = "train", config, "model.as_published=true", "train.dropout=0", "train.precision=fp32", "train.epochs=6"
    accumulate_command = *command, "train.batch_tokens=64", "train.accumulate=2"
    assert run_cli(*command, "train.batch_tokens=128", f"output={tmp_path / 'doubled'}").exit_code == 0
    interrupt_at_step(monkeypatch, 2)
    assert run_cli(*accumulate_command).exit_code == 130
    shutil.copytree(tmp_path / "run", tmp_path / "accumulated")

    checkpoint_path = tmp_path / "run/checkpoint.safetensors"
    initial_checkpoint = checkpoint_path.read_bytes()
    distributed_command = [*TORCHRUN_COMMAND, *command, "train.batch_tokens=64"]
    log_path = tmp_path / "torchrun.log"
    with log_path.open("w") as log_file, subprocess.Popen(distributed_command, stderr=log_file) as process:
        while (checkpoint := checkpoint_path.read_bytes()) == initial_checkpoint:
            assert process.poll() is None, log_path.read_text()
            time.sleep(0.02)
    assert (process.returncode, log_path.read_text().count("Resuming")) == (0, 1), log_path.read_text()

    (tmp_path / "accumulated/checkpoint.safetensors").write_bytes(checkpoint)
    assert "Resuming" in run_cli(*accumulate_command, f"output={tmp_path / 'accumulated'}").stderr
    for name in ("run", "accumulated"):
        torch.testing.assert_close(load_weights(tmp_path / name), load_weights(tmp_path / "doubled"), atol=1e-3, rtol=0)


def test_finished_run_is_reused_despite_bom_and_line_endings(run_cli, config, tmp_path):
    assert run_cli("train", config).exit_code == 0
    assert read_summary(tmp_path / "run")["target_tokens_per_second"] > 0
    original_files = read_files(tmp_path / "run")
    source_path = tmp_path / "train.src"
    source_path.write_bytes(b"\xef\xbb\xbf" + source_path.read_bytes().replace(b"\n", b"\r\n").removesuffix(b"\r\n"))
    assert "already trained" in run_cli("train", config).stderr
    assert read_files(tmp_path / "run") == original_files


def test_train_rejects_output_directory_of_another_run(run_cli, config, tmp_path):
    assert run_cli("train", config).exit_code == 0
    original_files = read_files(tmp_path / "run")
    run_cli("train", config, "train.seed=2").assert_user_error("train.seed was 1, is now 2", "output=")
    write_lines(tmp_path / "train.src", [f"line {index}" for index in range(60)])
    run_cli("train", config).assert_user_error("data.train")
    assert read_files(tmp_path / "run") == original_files


def test_train_rejects_locked_output_directory(run_cli, config, tmp_path):
    (tmp_path / "run").mkdir()
    with FileLock(tmp_path / "run/.lock"):
        run_cli("train", config).assert_user_error("another process")


def test_train_does_not_overwrite_unrelated_files(run_cli, config, tmp_path):
    (tmp_path / "run").mkdir()
    path = write_lines(tmp_path / "run/model.json", ["user content"])
    run_cli("train", config).assert_user_error(path, "already exists", "output=")
    assert path.read_text() == "user content\n"


def test_full_disk_preserves_last_checkpoint(run_cli, config, tmp_path, monkeypatch):
    interrupt_at_step(monkeypatch, 3)
    assert run_cli("train", config).exit_code == 130
    original_files = read_files(tmp_path / "run")

    def fail_on_large_files(descriptor):
        if os.fstat(descriptor).st_size > 100_000:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", fail_on_large_files)
    monkeypatch.setattr(trainer.Trainer, "_is_checkpoint_due", lambda _: True)
    run_cli("train", config).assert_user_error("checkpoint.safetensors", "No space left")
    assert read_files(tmp_path / "run") == original_files


def test_run_resumes_with_settings_from_out_of_memory_message(run_cli, config, monkeypatch):
    interrupt_at_step(monkeypatch, 3, torch.OutOfMemoryError)
    run_cli("train", config).assert_user_error(
        "memory with train.batch_tokens=1024", "Set train.batch_tokens=512 train.accumulate=2"
    )
    assert "Resuming from step 3" in run_cli("train", config, "train.batch_tokens=512", "train.accumulate=2").stderr


def inject_nan_losses(monkeypatch, probability):
    original_forward = Seq2SeqModel.forward
    rng = random.Random(0)

    def forward(self, batch):
        return original_forward(self, batch) * (torch.nan if rng.random() < probability else 1)

    monkeypatch.setattr(Seq2SeqModel, "forward", forward)


def assert_saved_tensors_are_finite(output_directory):
    (path,) = output_directory.glob("*.safetensors")
    assert all(tensor.isfinite().all() for tensor in load_tensors(path)[0].values())


def test_occasional_nan_loss_is_skipped(run_cli, config, tmp_path, monkeypatch):
    inject_nan_losses(monkeypatch, 0.3)
    assert run_cli("train", config, "train.epochs=3").exit_code == 0
    assert_saved_tensors_are_finite(tmp_path / "run")


def test_persistent_nan_loss_stops_training(run_cli, config, tmp_path, monkeypatch):
    inject_nan_losses(monkeypatch, 1.0)
    run_cli("train", config, "train.epochs=4").assert_user_error("NaN", "learning_rate")
    assert_saved_tensors_are_finite(tmp_path / "run")


@pytest.fixture
def fake_clock(monkeypatch):
    """Replace the clock with one on which a step takes 7 seconds, a validation 3 seconds, and all else no time."""
    elapsed_seconds = 0

    def add_duration(owner, method_name, seconds):
        original_method = getattr(owner, method_name)

        def advance_clock_and_call(*arguments):
            nonlocal elapsed_seconds
            elapsed_seconds += seconds
            return original_method(*arguments)

        monkeypatch.setattr(owner, method_name, advance_clock_and_call)

    add_duration(TrainStep, "run_step", 7)
    add_duration(Scorer, "compute_bleu", 3)
    monkeypatch.setattr(time, "monotonic", lambda: elapsed_seconds)


@pytest.mark.parametrize("resume", [False, True])
def test_training_stops_at_first_step_past_budget_in_minutes(
    run_cli, config, tmp_path, monkeypatch, fake_clock, resume
):
    command = "train", config, "units=bpe", "train.minutes=1"
    if resume:
        interrupt_at_step(monkeypatch, 4)
        assert run_cli(*command).exit_code == 130
    assert run_cli(*command).exit_code == 0
    summary = read_summary(tmp_path / "run")
    assert [validation["steps"] for validation in summary["validations"]] == [9]
    assert summary["train_seconds"] == 9 * 7 + 3


def test_validation_time_counts_toward_budget_in_minutes(run_cli, config, tmp_path, monkeypatch, fake_clock):
    monkeypatch.setattr(trainer, "_MIN_STEPS_BETWEEN_VALIDATIONS", 1)
    assert run_cli("train", config, "units=bpe", "train.minutes=1").exit_code == 0
    summary = read_summary(tmp_path / "run")
    assert summary["validations"][-1]["steps"] == 7
    assert 60 <= summary["train_seconds"] <= 60 + 7 + 3


def test_bf16_training_runs_under_autocast(run_cli, config, tmp_path, monkeypatch):
    try:
        select_dtype(CPU, "bf16")
    except UserError:
        pytest.skip("needs a CPU that supports bf16")
    original_forward = Seq2SeqModel.forward
    autocast_states = set()

    def forward(self, batch):
        autocast_states.add((torch.is_autocast_enabled("cpu"), torch.get_autocast_dtype("cpu")))
        return original_forward(self, batch)

    monkeypatch.setattr(Seq2SeqModel, "forward", forward)
    assert run_cli("train", config, "train.precision=bf16").exit_code == 0
    assert autocast_states == {(True, torch.bfloat16)}
    assert read_summary(tmp_path / "run")["precision"] == "bf16"
    assert_saved_tensors_are_finite(tmp_path / "run")


@pytest.mark.parametrize(
    ("tokenizer_type", "reverse"),
    [*product(MAIN_TOKENIZER_TYPES, [False, True]), *product(ALL_TOKENIZER_TYPES[3:], [False])],
)
def test_model_learns_tiny_corpus_in_script_without_spaces(run_cli, tmp_path, tokenizer_type, reverse):
    animals = {"cat": "猫", "dog": "狗", "snake": "蛇", "bird": "鸟", "fish": "鱼", "horse": "马", "cow": "牛"}
    pairs = [
        (f"The {first} fears the {second}.", f"{animals[first]}很怕{animals[second]}。")
        for first, second in product(animals, repeat=2)
    ]
    if reverse:
        pairs = [(target, source) for source, target in pairs]
    dev_path = write_lines(tmp_path / "dev.tsv", map("\t".join, pairs))
    overrides = (
        f"units={tokenizer_type}",
        "languages={source: zh, target: en}" if reverse else "languages={source: en, target: zh}",
        f"data.dev={dev_path}",
        "train={epochs: 14, learning_rate: 0.02, dropout: 0}",
        "model={embedding: 32, hidden: 32}",
        *SINGLE_LAYER_OVERRIDES,
    )
    assert run_cli("train", write_config(tmp_path, pairs), *overrides).exit_code == 0
    assert compute_exact_match_rate(tmp_path / "run", pairs) > 40 / 49


def test_paper_config_selects_published_unidirectional_model():
    model_config = load_config(ROOT / "configs/paper.yaml").model
    assert model_config.as_published and not model_config.two_way


def test_published_hybrid_learns_to_generate_out_of_vocabulary_words(run_cli, tmp_path):
    """4 of the 16 vocabulary entries are placeholder tokens, so most words must come from the character decoder."""
    rng = random.Random(0)
    source_words = ["".join(rng.sample("abcdefgh", 3)) for _ in range(30)]
    lexicon = {word: word[::-1].upper() for word in source_words}
    pairs = [
        (f"{first} {second}", f"{lexicon[first]} {lexicon[second]}") for first, second in product(lexicon, lexicon)
    ]
    pairs = pairs[::7]
    overrides = (
        "model={as_published: true, two_way: false, embedding: 32, hidden: 48, character_hidden: 48}",
        "train={epochs: 70, learning_rate: 0.01, dropout: 0}",
        "vocabulary_size=16",
        *SINGLE_LAYER_OVERRIDES,
    )
    assert run_cli("train", write_config(tmp_path, pairs), *overrides).exit_code == 0
    assert compute_exact_match_rate(tmp_path / "run", pairs) > 0.8


def test_tuning_improves_on_poor_default_decoding_config(run_cli, tmp_path, synthetic_corpus, monkeypatch):
    """The default decoding hyperparameters do not suit an undertrained model."""
    config = write_config(tmp_path, synthetic_corpus["train"][:200])
    assert run_cli("train", config, "units=word", "train.epochs=2", "train.learning_rate=0.02").exit_code == 0
    dev_pairs = synthetic_corpus["dev"][:60]
    monkeypatch.setattr(decoding_tuner, "_MIN_DEV_SENTENCES", len(dev_pairs))
    bundle = load_model(tmp_path / "run", CPU)
    default_config = bundle.decoding_config  # The run had too few dev sentences to tune it.

    def compute_dev_score(decoding_config):
        translator = Translator(replace(bundle, decoding_config=decoding_config), precision="fp32")
        translations = translator.translate([source for source, _ in dev_pairs])
        scorer = Scorer([target for _, target in dev_pairs])
        return scorer.compute_tag_free_score([translation.text for translation in translations], "chrf++")

    tuned_config = decoding_tuner.tune_decoding_config(bundle, dev_pairs, 1e6, "chrf++", "fp32")
    assert tuned_config != default_config
    assert compute_dev_score(tuned_config) > compute_dev_score(default_config)


def build_schedule(steps_per_epoch, learning_rate=2e-3, ramp_weight_decay=True):
    config = TrainingConfig(batch_tokens=512, learning_rate=learning_rate)
    return TrainingSchedule.from_config(config, 1000, steps_per_epoch, ramp_weight_decay)


def test_label_smoothing_increases_with_epoch():
    schedule = build_schedule(250)
    assert [schedule.get_label_smoothing(250 * epoch) for epoch in (2, 5, 20)] == pytest.approx([0.1, 0.2, 0.3])


@pytest.mark.parametrize(
    ("schedule", "expected"),
    [
        (build_schedule(250), [0.01, 0.13, 0.25]),
        (build_schedule(250, learning_rate=1e-6), [0.01, 0.205, 0.4]),
        (build_schedule(100_000), [0.01, 0.01, 0.01]),
        (build_schedule(250, ramp_weight_decay=False), [0.01, 0.01, 0.01]),
    ],
    ids=["default", "upper-bound", "lower-bound", "no-ramp"],
)
def test_weight_decay_increases_with_epoch_within_bounds(schedule, expected):
    actual = [schedule.get_weight_decay(schedule.steps_per_epoch * epoch) for epoch in (2, 5, 20)]
    assert actual == pytest.approx(expected)


def test_training_runs_when_augmentation_turns_a_pair_into_a_path(run_cli, tmp_path):
    """With a placeholder token for its first word, "cat/dog/fox" looks like a path, which must not be masked again."""
    sentences = [f"Pick {'/'.join(words)}" for words in permutations(["cat", "dog", "fox", "owl", "hen", "elk"], 3)]
    config_path = write_config(tmp_path, [(sentence, sentence) for sentence in sentences])
    result = run_cli("train", config_path, "units=word", "train.epochs=1")
    assert result.exit_code == 0, result.stderr
