const PAGE_SIZE = 20;
const FILTERS = {
  all: () => true,
  different: ({hypotheses}) => hypotheses.some(hypothesis => hypothesis.text !== hypotheses[0].text),
  spelled: ({hypotheses}) => hypotheses.some(hypothesis => hypothesis.spelledIndices?.length),
};

const {systemNames, examples, totalCount, maxAttentionLevel} = JSON.parse(document.getElementById("data").textContent);
const searchInput = document.getElementById("search");
const filterSelect = document.getElementById("filter");
const matchCountLabel = document.getElementById("match-count");
const exampleList = document.getElementById("examples");
const showMoreButton = document.getElementById("show-more");
let searchResults = [];

// The heatmap is rendered on the first click.
function createAttentionButton(example, hypothesis) {
  const button = createElement("button", {ariaExpanded: "false"}, "attention");
  const getWeight = (targetIndex, sourceIndex) => hypothesis.attention[targetIndex][sourceIndex] / maxAttentionLevel;
  let heatmap;
  button.onclick = () => {
    if (heatmap) {
      heatmap.hidden = !heatmap.hidden;
    } else {
      heatmap = renderAttentionHeatmap(example.sourceWords, hypothesis.words, getWeight);
      button.after(heatmap);
    }
    button.ariaExpanded = String(!heatmap.hidden);
  };
  return button;
}

// Appends one grid row to an example's card. Without a `button`, the text also spans the button column.
function appendRow(card, label, textNodes, button) {
  card.append(
    createElement("div", {className: "label"}, label),
    createElement("div", {className: button ? "text" : "text wide", dir: "auto"}, ...textNodes),
  );
  if (button) card.append(button);
}

// `findHits(text)` returns the spans of `text` that match the query.
function renderSearchResult({example, findHits}) {
  const renderText = (text, spans = {}) => renderHighlights(text, {hit: findHits(text), ...spans});
  const card = createElement("div", {className: "card example", tabIndex: -1});
  appendRow(card, `source ${example.lineNumber}`, [createElement("b", {}, ...renderText(example.source))]);
  appendRow(card, "reference", renderText(example.reference));
  const differences = findDifferences(example.hypotheses.map(hypothesis => hypothesis.text));
  for (const [index, hypothesis] of example.hypotheses.entries()) {
    const {text, words = [], spelledIndices = [], attention} = hypothesis;
    const spelled = locateWords(text, words).filter((_, wordIndex) => spelledIndices.includes(wordIndex));
    const textNodes = renderText(text, {spelled, difference: differences[index]});
    appendRow(card, systemNames[index], textNodes, attention && createAttentionButton(example, hypothesis));
  }
  return card;
}

// Returns the appended cards.
function appendNextPage() {
  const start = exampleList.children.length;
  const cards = searchResults.slice(start, start + PAGE_SIZE).map(renderSearchResult);
  exampleList.append(...cards);
  showMoreButton.hidden = exampleList.children.length >= searchResults.length;
  return cards;
}

// Returns the results in which `query` is a whole word or phrase, and those in which it is only part of one.
function searchExamples(candidates, query) {
  if (!query) return {wholeWordResults: candidates.map(example => ({example, findHits: () => []})), partialResults: []};
  const pattern = new RegExp(RegExp.escape(query), "giu");
  const findWholeWords = text => findWholeWordMatches(text, pattern);
  const findSubstrings = text => findMatches(text, pattern);
  const wholeWordResults = [];
  const partialResults = [];
  for (const example of candidates) {
    const texts = [example.source, example.reference, ...example.hypotheses.map(hypothesis => hypothesis.text)];
    if (texts.some(text => findWholeWords(text).length)) {
      wholeWordResults.push({example, findHits: findWholeWords});
    } else if (texts.some(text => findSubstrings(text).length)) {
      partialResults.push({example, findHits: findSubstrings});
    }
  }
  return {wholeWordResults, partialResults};
}

function formatMatchCount(matchCount, partialCount) {
  const formatCount = count => count.toLocaleString("en");
  const scope = examples.length < totalCount ? "the first " : "";
  const parts = [`${formatCount(matchCount)} of ${scope}${formatCount(examples.length)} sentences.`];
  if (partialCount > 0) {
    const subject = partialCount < matchCount ? `the last ${formatCount(partialCount)}` : "all of them";
    parts.push(`Only part of a word matches in ${subject}.`);
  }
  if (scope) parts.push(`The test set has ${formatCount(totalCount)}; the rest are neither shown nor searched.`);
  return parts.join(" ");
}

function applyFilters() {
  const candidates = examples.filter(FILTERS[filterSelect.value]);
  const {wholeWordResults, partialResults} = searchExamples(candidates, searchInput.value.normalize().trim());
  searchResults = [...wholeWordResults, ...partialResults];
  matchCountLabel.textContent = formatMatchCount(searchResults.length, partialResults.length);
  exampleList.replaceChildren();
  appendNextPage();
}

searchInput.oninput = applyFilters;
filterSelect.onchange = applyFilters;
showMoreButton.onclick = () => appendNextPage()[0].focus();

// A browser restores form controls without an event, so they have autocomplete="off" and are restored from the history.
for (const control of [searchInput, filterSelect]) {
  control.value = history.state?.[control.id] ?? control.value;
  control.addEventListener("input", () => history.replaceState({...history.state, [control.id]: control.value}, ""));
}
applyFilters();
