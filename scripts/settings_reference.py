"""Generate the tables of docs/settings.md from the config schema."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from generated_blocks import replace_block
from pydantic.fields import FieldInfo

from nmt.config.base import BaseConfig
from nmt.config.schema import PRESETS, Config, SystemConfig

PAGE_PATH = Path(__file__).parent.parent / "docs/settings.md"
BOUND_LABELS = {"ge": "from", "gt": "over", "le": "to", "lt": "to under"}


def iter_settings(schema: type[BaseConfig], prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    """Yield each setting's dotted key and field. Top-level settings precede those that a system may override."""
    system_fields = SystemConfig.model_fields.keys() - {"data"} if schema is Config else set()
    for name in sorted(schema.model_fields, key=lambda name: (name in system_fields, name != "languages")):
        field = schema.model_fields[name]
        if isinstance(field.annotation, type) and issubclass(field.annotation, BaseConfig):
            yield from iter_settings(field.annotation, f"{prefix}{name}.")
        else:
            yield prefix + name, field


def list_choices(annotation: Any) -> list[str]:
    """Return the values of every `Literal` that is nested in `annotation`."""
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for argument in get_args(annotation) for choice in list_choices(argument)]


def format_allowed_values(field: FieldInfo) -> str:
    if choices := list_choices(field.annotation):
        return ", ".join(f"`{choice}`" for choice in choices)
    bounds = []
    for constraint in field.metadata:
        for attribute, label in BOUND_LABELS.items():
            if hasattr(constraint, attribute):
                bounds.append(f"{label} {getattr(constraint, attribute):,}")
    return " ".join(bounds)


def format_default(dotted_key: str, field: FieldInfo) -> str:
    section, _, name = dotted_key.partition(".")
    if name in PRESETS["small"].get(section, {}):
        return "preset"
    if field.is_required() or field.default in (None, [], {}):
        return ""
    return f"`{str(field.default).lower()}`"


def format_table(header: list[str], rows: list[list[str]]) -> str:
    delimiter_row = ["---"] * len(header)
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, delimiter_row, *rows])


def build_settings_table() -> str:
    rows = []
    for dotted_key, field in iter_settings(Config):
        description = str(field.description).replace("\n", " ")
        rows.append([f"`{dotted_key}`", format_default(dotted_key, field), format_allowed_values(field), description])
    return format_table(["Key", "Default", "Values", "Description"], rows)


def build_presets_table() -> str:
    settings_by_size = {size: preset["model"] | preset["train"] for size, preset in PRESETS.items()}
    header = ["`size`"] + [f"`{key}`" for key in settings_by_size["small"]]
    rows = []
    for size, settings in settings_by_size.items():
        rows.append([f"`{size}`"] + [f"{value:,}" for value in settings.values()])
    return format_table(header, rows)


def regenerate_tables(page_text: str) -> str:
    """Return `page_text` with a regenerated table between each `<!-- NAME: ... -->` and `<!-- end -->`."""
    tables = {"keys": build_settings_table(), "presets": build_presets_table()}
    for name, table in tables.items():
        page_text = replace_block(page_text, f"{name}: written by scripts/settings_reference.py", table)
    return page_text


if __name__ == "__main__":
    PAGE_PATH.write_text(regenerate_tables(PAGE_PATH.read_text(encoding="utf-8")), encoding="utf-8")
