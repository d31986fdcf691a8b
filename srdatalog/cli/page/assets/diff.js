// Comparing two lists of lines, in about linear time. Indentation does not count as a change.
//
// A row has a `kind` (same, moved, removed or added) and a `line`. All but the removed have their
// `number` in the new text, and those that stayed have their `old` line too.

const MOST_AS_TEXT = 20_000; // A longer stretch with no op in common counts as replaced whole.
const MOST_PAIRED = 2000; // In a longer change, only long lines are told where they differ.

const isLong = ({ text }) => text.length > 240;

function plainRows(lines) {
  return lines.map((line, j) => ({ kind: "same", line, number: j + 1 }));
}

// `identify` gives equal values for an op and its copies.
// The list `isRough` if a stretch was too long.
function diffRows(before, after, identify) {
  // Lines of the same op are matched first, and then, between those, lines that occur just once.
  const opOf = ({ names }) => (names.length ? identify(names[0].op) : null);
  const keys = [opOf, ({ text }) => text];
  const rows = [];

  function keep(i, j) {
    const kind = before[i].depth === after[j].depth ? "same" : "moved";
    rows.push({ kind, line: after[j], old: before[i], number: j + 1 });
  }

  function compare(i, endI, j, endJ, level) {
    const isEqual = (a, b) =>
      i <= a && a < endI && j <= b && b < endJ && before[a].text === after[b].text;
    let tail = 0;
    if (level) {
      while (isEqual(i, j)) keep(i++, j++);
      for (; isEqual(endI - 1, endJ - 1); tail++) [endI, endJ] = [endI - 1, endJ - 1];
    }
    const isTooLong = level > 0 && endI - i + endJ - j > MOST_AS_TEXT;
    if (isTooLong && i < endI && j < endJ) rows.isRough = true;
    if (level < keys.length && i < endI && j < endJ && !isTooLong) {
      const pairs = uniquePairs(before.slice(i, endI), after.slice(j, endJ), keys[level]);
      const [firstI, firstJ] = [i, j];
      for (const [a, b] of longestChain(pairs)) {
        if (i < firstI + a || j < firstJ + b) compare(i, firstI + a, j, firstJ + b, level + 1);
        keep(firstI + a, firstJ + b);
        [i, j] = [firstI + a + 1, firstJ + b + 1];
      }
      compare(i, endI, j, endJ, level + 1);
    } else {
      const removed = before.slice(i, endI).map((line) => ({ kind: "removed", line }));
      const added = after
        .slice(j, endJ)
        .map((line, n) => ({ kind: "added", line, number: j + n + 1 }));
      pairUp(removed, added, opOf);
      for (const row of removed.concat(added)) rows.push(row);
    }
    for (let n = 0; n < tail; n++) keep(endI + n, endJ + n);
  }

  compare(0, before.length, 0, after.length, 0);
  return rows;
}

// Return `[i, j]` for equal lines whose key each side has just once, in the order of `j`.
// A line with no op on it, such as `body:`, says too little to count.
function uniquePairs(before, after, keyOf) {
  const [inBefore, inAfter] = [before, after].map((lines) => {
    const places = new Map();
    lines.forEach((line, n) => {
      if (!line.names.length) return;
      const key = keyOf(line);
      places.set(key, places.has(key) ? -1 : n);
    });
    return places;
  });
  const pairs = [];
  for (const [key, j] of inAfter) {
    const i = inBefore.get(key);
    if (j >= 0 && i >= 0 && before[i].text === after[j].text) pairs.push([i, j]);
  }
  return pairs;
}

// Keep as many pairs as can be in the order of `i` too.
function longestChain(pairs) {
  const ends = []; // For each length, the link that ends the best chain of that length.
  for (const pair of pairs) {
    let [low, high] = [0, ends.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (ends[middle].pair[0] < pair[0]) low = middle + 1;
      else high = middle;
    }
    ends[low] = { pair, previous: ends[low - 1] };
  }
  const chain = [];
  for (let link = ends.at(-1); link; link = link.previous) chain.push(link.pair);
  return chain.reverse();
}

// Give each other's line, as `counterpart`, to rows that show the same op or else begin alike.
function pairUp(removed, added, opOf) {
  if (removed.length + added.length > MOST_PAIRED) {
    [removed, added] = [removed, added].map((rows) => rows.filter(({ line }) => isLong(line)));
  }
  if (!removed.length || !added.length) return;
  const beginnings = [
    ({ text }) => text.slice(0, 100),
    ({ depth, text }) => `${depth} ${text.split("(", 1)[0]}`,
  ];
  for (const keyOf of [(line) => opOf(line) ?? line.text, ...beginnings]) {
    const unpaired = removed.filter((row) => !row.counterpart).reverse();
    const waiting = Map.groupBy(unpaired, (row) => keyOf(row.line));
    for (const row of added) {
      const other = !row.counterpart && waiting.get(keyOf(row.line))?.pop();
      if (other) [row.counterpart, other.counterpart] = [other.line, row.line];
    }
  }
}

// Return the part of `text` from its first difference with `other` to its last.
function changedPart(text, other) {
  const shorter = Math.min(text.length, other.length);
  let [head, tail] = [0, 0];
  while (head < shorter && text[head] === other[head]) head++;
  while (head + tail < shorter && text.at(-1 - tail) === other.at(-1 - tail)) tail++;
  return { start: head, end: text.length - tail };
}
