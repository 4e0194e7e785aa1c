"""What an output directory records about its run: the fingerprint, the summary and the earlier budgets."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from nmt.file_io.output import write_json
from nmt.migrations import migrate_run
from nmt.model_metadata import FORMAT_VERSION, check_format_version, report_corrupt_file
from nmt.training.fingerprint import Budget, Fingerprint
from nmt.training.summary import TrainingSummary, read_summary

RUN_FILE = "run.json"


@dataclass(frozen=True)
class StoredRun:
    """A warm restart begins by writing run.json and ends by writing summary.json, so both transitions are atomic."""

    fingerprint: Fingerprint
    summary: TrainingSummary | None = None
    previous_budgets: list[Budget] = field(default_factory=list)
    """The budget before each warm restart."""

    @property
    def is_finished(self) -> bool:
        return self.summary is not None and len(self.summary.warm_restart_epochs) >= len(self.previous_budgets)

    def is_raised_budget(self, budget: Budget) -> bool:
        """Return whether the run has finished once, and `budget` lowers no limit of that time and is not yet used."""
        if self.summary is None:
            return False
        finished_budget = self.fingerprint.budget if self.is_finished else self.previous_budgets[-1]
        used_budget = {"train.epochs": self.summary.epochs, "train.minutes": self.summary.budget_seconds / 60}
        return budget != finished_budget and all(
            limit > used_budget[key] and limit >= (finished_budget[key] or 0) for key, limit in budget.items() if limit
        )

    def raise_budget(self, fingerprint: Fingerprint) -> StoredRun:
        """Return the run with the budget of `fingerprint`. An unfinished warm restart continues with that budget."""
        previous_budgets = self.previous_budgets + ([self.fingerprint.budget] if self.is_finished else [])
        return StoredRun(self.fingerprint.replace_budget(fingerprint), self.summary, previous_budgets)


def read_stored_run(output_directory: Path) -> StoredRun | None:
    path = output_directory / RUN_FILE
    if not path.exists():
        return None
    with report_corrupt_file(path):
        run = json.loads(path.read_bytes())
        check_format_version(run["format"], path)
        run = migrate_run(run)
        fingerprint = Fingerprint(run["fingerprint"], frozenset(run["explicit_keys"]))
        return StoredRun(fingerprint, read_summary(output_directory), list(run["previous_budgets"]))


def write_run_file(output_directory: Path, run: StoredRun) -> None:
    content = {
        "format": FORMAT_VERSION,
        "fingerprint": run.fingerprint.settings,
        "explicit_keys": sorted(run.fingerprint.explicit_keys),
        "previous_budgets": run.previous_budgets,
    }
    write_json(output_directory / RUN_FILE, content)
