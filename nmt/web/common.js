const MAX_LABEL_LENGTH = 24;

// String children become text nodes and are never parsed as HTML, which prevents cross-site scripting.
function createElement(tagName, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tagName), properties);
  element.append(...children);
  return element;
}

// Returns the {start, end} offsets of `words` in `text`, indexed like `words`, with a hole for a word that is not found.
function locateWords(text, words) {
  const spans = [];
  let offset = 0;
  for (const [index, word] of words.entries()) {
    const start = text.indexOf(word, offset);
    if (start < 0) continue;
    offset = start + word.length;
    spans[index] = {start, end: offset};
  }
  return spans;
}

function truncateLabel(label) {
  return label.length > MAX_LABEL_LENGTH ? label.slice(0, MAX_LABEL_LENGTH - 1) + "…" : label;
}

// Returns a table with a row per target word and a column per source word.
// `getWeight(targetIndex, sourceIndex)` returns a cell's opacity, from 0 to 1.
function renderAttentionHeatmap(sourceWords, targetWords, getWeight) {
  const columnHeaders = sourceWords.map(word => createElement("th", {}, createElement("span", {}, truncateLabel(word))));
  const headerRow = createElement("tr", {}, createElement("th"), ...columnHeaders);
  const rows = targetWords.map((targetWord, targetIndex) => {
    const cells = sourceWords.map((_, sourceIndex) => {
      const percentage = 100 * getWeight(targetIndex, sourceIndex);
      return createElement("td", {style: `background: color-mix(in srgb, var(--accent) ${percentage}%, transparent)`});
    });
    return createElement("tr", {}, createElement("th", {}, truncateLabel(targetWord)), ...cells);
  });
  const head = createElement("thead", {}, headerRow);
  const body = createElement("tbody", {}, ...rows);
  const table = createElement("table", {className: "attention"}, head, body);
  return createElement("div", {className: "scroll"}, table);
}
