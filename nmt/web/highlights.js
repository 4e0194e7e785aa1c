// Finding and marking spans of text. A span is an object with the offsets `start` and `end`.

const wordSegmenter = new Intl.Segmenter(undefined, {granularity: "word"});

// Returns the spans that match the global regular expression `pattern`.
function findMatches(text, pattern) {
  return Array.from(text.matchAll(pattern), match => ({start: match.index, end: match.index + match[0].length}));
}

// Like `findMatches`, but a match must start and end at word boundaries, also in a script without spaces.
function findWholeWordMatches(text, pattern) {
  const matches = findMatches(text, pattern);
  if (matches.length === 0) return matches;
  const segments = wordSegmenter.segment(text);
  const isBoundary = offset => offset === text.length || segments.containing(offset).index === offset;
  return matches.filter(({start, end}) => isBoundary(start) && isBoundary(end));
}

// Returns, for each text, the spans of the words and punctuation marks that another text lacks or has less often.
function findDifferences(texts) {
  const tokensByText = texts.map(text => [...wordSegmenter.segment(text)].filter(({segment}) => segment.trim()));
  const occurrencesByText = tokensByText.map(tokens => Map.groupBy(tokens, ({segment}) => segment));
  return occurrencesByText.map(occurrences => [...occurrences].flatMap(([word, tokens]) => {
    const sharedCount = Math.min(...occurrencesByText.map(other => other.get(word)?.length ?? 0));
    return tokens.slice(sharedCount).map(({index}) => ({start: index, end: index + word.length}));
  }));
}

// Returns `text` as strings and <mark> elements. Spans may overlap, so a <mark> has the class of each span that covers it.
function renderHighlights(text, spansByClassName) {
  const classNamesByOffset = Array(text.length).fill("");
  for (const [className, spans] of Object.entries(spansByClassName)) {
    for (const {start, end} of spans) {
      for (let offset = start; offset < end; offset++) classNamesByOffset[offset] += ` ${className}`;
    }
  }
  const nodes = [];
  for (let start = 0, end = 1; start < text.length; end++) {
    if (classNamesByOffset[end] === classNamesByOffset[start]) continue;
    const className = classNamesByOffset[start].trim();
    nodes.push(className ? createElement("mark", {className}, text.slice(start, end)) : text.slice(start, end));
    start = end;
  }
  return nodes;
}
