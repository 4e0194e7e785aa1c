"""Training each system once per seed, and translating the dev and test sets with the resulting models."""

import time
from dataclasses import dataclass
from functools import cache, partial

from nmt.comparison.inputs import ComparisonInputs
from nmt.comparison.layout import TestSetFiles, get_run_directory_name
from nmt.comparison.translation_cache import TranslationCache
from nmt.config.schema import Config, SystemConfig, TokenizerType
from nmt.data.corpus import Corpus
from nmt.device import select_device
from nmt.file_io.lines import encode_lines
from nmt.file_io.output import write_bytes
from nmt.inference.translation import Translation
from nmt.inference.translator import Translator
from nmt.log import logger
from nmt.model_io import load_model
from nmt.model_metadata import load_metadata, report_corrupt_file
from nmt.training.defaults import resolve_training_defaults
from nmt.training.fingerprint import compute_fingerprint, find_stored_defaults, replace_setting
from nmt.training.output_directory import check_output_directory
from nmt.training.stored_run import RUN_FILE
from nmt.training.summary import TrainingSummary
from nmt.training.train import train

_WARMUP_SENTENCE_COUNT = 16


@dataclass(frozen=True)
class TrainedSystem:
    """A system whose runs have finished. The lists have one item per seed."""

    config: SystemConfig
    """Its settings, with the defaults that it was trained with."""
    corpus: Corpus
    run_configs: list[Config]
    summaries: list[TrainingSummary]


@dataclass(frozen=True)
class SystemOutput:
    """A system's translations of one test set."""

    hypotheses_by_seed: list[list[str]]
    translations: list[Translation]
    """Those of the first seed, with their attention."""
    sentences_per_second: float | None = None

    @classmethod
    def from_hypotheses(cls, hypotheses: list[str]) -> SystemOutput:
        return cls([hypotheses], [Translation(text, score=0.0) for text in hypotheses])


@dataclass(frozen=True)
class DecodedSystem:
    """A trained system with its translations."""

    system: TrainedSystem
    tokenizer_type: TokenizerType
    dev_hypotheses_by_seed: list[list[str]]
    output_by_test_set: dict[str, SystemOutput]


def train_systems(inputs: ComparisonInputs) -> dict[str, TrainedSystem]:
    """Train each run that has budget left. A conflict in any run's directory is reported before training starts."""
    systems = {}
    for name, corpus in inputs.corpus_by_system.items():
        system_config = _apply_stored_defaults(inputs.config, name, corpus)
        run_configs = _build_run_configs(inputs.config, name, system_config)
        for run_config in run_configs:
            check_output_directory(run_config.output, compute_fingerprint(run_config, corpus))
        for key, value in resolve_training_defaults(run_configs[0], corpus).items():
            system_config = replace_setting(system_config, key, value)
        systems[name] = system_config, corpus, run_configs
    return {
        name: TrainedSystem(system_config, corpus, run_configs, [train(config, corpus) for config in run_configs])
        for name, (system_config, corpus, run_configs) in systems.items()
    }


def decode_system(system: TrainedSystem, translation_cache: TranslationCache) -> DecodedSystem:
    """Translate the dev and test sets with each seed's model, and write the test hypotheses to its directory.

    Only the first seed's test translations bypass the cache, because they also yield the attention and the speed.
    """
    first_config = system.run_configs[0]
    logger.info(f"Translating the dev and test sets with {first_config.output}.")
    dev_sources = [source for source, _ in system.corpus.dev]
    dev_hypotheses_by_seed = []
    outputs: dict[str, SystemOutput] = {}
    for run_config in system.run_configs:
        get_translator = cache(partial(_load_translator, run_config, system.corpus))
        if run_config is first_config:
            get_translator().translate(dev_sources[:_WARMUP_SENTENCE_COUNT])
        for name, test_set in system.corpus.test_sets.items():
            if run_config is first_config:
                outputs[name] = _translate_and_measure_speed(get_translator(), test_set.sources)
                [hypotheses] = outputs[name].hypotheses_by_seed
            else:
                hypotheses = translation_cache.translate(test_set.sources, run_config, get_translator)
                outputs[name].hypotheses_by_seed.append(hypotheses)
            write_bytes(run_config.output / TestSetFiles(name).hypotheses, encode_lines(hypotheses))
        # The dev set is last, so that the measured speed does not depend on whether it was cached.
        dev_hypotheses_by_seed.append(translation_cache.translate(dev_sources, run_config, get_translator))
    metadata, _ = load_metadata(first_config.output)
    return DecodedSystem(system, metadata.units, dev_hypotheses_by_seed, outputs)


def _apply_stored_defaults(config: Config, system_name: str, corpus: Corpus) -> SystemConfig:
    """Return the system's settings with the defaults that its first run started with, so that all seeds share them."""
    system_config = config.systems[system_name]
    first_config = _build_run_configs(config, system_name, system_config)[0]
    fingerprint = compute_fingerprint(first_config, corpus)
    stored_fingerprint = check_output_directory(first_config.output, fingerprint)
    for key, value in find_stored_defaults(fingerprint, stored_fingerprint or fingerprint).items():
        with report_corrupt_file(first_config.output / RUN_FILE):
            system_config = replace_setting(system_config, key, value)
    return system_config


def _build_run_configs(config: Config, system_name: str, system_config: SystemConfig) -> list[Config]:
    """Return the system's training config for each seed."""
    # The fingerprint treats every other key as a default, for which a stored run keeps its own value.
    shared_keys = config.model_fields_set - SystemConfig.model_fields.keys()
    explicit_keys = system_config.model_fields_set | shared_keys
    data = config.data.model_copy(update={key: value for key, value in system_config.data if value})
    first_seed = system_config.train.seed
    run_configs = []
    for seed in range(first_seed, first_seed + system_config.seeds):
        output_directory = config.output / get_run_directory_name(system_name, first_seed, seed)
        fields = dict(config) | dict(system_config) | {"data": data, "output": output_directory}
        if seed != first_seed:
            fields["train"] = system_config.train.model_copy(update={"seed": seed})
        run_configs.append(Config.model_construct(explicit_keys, **fields))
    return run_configs


def _load_translator(run_config: Config, corpus: Corpus) -> Translator:
    bundle = load_model(run_config.output, select_device(run_config.train.device))
    fuzzy_index = corpus.fuzzy_index if bundle.uses_context else None
    return Translator(bundle, precision=run_config.train.precision, fuzzy_index=fuzzy_index)


def _translate_and_measure_speed(translator: Translator, sources: list[str]) -> SystemOutput:
    start_time = time.perf_counter()
    translations = translator.translate(sources)
    sentences_per_second = len(sources) / (time.perf_counter() - start_time)
    return SystemOutput([[translation.text for translation in translations]], translations, sentences_per_second)
