"""Tests of the HTML report and the tables that `nmt compare` writes."""

import csv
import json
import shutil

import pytest
from conftest import XSS_PAYLOAD, write_lines

from nmt.cli import main

EXAMPLES_PER_PAGE = 20


@pytest.fixture(scope="module")
def report_directory(demo, synthetic_corpus, tmp_path_factory):
    """Compare the demo's hybrid model with a copy of the sources, on a test set with HTML and CSV injections."""
    directory = tmp_path_factory.mktemp("report")
    shutil.copytree(demo.directory / "hybrid", directory / "hybrid")
    pairs = [(XSS_PAYLOAD, f"</script>{XSS_PAYLOAD}"), ("=1+1", "=1+1"), *synthetic_corpus["test"][:60]]
    test_path = write_lines(directory / "test.tsv", map("\t".join, pairs))
    copy_path = write_lines(directory / "copy.txt", (source for source, _ in pairs))
    overrides = [f"output={directory}", "systems=[hybrid]", f"data.test={test_path}", f"outputs.copy={copy_path}"]
    assert main(["compare", str(demo.directory / "config.yaml"), *overrides]) == 0
    return directory


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def read_system_results(directory):
    return json.loads((directory / "results.json").read_text())["systems"]


def test_summary_states_winner_and_significance(report_directory):
    summary = (report_directory / "results.md").read_text().splitlines()[0]
    assert "hybrid wins, with a significant lead in BLEU" in summary and "for copy, p = 0.001" in summary


def test_translations_csv_escapes_formulas(report_directory):
    formula_row = read_csv(report_directory / "translations.csv")[1]
    assert formula_row == dict.fromkeys(["source", "reference", "hybrid", "copy"], "'=1+1")


def test_results_csv_matches_results_json(report_directory):
    csv_scores = {row["system"]: float(row["bleu"]) for row in read_csv(report_directory / "results.csv")}
    json_scores = {name: result["bleu"] for name, result in read_system_results(report_directory).items()}
    assert csv_scores == json_scores | {"copied source": json_scores["copy"]}


def test_confidence_interval_contains_score(report_directory):
    result = read_system_results(report_directory)["hybrid"]
    low, high = result["bleu_interval"]
    assert low < result["bleu"] < high


def test_external_output_has_no_parameter_count(report_directory):
    assert read_system_results(report_directory)["copy"]["parameters"] is None


def test_page_is_searchable_responsive_and_escapes_html(report_directory, page):
    """Both viewport widths share a test so that they share a browser."""
    requested_urls = []
    page.on("request", lambda request: requested_urls.append(request.url))
    report_url = (report_directory / "report.html").as_uri()
    examples = page.locator(".example")
    for viewport_width in (360, 1280):
        page.set_viewport_size({"width": viewport_width, "height": 800})
        page.goto(report_url)
        assert "hybrid wins" in page.inner_text("h1")
        assert page.locator("figure svg").count() == 10
        assert examples.count() == EXAMPLES_PER_PAGE
        assert examples.locator("mark.spelled").count() > 0

        page.fill("#search", "ALERT(1)")
        assert examples.count() == 1
        assert f"</script>{XSS_PAYLOAD}" in examples.inner_text()

        page.fill("#search", "")
        page.click("#show-more")
        assert examples.count() == 2 * EXAMPLES_PER_PAGE
        examples.locator("button").nth(2).click()
        assert page.locator(".attention td").count() > 9
        assert page.evaluate("document.documentElement.scrollWidth") <= viewport_width
    assert set(requested_urls) == {report_url}
