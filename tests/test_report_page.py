"""Tests of the report's sentence browser, layout and figures."""

import re

import pytest
from conftest import write_config, write_lines

from nmt.cli import main
from nmt.comparison.figures import build_learning_curve_figures

SENTENCE_COUNT = 3301
EXAMPLES_PER_PAGE = 20
MIN_CONTRAST_RATIO = 4.5
"""WCAG 2 level AA, for normal text."""

# Source, reference, and the hypotheses of two systems.
ROWS = [
    ("A crowd is bored.", "Dav se nudí.", "Dav se nudí.", "Dav se nudí."),
    ("The red Crow sees a crowd.", "Rudá vrána vidí dav.", "Rudá vrána vidí dav.", "Rudá rudá vrána vidí lidi."),
    ("Price (net): 1+1", "他不怕蛇", "他不怕蛇", "Cena"),
]
ROWS += [(f"Room {number}", *[f"Pokoj {number}"] * 3) for number in range(len(ROWS) + 1, SENTENCE_COUNT + 1)]

# Returns each visible text with its color and the background color of the nearest element that has one.
COLLECT_COLORS_SCRIPT = """() => {
  const getBackground = element => {
    const color = getComputedStyle(element).backgroundColor;
    return color === "rgba(0, 0, 0, 0)" ? getBackground(element.parentElement) : color;
  };
  const hasText = element => [...element.childNodes].some(node => node.nodeType === Node.TEXT_NODE && node.data.trim());
  const elements = [...document.querySelectorAll("main *")].filter(item => item.checkVisibility() && hasText(item));
  const search = document.getElementById("search");
  return [
    ...elements.map(element => [element.textContent, getComputedStyle(element).color, getBackground(element)]),
    [search.placeholder, getComputedStyle(search, "::placeholder").color, getBackground(search)],
  ];
}"""


@pytest.fixture(scope="module")
def report_url(tmp_path_factory):
    """Compare two external outputs, which needs no training."""
    directory = tmp_path_factory.mktemp("report_page")
    config_path = write_config(directory, [("a dog", "pes"), ("a cat", "kočka")])
    test_path = write_lines(directory / "test.tsv", ("\t".join(row[:2]) for row in ROWS))
    overrides = ["systems=[]", f"output={directory / 'report'}", f"data.dev={test_path}", f"data.test={test_path}"]
    for column, name in enumerate(["first", "second-system-with-a-very-long-name"], start=2):
        output_path = write_lines(directory / f"{name}.txt", (row[column] for row in ROWS))
        overrides.append(f"outputs.{name}={output_path}")
    assert main(["compare", str(config_path), *overrides]) == 0
    return (directory / "report/report.html").as_uri()


@pytest.fixture
def report_page(page, report_url):
    page.goto(report_url)
    return page


def get_line_numbers(page):
    return [int(label.split()[1]) for label in page.locator(".example .label:first-child").all_inner_texts()]


def compute_contrast_ratio(*colors):
    """Return WCAG's contrast ratio of two CSS colors such as "rgb(1, 2, 3)"."""
    luminances = []
    for color in colors:
        channels = [int(value) / 255 for value in re.findall(r"\d+", color)]
        red, green, blue = (x / 12.92 if x <= 0.04045 else ((x + 0.055) / 1.055) ** 2.4 for x in channels)
        luminances.append(0.2126 * red + 0.7152 * green + 0.0722 * blue)
    return (max(luminances) + 0.05) / (min(luminances) + 0.05)


# The sentence browser


def test_search_lists_whole_words_first_and_marks_hits(report_page):
    for query, expected_line_numbers, expected_hits in [
        ("crow", [2, 1], ["Crow", "crow"]),
        ("red ", [2, 1], ["red", "red"]),
        ("VRÁNA VIDÍ", [2], ["vrána vidí"] * 3),
        ("(net): 1+", [3], ["(net): 1+"]),
        ("蛇", [3], ["蛇", "蛇"]),
        ("zebra", [], []),
    ]:
        report_page.fill("#search", query)
        assert get_line_numbers(report_page) == expected_line_numbers
        assert report_page.locator(".example .hit").all_inner_texts() == expected_hits
    report_page.fill("#search", "crow")
    assert "Only part of a word matches in the last 1." in report_page.inner_text("#match-count")


def test_differences_between_systems_are_marked(report_page):
    report_page.fill("#search", "dav")
    identical_card, different_card = report_page.locator(".example").all()
    assert identical_card.locator(".difference").count() == 0
    assert different_card.locator(".difference").all_inner_texts() == ["dav", "rudá", "lidi"]
    assert different_card.locator(".difference.hit").all_inner_texts() == ["dav"]
    assert different_card.locator(".text").all_inner_texts() == list(ROWS[1])


def test_page_states_that_later_sentences_are_not_searched(report_page):
    report_page.fill("#search", f"Room {SENTENCE_COUNT}")
    assert report_page.inner_text("#match-count") == (
        "0 of the first 3,000 sentences. The test set has 3,301; the rest are neither shown nor searched."
    )


def test_back_navigation_restores_search_and_its_results(report_page):
    report_page.fill("#search", "crow")
    report_page.select_option("#filter", "different")
    report_page.goto("about:blank")
    report_page.go_back()
    assert (report_page.input_value("#search"), report_page.input_value("#filter")) == ("crow", "different")
    assert get_line_numbers(report_page) == [2]


def test_show_more_moves_focus_to_first_new_card(report_page):
    report_page.press("#show-more", "Enter")
    assert report_page.inner_text(".example:focus .label") == f"source {EXAMPLES_PER_PAGE + 1}"


# Layout


def test_sticky_column_covers_scrolled_cells_on_narrow_screen(report_page):
    report_page.set_viewport_size({"width": 390, "height": 800})
    container = report_page.locator(".scroll:has(.scores)").first
    assert container.evaluate("element => (element.scrollLeft = 100, element.scrollLeft)") > 0
    container_box = container.bounding_box()
    for cell in container.locator("th:first-child").all():
        cell_box = cell.bounding_box()
        assert cell_box["x"] <= container_box["x"] + 1
        assert cell_box["width"] < container_box["width"] / 2
    assert report_page.evaluate("document.documentElement.scrollWidth") <= 390


def test_text_has_sufficient_contrast_in_both_color_schemes(report_page):
    report_page.fill("#search", "dav")
    for color_scheme in ("light", "dark"):
        report_page.emulate_media(color_scheme=color_scheme)
        ratios = {
            text: compute_contrast_ratio(*colors) for text, *colors in report_page.evaluate(COLLECT_COLORS_SCRIPT)
        }
        assert "Shaded words" in ratios
        assert {text: ratio for text, ratio in ratios.items() if ratio < MIN_CONTRAST_RATIO} == {}


# Figures


def test_frequency_figure_shows_word_counts(report_page):
    labels = report_page.locator("figure", has_text="F1 by word frequency").locator("text").all_text_contents()
    assert any(re.fullmatch(r"\(66\d\d\)", label) for label in labels)


CURRENT_VALIDATION = {"epoch": 2, "bleu": 5, "score": 31, "seconds": 600, "loss": 2, "perplexity": 7.389}
LEGACY_VALIDATION = {"epoch": 1, "bleu": 4}


def build_figures(**validations_by_system):
    figures = build_learning_curve_figures(validations_by_system, dict.fromkeys(validations_by_system, "red"), "chrf++")
    return {figure.title: figure.svg for figure in figures}


def test_learning_curves_show_score_by_epoch_and_minute_and_loss():
    figures = build_figures(bpe=[CURRENT_VALIDATION])
    assert "bpe: 31<" in figures["Dev chrF++ by epoch"]
    assert ">10</text>" in figures["Dev chrF++ by training time"]
    assert "bpe: 2 (7.39)<" in figures["Dev loss (perplexity)"]


def test_learning_curves_of_legacy_runs_fall_back_to_bleu():
    assert list(build_figures(old=[LEGACY_VALIDATION])) == ["Dev BLEU by epoch"]
    figures = build_figures(old=[LEGACY_VALIDATION], resumed=[LEGACY_VALIDATION, CURRENT_VALIDATION])
    assert re.findall(r"<title>(\w+: \d+)", figures["Dev BLEU by epoch"]) == ["old: 4", "resumed: 4", "resumed: 5"]
    assert re.findall(r"<title>(\w+: \d+)", figures["Dev BLEU by training time"]) == ["resumed: 5"]
