"""Writing a resolved config: a YAML file with the value of every setting, and with paths relative to that file."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from nmt.config.merging import BUDGET_KEYS
from nmt.config.schema import Config, SystemConfig
from nmt.file_io.output import resolve_path, write_bytes

RESOLVED_CONFIG_FILE = "config.resolved.yaml"
COMPARISON_CONFIG_FILE = "comparison.resolved.yaml"
"""Has another name, because `train` and `compare` may share an output directory."""
_COMPARISON_KEYS = {"systems", "seeds", "outputs", "ter"}


def write_training_config(config: Config) -> None:
    """Write the settings of `nmt train` to the model directory, `config.output`.

    Models are shared, so a path that shares only the root with the model directory is reduced to its file name: its
    relative form would contain the absolute one.
    """
    model_directory = resolve_path(config.output)

    def format_path(path: Path) -> str:
        common_ancestors = set(_get_absolute_path(path).parents) & {model_directory, *model_directory.parents}
        return _format_shared_path(path if len(common_ancestors) > 1 else model_directory / path.name, model_directory)

    settings = {key: value for key, value in _dump_settings(config).items() if key not in _COMPARISON_KEYS}
    _write_settings(settings, config.output / RESOLVED_CONFIG_FILE, format_path)


def write_comparison_config(config: Config) -> None:
    """Write the settings of `nmt compare` to `config.output`. Each system lists what it does not inherit."""
    settings = _dump_settings(config)
    settings["systems"] = {
        name: _get_system_overrides(_dump_settings(system), settings) for name, system in config.systems.items()
    }
    format_path = partial(_format_shared_path, config_directory=config.output)
    _write_settings(settings, config.output / COMPARISON_CONFIG_FILE, format_path)


def format_relative_path(path: Path, config_directory: Path) -> str:
    """Return `path` as a config in `config_directory` has to spell it."""
    absolute_path, base_directory = _get_absolute_path(path), resolve_path(config_directory)
    if absolute_path.drive != base_directory.drive:  # Windows has no relative path between drives.
        return absolute_path.as_posix()
    text = Path(os.path.relpath(absolute_path, base_directory)).as_posix()
    return f"./{text}" if text.startswith("~") else text  # The loader would expand `~` to a home directory.


def _format_shared_path(path: Path, config_directory: Path) -> str:
    """Like `format_relative_path`, but start with `~` where the relative path would name the home directory."""
    absolute_path, base_directory = _get_absolute_path(path), resolve_path(config_directory)
    home_directory = resolve_path(Path(os.path.expanduser("~")))  # noqa: PTH111  # `Path.home` may raise.
    if absolute_path.is_relative_to(home_directory) and not base_directory.is_relative_to(home_directory):
        return Path("~", absolute_path.relative_to(home_directory)).as_posix()
    return format_relative_path(path, config_directory)


def _get_absolute_path(path: Path) -> Path:
    # The file itself is not resolved: the target of a symlink may lack the suffix that identifies the format.
    return resolve_path(path) if path.is_dir() else resolve_path(path.parent) / path.name


def _dump_settings(config: SystemConfig) -> dict[str, Any]:
    settings = config.model_dump(exclude={"systems"})
    if config.start_from and "units" not in config.model_fields_set:
        settings["units"] = None  # The parent model determines it.
    return settings


def _get_system_overrides(system_settings: dict[str, Any], top_level_settings: dict[str, Any]) -> dict[str, Any]:
    """Return the settings that differ from the top level, and `units`, whose default depends on the system's name."""
    data = system_settings.pop("data")
    overrides = {"units": system_settings["units"]} | _get_differences(system_settings, top_level_settings)
    return overrides | ({"data": data} if any(data.values()) else {})


def _get_differences(settings: dict[str, Any], base_settings: dict[str, Any]) -> dict[str, Any]:
    keys = {key for key, value in settings.items() if value != base_settings[key]}
    if keys & BUDGET_KEYS:  # Either budget key replaces both inherited ones.
        keys |= BUDGET_KEYS
    return {
        key: _get_differences(value, base_settings[key]) if isinstance(value, dict) else value
        for key, value in settings.items()
        if key in keys
    }


def _write_settings(settings: dict[str, Any], config_path: Path, format_path: Callable[[Path], str]) -> None:
    class Dumper(yaml.SafeDumper):
        def ignore_aliases(self, data: Any) -> bool:
            return True

    Dumper.add_multi_representer(Path, lambda dumper, path: dumper.represent_str(format_path(path)))
    settings = {"languages": settings["languages"]} | settings | {"output": "."}
    text = yaml.dump(settings, Dumper=Dumper, sort_keys=False, allow_unicode=True)
    write_bytes(config_path, text.encode())
