"""A complete training run: from a config and a corpus to a model directory."""

import math
import random
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, replace

import torch

from nmt.config.schema import Config, TrainingConfig
from nmt.config.versions import get_versions
from nmt.config.writer import write_training_config
from nmt.data.corpus import Corpus
from nmt.data.respelling import respell_training_set
from nmt.device import configure_process, select_device, select_dtype
from nmt.errors import UserError
from nmt.file_io.output import write_json
from nmt.log import format_duration, logger
from nmt.metrics import METRIC_LABELS
from nmt.model_io import load_model, save_metadata
from nmt.model_metadata import DecodingConfig, report_corrupt_file
from nmt.retrieval.fuzzy_index import FuzzyIndex
from nmt.text import SentencePair
from nmt.training.backtranslation import BackTranslation, backtranslate, build_reverse_run
from nmt.training.checkpoint_selection import find_best_validation
from nmt.training.data_loader import DataLoader
from nmt.training.decoding_tuner import tune_decoding_config
from nmt.training.defaults import is_fine_tuning, resolve_training_defaults
from nmt.training.distributed import DistributedContext, init_distributed
from nmt.training.fingerprint import compute_fingerprint, find_stored_defaults, replace_setting
from nmt.training.loop import TrainState
from nmt.training.output_directory import CHECKPOINT_FILE, VERSIONS_FILE, lock_output_directory
from nmt.training.preparation import prepare_model_and_data
from nmt.training.scheduler import TrainingSchedule
from nmt.training.stored_run import RUN_FILE, StoredRun
from nmt.training.summary import SUMMARY_FILE, TrainingSummary
from nmt.training.trainer import Trainer
from nmt.training.validation import Validator

_MAX_DEV_PAIRS = 1000
_MAX_BACKTRANSLATION_FRACTION = 0.5
"""Of `train.minutes`. Only a budget of a few seconds is exceeded this much, and the final model needs a part."""


def train(config: Config, corpus: Corpus) -> TrainingSummary:
    """Train into `config.output`, resuming an unfinished run.

    A finished run is trained further by a warm restart if its budget was raised. Otherwise its summary is returned.
    """
    device = select_device(config.train.device)
    configure_process(device)
    with init_distributed(device) as distributed:
        return _train_run(config, corpus, distributed)


def _train_run(config: Config, corpus: Corpus, distributed: DistributedContext) -> TrainingSummary:
    with _open_run(config, corpus, distributed) as (run_config, run):
        if run.summary and run.is_finished:
            if distributed.is_main_process:
                # Verify the checksums: a corrupt model is not a finished one.
                load_model(config.output, torch.device("cpu"))
            logger.info(f"{config.output} is already trained, on the same data with the same settings.")
            return run.summary
        try:
            return _run_training(run_config, corpus, distributed, run.summary)
        except torch.OutOfMemoryError:
            raise UserError(_format_out_of_memory_message(run_config.train)) from None


@contextmanager
def _open_run(config: Config, corpus: Corpus, distributed: DistributedContext) -> Iterator[tuple[Config, StoredRun]]:
    """Lock the output directory in the main process. Yield `config` with its run's stored defaults, and the run."""
    fingerprint = distributed.broadcast_from_main(lambda: compute_fingerprint(config, corpus, distributed.world_size))
    with ExitStack() as stack:
        run = distributed.broadcast_from_main(
            lambda: stack.enter_context(lock_output_directory(config.output, fingerprint))
        )
        for key, value in find_stored_defaults(fingerprint, run.fingerprint).items():
            with report_corrupt_file(config.output / RUN_FILE):
                config = replace_setting(config, key, value)
            logger.info(f"Keeping {key}={value}, the default when the run in {config.output} started.")
        yield config, run


def _format_out_of_memory_message(config: TrainingConfig) -> str:
    """Suggest gradient accumulation, which needs less memory for the same updates, so that the run can resume."""
    problem = f"Out of GPU memory with train.batch_tokens={config.batch_tokens}."
    if config.batch_tokens % 2:  # Halving an odd value would change the tokens per update.
        return f"{problem} Train into a new output directory with a lower value."
    settings = f"train.batch_tokens={config.batch_tokens // 2} train.accumulate={config.accumulate * 2}"
    return f"{problem} Set {settings} to resume with gradient accumulation."


def _run_training(
    config: Config, corpus: Corpus, distributed: DistributedContext, previous_summary: TrainingSummary | None
) -> TrainingSummary:
    """Train, tune and write the summary. With `previous_summary`, this is a warm restart of that finished run."""
    output_directory = config.output
    defaults = resolve_training_defaults(config, corpus)
    config = replace_setting(config, "train.epochs", defaults["train.epochs"])
    corpus = respell_training_set(corpus, config.languages.target)
    backtranslation = _run_backtranslation(config, corpus, distributed, is_warm_restart=previous_summary is not None)
    config = replace_setting(config, "train.learning_rate", defaults["train.learning_rate"])
    use_bf16 = select_dtype(distributed.device, config.train.precision) == torch.bfloat16
    precision = "bf16" if use_bf16 else "fp32"
    bundle, data_loader = prepare_model_and_data(
        config, corpus, distributed, previous_summary is not None, backtranslation.pairs
    )
    if previous_summary:
        initial_state = _build_restart_state(previous_summary, data_loader)
    else:
        max_seconds = 60 * _MAX_BACKTRANSLATION_FRACTION * (config.train.minutes or math.inf)
        initial_state = TrainState(seconds=min(backtranslation.seconds, max_seconds))
    schedule = TrainingSchedule.from_config(
        config.train, len(corpus.train), len(data_loader), ramp_weight_decay=not is_fine_tuning(config)
    )
    schedule = replace(schedule, start_step=initial_state.steps, start_seconds=initial_state.seconds)
    if distributed.is_main_process:
        write_training_config(config)
        write_json(output_directory / VERSIONS_FILE, get_versions())
    parameter_count = bundle.model.count_parameters()
    logger.info(
        f"Training {bundle.tokenizer.tokenizer_type} on {len(corpus.train):,} pairs for {schedule.format_budget()}: "
        f"vocabulary {len(bundle.tokenizer.target_vocabulary):,}, "
        f"{parameter_count:,} parameters, {distributed.device}, {precision}."
    )
    restart_index, warm_restart_epochs, previous_tuning_seconds = 0, [], 0.0
    if previous_summary:
        restart_index = len(previous_summary.validations)
        warm_restart_epochs = [*previous_summary.warm_restart_epochs, previous_summary.epochs]
        previous_tuning_seconds = previous_summary.train_seconds - previous_summary.budget_seconds
        logger.info(
            f"Warm restart at epoch {previous_summary.epochs:.1f}. The finished model stays until one scores higher."
        )

    dev_pairs = random.Random(0).sample(corpus.dev, min(len(corpus.dev), _MAX_DEV_PAIRS))
    fuzzy_index = corpus.fuzzy_index if bundle.uses_context else None
    validator = Validator(dev_pairs, bundle.tokenizer, config.metric, config.train.precision, fuzzy_index)
    trainer = Trainer(bundle, data_loader, schedule, initial_state, validator, output_directory, distributed, use_bf16)
    state = trainer.train()
    epochs = state.steps / len(data_loader)
    best_validation = find_best_validation(state.validations)
    has_new_weights = best_validation in state.validations[restart_index:]
    if distributed.is_main_process and has_new_weights:
        state.seconds += _tune_saved_model(
            config,
            bundle.decoding_config,
            dev_pairs,
            epochs * (len(corpus.train) + len(backtranslation.pairs)),
            distributed.device,
            fuzzy_index,
        )

    summary = distributed.broadcast_from_main(
        lambda: TrainingSummary(
            parameters=parameter_count,
            train_seconds=state.seconds + previous_tuning_seconds,
            target_tokens_per_second=state.target_tokens / state.step_seconds,
            epochs=epochs,
            dev_bleu=best_validation["bleu"],
            device=str(distributed.device),
            precision=precision,
            validations=state.validations,
            metric=config.metric,
            dev_score=best_validation["score"],
            warm_restart_epochs=warm_restart_epochs,
        )
    )
    if distributed.is_main_process:
        write_json(output_directory / SUMMARY_FILE, asdict(summary))
        (output_directory / CHECKPOINT_FILE).unlink()
    logger.info(
        f"Trained in {format_duration(summary.train_seconds)}. The weights of epoch {best_validation['epoch']:.1f}, "
        f"with greedy dev {METRIC_LABELS[config.metric]} {summary.dev_score:.1f}, "
        f"{'are' if has_new_weights else 'remain'} in {output_directory}."
    )
    return summary


def _run_backtranslation(
    config: Config, corpus: Corpus, distributed: DistributedContext, is_warm_restart: bool
) -> BackTranslation:
    """Train or resume the reverse model, and translate with it. A warm restart keeps the finished one."""
    if not corpus.monolingual:
        return BackTranslation(pairs=[], seconds=0.0)
    if not is_warm_restart:
        logger.info(f"Training {config.languages.target} to {config.languages.source} first, for back-translation.")
        _train_run(*build_reverse_run(config, corpus), distributed)
    return distributed.broadcast_from_main(lambda: backtranslate(config, corpus, distributed.device))


def _build_restart_state(summary: TrainingSummary, data_loader: DataLoader) -> TrainState:
    """Reconstruct the state at the end of a finished run, which has no checkpoint."""
    steps = round(summary.epochs * len(data_loader))
    target_tokens = round(steps * data_loader.tokens_per_step)
    return TrainState(
        steps=steps,
        target_tokens=target_tokens,
        seconds=summary.budget_seconds,
        step_seconds=target_tokens / summary.target_tokens_per_second,
        validations=list(summary.validations),
    )


def _tune_saved_model(
    config: Config,
    initial_config: DecodingConfig,
    dev_pairs: list[SentencePair],
    trained_sentence_count: float,
    device: torch.device,
    fuzzy_index: FuzzyIndex | None,
) -> float:
    """Tune and save the decoding hyperparameters of the model in `config.output`. Return the seconds that it took."""
    start_time = time.monotonic()
    bundle = replace(load_model(config.output, device), decoding_config=initial_config)
    decoding_config = tune_decoding_config(
        bundle, dev_pairs, trained_sentence_count, config.metric, config.train.precision, fuzzy_index
    )
    save_metadata(replace(bundle, decoding_config=decoding_config), config.output)
    return time.monotonic() - start_time
