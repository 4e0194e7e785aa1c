"""`nmt compare`: trains several systems, evaluates them on the same test sets, and writes the results."""

from dataclasses import asdict, astuple
from pathlib import Path

from filelock import FileLock

from nmt.comparison.accumulation import add_stored_entries
from nmt.comparison.evaluation import evaluate_test_set
from nmt.comparison.inputs import ComparisonInputs, load_inputs
from nmt.comparison.latex import format_latex_tables
from nmt.comparison.layout import (
    LATEX_FILE,
    LOCK_FILE,
    MARKDOWN_FILE,
    RESULTS_FILE,
    TRANSLATION_CACHE_FILE,
    TestSetFiles,
    get_report_files,
)
from nmt.comparison.report import render_report
from nmt.comparison.results import Comparison
from nmt.comparison.runs import DecodedSystem, SystemOutput, decode_system, train_systems
from nmt.comparison.spreadsheets import encode_results_csv, encode_translations_csv
from nmt.comparison.stored_results import read_stored_results
from nmt.comparison.table import format_results
from nmt.comparison.translation_cache import TranslationCache
from nmt.config.versions import get_versions
from nmt.config.writer import COMPARISON_CONFIG_FILE, write_comparison_config
from nmt.errors import UserError
from nmt.file_io.lines import encode_lines
from nmt.file_io.output import check_output_path, write_bytes, write_json
from nmt.log import logger
from nmt.text.language_codes import format_language_pair
from nmt.training.distributed import is_torchrun_worker

type _OutputsByTestSet = dict[str, dict[str, SystemOutput]]


def compare_systems(inputs: ComparisonInputs) -> Comparison:
    """Train each system into a subdirectory of `config.output`, evaluate it, and write the results and the report.

    Finished training runs are reused, and interrupted ones are resumed.
    """
    if is_torchrun_worker():
        raise UserError("`nmt compare` runs in one process. Start it without torchrun, which is for `nmt train`.")
    _check_result_files(inputs)
    trained_systems = train_systems(inputs)
    output_directory = inputs.config.output
    output_directory.mkdir(parents=True, exist_ok=True)
    with FileLock(output_directory / LOCK_FILE):
        if add_stored_entries(inputs.requested_config) != inputs.config:
            logger.info(f"Another command has changed the comparison in {output_directory}. Including its results.")
            inputs = load_inputs(inputs.requested_config)
            trained_systems = train_systems(inputs)
        file_names = _check_result_files(inputs)  # Files may have been created during hours of training.
        translation_cache = TranslationCache(output_directory / TRANSLATION_CACHE_FILE)
        systems = {name: decode_system(system, translation_cache) for name, system in trained_systems.items()}
        outputs = _collect_outputs(inputs, systems)
        evaluations = {
            name: evaluate_test_set(name, outputs[name], systems, inputs.corpus, inputs.config) for name in outputs
        }
        first_evaluation = next(iter(evaluations.values()))
        comparison = Comparison(
            **vars(first_evaluation), test_sets=evaluations, versions=get_versions(), files=file_names
        )
        # This is written first, because it lists the files that a later command may overwrite.
        write_json(output_directory / RESULTS_FILE, asdict(comparison))
        _write_inputs(inputs, systems)
        translation_cache.save()
        _write_reports(inputs, comparison, systems, outputs)
    return comparison


def _collect_outputs(inputs: ComparisonInputs, systems: dict[str, DecodedSystem]) -> _OutputsByTestSet:
    outputs = {
        test_set_name: {name: system.output_by_test_set[test_set_name] for name, system in systems.items()}
        for test_set_name in inputs.corpus.test_sets
    }
    for output in inputs.external_outputs:
        outputs[output.test_set_name][output.system_name] = SystemOutput.from_hypotheses(output.hypotheses)
    return outputs


def _check_result_files(inputs: ComparisonInputs) -> list[str]:
    """Raise `UserError` if a result file would overwrite a file of another origin. Return `Comparison.files`."""
    output_directory, test_sets = inputs.config.output, inputs.corpus.test_sets
    file_names = [RESULTS_FILE, MARKDOWN_FILE, LATEX_FILE, COMPARISON_CONFIG_FILE, TRANSLATION_CACHE_FILE]
    for name, report_files in get_report_files(list(test_sets)).items():
        files = TestSetFiles(name)
        file_names += [
            *astuple(report_files),
            files.sources,
            *files.list_references(len(test_sets[name].references[0])),
        ]
    file_names += [output.copy_name for output in inputs.external_outputs if not output.is_copy(output_directory)]

    written_names = read_stored_results(output_directory).file_names
    advice = "It was not written by `nmt compare`. Move it, or set `output` to another directory."
    for file_name in file_names:
        check_output_path(output_directory / file_name, overwrite=file_name in written_names, advice=advice)
    return sorted({*written_names, *file_names})


def _write_inputs(inputs: ComparisonInputs, systems: dict[str, DecodedSystem]) -> None:
    """Write the external outputs, the test sets and the resolved config, from which a later command continues."""
    output_directory = inputs.config.output
    copy_paths: dict[str, dict[str, Path]] = {}
    # The outputs precede the sources, so that an interruption cannot pair an old output with a new test set.
    for output in inputs.external_outputs:
        copy_path = output_directory / output.copy_name
        copy_paths.setdefault(output.system_name, {})[output.test_set_name] = copy_path
        if not output.is_copy(output_directory):
            copy_path.parent.mkdir(exist_ok=True)
            write_bytes(copy_path, encode_lines(output.hypotheses))
    for name, test_set in inputs.corpus.test_sets.items():
        files = TestSetFiles(name)
        write_bytes(output_directory / files.sources, encode_lines(test_set.sources))
        for index, file_name in enumerate(files.list_references(len(test_set.references[0]))):
            write_bytes(output_directory / file_name, encode_lines(row[index] for row in test_set.references))
    system_configs = {name: decoded.system.config for name, decoded in systems.items()}
    write_comparison_config(inputs.config.model_copy(update={"systems": system_configs, "outputs": copy_paths}))


def _write_reports(
    inputs: ComparisonInputs, comparison: Comparison, systems: dict[str, DecodedSystem], outputs: _OutputsByTestSet
) -> None:
    output_directory = inputs.config.output
    language_pair = format_language_pair(inputs.config.languages)
    write_bytes(output_directory / MARKDOWN_FILE, f"{format_results(comparison)}\n".encode())
    write_bytes(output_directory / LATEX_FILE, format_latex_tables(comparison, language_pair).encode())
    for name, files in get_report_files(list(outputs)).items():
        test_set = inputs.corpus.test_sets[name]
        hypotheses = {system_name: output.hypotheses_by_seed[0] for system_name, output in outputs[name].items()}
        write_bytes(output_directory / files.results_csv, encode_results_csv(comparison.test_sets[name]))
        write_bytes(output_directory / files.translations_csv, encode_translations_csv(test_set, hypotheses))
        page = render_report(comparison, name, language_pair, test_set, outputs[name], systems)
        write_bytes(output_directory / files.page, page.encode())
        logger.info(f"Wrote the report to {output_directory / files.page}.")
