"""The names of the files in a comparison's output directory."""

from dataclasses import dataclass

from nmt.config.data import DEFAULT_TEST_SET

RESULTS_FILE = "results.json"
MARKDOWN_FILE = "results.md"
LATEX_FILE = "results.tex"
TRANSLATION_CACHE_FILE = "hypotheses.cache.json"
LOCK_FILE = ".comparison.lock"


@dataclass(frozen=True)
class TestSetFiles:
    """The files of one test set. They have its name as an infix, unless it is the default name."""

    name: str = DEFAULT_TEST_SET

    @property
    def sources(self) -> str:
        return f"test{self._infix}.sources.txt"

    @property
    def hypotheses(self) -> str:
        """In the directory of each run and of each external output."""
        return f"test{self._infix}.hypotheses.txt"

    def list_references(self, reference_count: int) -> list[str]:
        suffixes = ["", *map(str, range(2, reference_count + 1))]
        return [f"test{self._infix}.references{suffix}.txt" for suffix in suffixes]

    @property
    def _infix(self) -> str:
        return "" if self.name == DEFAULT_TEST_SET else f".{self.name}"


@dataclass(frozen=True)
class ReportFiles:
    """The page and the CSV files of one test set. Those of the first test set do not contain its name."""

    page: str
    results_csv: str
    translations_csv: str


def get_report_files(test_set_names: list[str]) -> dict[str, ReportFiles]:
    infixes = {name: f".{name}" if index else "" for index, name in enumerate(test_set_names)}
    return {
        name: ReportFiles(f"report{infix}.html", f"results{infix}.csv", f"translations{infix}.csv")
        for name, infix in infixes.items()
    }


def get_run_directory_name(system_name: str, first_seed: int, seed: int) -> str:
    return system_name if seed == first_seed else f"{system_name}.seed{seed}"
