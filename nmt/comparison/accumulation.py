"""Extending a config with what earlier commands added to the comparison in its output directory.

The resolved config that each command writes is the record. An entry whose files the user has deleted is dropped.
"""

from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any

from nmt.comparison.layout import RESULTS_FILE, TestSetFiles, get_run_directory_name
from nmt.comparison.stored_results import read_stored_results
from nmt.config.data import (
    DEFAULT_TEST_SET,
    DataSource,
    MultiReferenceFiles,
    ParallelFiles,
    SystemDataConfig,
    TestSources,
)
from nmt.config.loader import load_config
from nmt.config.schema import Config, SystemConfig
from nmt.config.writer import COMPARISON_CONFIG_FILE
from nmt.errors import UserError
from nmt.file_io.output import resolve_path
from nmt.training.stored_run import read_stored_run


def add_stored_entries(config: Config) -> Config:
    """Return `config` with the systems, seeds, outputs and test sets that only the stored comparison has."""
    stored_path = config.output / COMPARISON_CONFIG_FILE
    if not stored_path.exists():
        return _add_release_0_7_seeds(config)
    stored = load_config(stored_path)
    unlisted_systems = [system for name, system in stored.systems.items() if name not in config.systems]
    if any(not (system.data.monolingual or stored.data.monolingual) for system in unlisted_systems):
        config = _move_monolingual_text_to_systems(config)
    test_sets = _merge_test_sets(config, stored)
    test = test_sets[DEFAULT_TEST_SET] if list(test_sets) == [DEFAULT_TEST_SET] else test_sets
    return config.model_copy(
        update={
            "data": config.data.model_copy(update={"test": test}),
            "systems": _merge_systems(config, stored),
            "outputs": _merge_outputs(config, stored, list(test_sets)),
            "ter": config.ter if "ter" in config.model_fields_set else stored.ter,
        }
    )


def _add_release_0_7_seeds(config: Config) -> Config:
    """Keep the seeds of a comparison without a resolved config. Raise `UserError` if `config` omits an entry."""
    results = read_stored_results(config.output)
    if COMPARISON_CONFIG_FILE in results.file_names:
        return config  # The user has deleted the resolved config, or another command is about to write it.
    trained_names = [name for name in results.seed_count_by_system if (config.output / name).is_dir()]
    listed_names = {*config.systems, *config.outputs}
    if omitted_names := [name for name in trained_names + results.external_output_names if name not in listed_names]:
        raise UserError(
            f"{config.output / RESULTS_FILE}: is from release 0.7.0 or earlier, which did not record the settings of "
            f"{', '.join(omitted_names)}. List them once under `systems` or `outputs`, and later commands keep them. "
            "To remove a system instead, delete its directory; to remove an output, delete its entry in this file."
        )
    systems = {}
    for name, system in config.systems.items():
        stored_system = system.model_copy(update={"seeds": results.seed_count_by_system.get(name, 0)})
        seed_count = _count_stored_seeds(name, stored_system, config.output)
        systems[name] = system.model_copy(update={"seeds": max(system.seeds, seed_count)})
    return config.model_copy(update={"systems": systems})


def _move_monolingual_text_to_systems(config: Config) -> Config:
    """Set the top-level `data.monolingual` on each system instead, so that a stored system cannot inherit it."""
    systems = {}
    for name, system in config.systems.items():
        data = system.data.model_copy(update={"monolingual": system.data.monolingual or config.data.monolingual})
        systems[name] = system.model_copy(update={"data": data})
    return config.model_copy(update={"systems": systems, "data": config.data.model_copy(update={"monolingual": []})})


def _merge_systems(config: Config, stored: Config) -> dict[str, SystemConfig]:
    systems = {}
    for name, stored_system in stored.systems.items():
        seed_count = _count_stored_seeds(name, stored_system, config.output)
        if system := config.systems.get(name):
            # The stored seeds get the current settings too, so that a raised budget applies to all of them.
            systems[name] = system.model_copy(update={"seeds": max(system.seeds, seed_count)})
        elif seed_count:
            data = SystemDataConfig(
                train=_get_own_sources(stored_system.data.train or stored.data.train, config.data.train),
                monolingual=_get_own_sources(
                    stored_system.data.monolingual or stored.data.monolingual, config.data.monolingual
                ),
            )
            # An interrupted command may have raised the budget without updating the resolved config.
            train_settings = _read_budget(config.output / name) | {"device": config.train.device}
            train = stored_system.train.model_copy(update=train_settings)
            systems[name] = stored_system.model_copy(update={"seeds": seed_count, "data": data, "train": train})
    return systems | {name: system for name, system in config.systems.items() if name not in systems}


def _count_stored_seeds(name: str, system: SystemConfig, output_directory: Path) -> int:
    first_seed = system.train.seed
    seeds = range(first_seed, first_seed + system.seeds)
    directories = (output_directory / get_run_directory_name(name, first_seed, seed) for seed in seeds)
    return len(list(takewhile(Path.is_dir, directories)))


def _read_budget(run_directory: Path) -> dict[str, Any]:
    run = read_stored_run(run_directory)
    return {key.removeprefix("train."): limit for key, limit in run.fingerprint.budget.items()} if run else {}


def _get_own_sources[Source: DataSource](stored_sources: list[Source], top_level_sources: list[Source]) -> list[Source]:
    """Return a stored system's files, or none if it inherits `top_level_sources`.

    It also inherits them if its files have moved. Its fingerprint then verifies that the text is the same.
    """
    paths = _list_paths(stored_sources)
    has_moved = bool(top_level_sources) and not all(path.exists() for path in paths)
    return [] if has_moved or paths == _list_paths(top_level_sources) else stored_sources


def _list_paths(data_sources: Sequence[DataSource]) -> list[Path]:
    groups = ([item.source, item.target] if isinstance(item, ParallelFiles) else [item] for item in data_sources)
    return [resolve_path(path) for group in groups for path in group]


def _merge_test_sets(config: Config, stored: Config) -> dict[str, TestSources]:
    """A test set that only `stored` has is read from its copy in the output directory, or held out again."""
    listed_sets = config.data.test_sets if config.data.test else {}
    test_sets: dict[str, TestSources] = {}
    for name, data_sources in stored.data.test_sets.items():
        files = TestSetFiles(name)
        if name in listed_sets:
            test_sets[name] = listed_sets[name]
        elif (config.output / files.sources).exists():
            test_sets[name] = []
            if data_sources:
                reference_count = len(data_sources[0].target) if isinstance(data_sources[0], MultiReferenceFiles) else 1
                references = [config.output / file_name for file_name in files.list_references(reference_count)]
                test_sets[name].append(MultiReferenceFiles(source=config.output / files.sources, target=references))
    return test_sets | listed_sets or config.data.test_sets


def _merge_outputs(config: Config, stored: Config, test_set_names: list[str]) -> dict[str, dict[str, Path]]:
    # Without the stored sources, nothing shows whether a stored output translates the current test set.
    verifiable_sets = {name for name in test_set_names if (config.output / TestSetFiles(name).sources).exists()}
    outputs = {}
    for name, stored_paths in stored.get_output_paths().items():
        paths = {key: path for key, path in stored_paths.items() if key in verifiable_sets and path.exists()}
        if paths:
            outputs[name] = paths
    # Without `data.test`, a single file translates the first test set of the stored comparison.
    default_test_set = None if config.data.test else test_set_names[0]
    for name, paths in config.get_output_paths(default_test_set).items():
        outputs[name] = outputs.get(name, {}) | paths
    return outputs
