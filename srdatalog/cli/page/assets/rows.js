// Drawing one row of IR. Each op's name is a link to its history.

// A long line wraps, and its dull stretches are folded.
const NARROW = 30; // The arrows stop at a longer line even if it has no op, to scroll along it.
const AROUND = 100; // The characters that stay in view on each side of what matters.

// `base` is the address to which the links add their op, and `match` a part to highlight.
function drawRow(row, base, match) {
  const { text, names } = row.line;
  const changed = row.counterpart && changedPart(text, row.counterpart.text);
  const folds = isLong(row.line) && !row.isOpen ? dullParts(text, [changed, match, ...names]) : [];
  const marks = [
    ["changed", changed],
    ["match", match],
  ].filter(([, part]) => part);

  function stretch(start, end) {
    const cuts = [...folds, ...marks.map(([, part]) => part)].flatMap((part) => [
      part.start,
      part.end,
    ]);
    const inside = [...new Set(cuts)]
      .filter((cut) => start < cut && cut < end)
      .sort((a, b) => a - b);
    return [start, ...inside].map((from, n) => {
      const to = inside[n] ?? end;
      const covers = (part) => part.start <= from && to <= part.end && from < to;
      if (folds.some(covers)) return foldedText(to - from);
      const className = marks.findLast(([, part]) => covers(part))?.[0];
      return className
        ? element("mark", { className }, text.slice(from, to))
        : text.slice(from, to);
    });
  }

  function foldedText(length) {
    const button = element("button", { className: "more" }, `${figure(length)} more characters`);
    button.onclick = () => {
      row.isOpen = true;
      const holder = button.closest(".row");
      holder.replaceChildren(...drawRow(row, base, match).childNodes);
      focusOn(holder);
    };
    return button;
  }

  const parts = names.map(({ op, use, start, end }, n) => {
    const old = row.kind === "removed" ? 1 : undefined;
    const href = address({ ...base, op, use: use || undefined, old });
    const name = element("a", { className: "op", href, tabIndex: -1 }, stretch(start, end));
    name.dataset.op = op;
    return [stretch(names[n - 1]?.end ?? 0, start), name];
  });
  const code = element(
    "code",
    {},
    indentOf(row.line),
    parts,
    stretch(names.at(-1)?.end ?? 0, text.length),
  );
  const drawn = element(
    "div",
    { className: `row ${row.kind}${isLong(row.line) ? " long" : ""}` },
    code,
  );
  if (!names.length && text.length > NARROW) drawn.tabIndex = -1;
  drawn.dataset.line = row.number ?? "";
  drawn.dataset.sign = signOf(row);
  return drawn;
}

// Tab enters a block of IR at one op or row, and goes on to the folds that come after it.
function setTabStop(stop) {
  const code = stop.closest(".code");
  for (const each of code.querySelectorAll("[tabindex='0']")) each.tabIndex = -1;
  stop.tabIndex = 0;
  const isFirst = stop === code.querySelector(".op") && !stop.closest(".row:has(.match, .target)");
  for (const button of code.querySelectorAll("button")) {
    const isBefore = stop.compareDocumentPosition(button) & Node.DOCUMENT_POSITION_PRECEDING;
    button.tabIndex = isBefore && !isFirst ? -1 : 0;
  }
}

// Move the focus to a row that has just been unfolded.
function focusOn(drawn) {
  const stop = drawn.querySelector(".op") ?? Object.assign(drawn, { tabIndex: -1 });
  stop.focus({ preventScroll: true });
}

function signOf({ kind, line, old }) {
  if (kind === "moved") return line.depth < old.depth ? "←" : "→";
  return { same: " ", removed: "−", added: "+" }[kind];
}

// Return the stretches that are far from a line's ends, and from the ends of each of `parts`.
function dullParts(text, parts) {
  const points = parts.flatMap((part) => (part ? [part.start, part.end] : []));
  const sorted = [0, ...points, text.length].sort((a, b) => a - b);
  return sorted
    .slice(1)
    .map((point, n) => ({ start: sorted[n] + AROUND, end: point - AROUND }))
    .filter(({ start, end }) => end - start > AROUND);
}

// Yield each match among some rows, as the number `at` of its row and a part of the text.
function* matchesIn(rows, pattern) {
  for (let at = 0; at < rows.length; at++) {
    if (rows[at].line.text.search(pattern) < 0) continue;
    for (const found of rows[at].line.text.matchAll(pattern)) {
      yield { at, start: found.index, end: found.index + found[0].length };
    }
  }
}

// A few rows that do not unfold.
function drawExcerpt(rows, base, start, count, match) {
  const gap = () => element("div", { className: "gap" }, "…");
  const drawn = rows
    .slice(start, start + count)
    .map((row, n) => drawRow(row, base, match?.at === start + n && match));
  const excerpt = element(
    "div",
    { className: "code excerpt" },
    start > 0 && gap(),
    drawn,
    start + count < rows.length && gap(),
  );
  const first = excerpt.querySelector(".op");
  if (first) first.tabIndex = 0;
  return excerpt;
}
