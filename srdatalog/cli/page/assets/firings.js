// The firings of one rule, each with its op and its result.

const FIRINGS_AT_ONCE = 25;
const EXCERPT_LINES = 10;
const COMPARED_LINES = 400; // Larger ops are compared only when their step is opened.

// `base` names the rule and a view. That of the input stands for the whole run.
function drawFirings(indices, base) {
  const list = element("ol", { className: "firings" });
  const more = element("button", { className: "fold" });

  function extend() {
    const next = indices.slice(list.children.length, list.children.length + FIRINGS_AT_ONCE);
    const items = next.map((index) => drawFiring(firingAt(index), base));
    list.append(...items);
    more.textContent = counted(indices.length - list.children.length, "more firing");
    more.hidden = list.children.length === indices.length;
    return items;
  }

  more.onclick = () => extend()[0].querySelector("a").focus();
  extend();
  return [list, more];
}

function drawFiring({ step, view, op, result }, base) {
  const [before, after] = [[op], result].map((roots) => printOps(roots, COMPARED_LINES));
  const isSmall = Math.max(before.length, after.length) < COMPARED_LINES;
  const rows = isSmall && diffRows(before, after, originalOf);

  function side(title, lines, otherKind) {
    const own = rows ? rows.filter(({ kind }) => kind !== otherKind) : plainRows(lines);
    const start = Math.max(0, own.findIndex(isChange) - 2);
    const shown = own.map((row, n) => ({
      ...row,
      line: lines[n],
      kind: isChange(row) ? row.kind : "same",
    }));
    const content = lines.length
      ? drawExcerpt(shown, base, lines.length > EXCERPT_LINES ? start : 0, EXCERPT_LINES)
      : "nothing";
    return element("div", { className: title }, element("small", {}, title), content);
  }

  const facts = [
    base.view === 0 && run.views[view].title,
    placeOf(op) !== null && placeName(placeOf(op)),
    !isSmall && "too large to compare here: open the step",
  ];
  const heading = element(
    "h3",
    {},
    link({ view, step }, `step ${step}`),
    element("small", {}, facts.filter(Boolean).join(", ")),
  );
  const sides = element(
    "div",
    { className: "sides" },
    side("before", before, "added"),
    side("after", after, "removed"),
  );
  return element("li", {}, heading, sourceExcerpt(placeOf(op)), sides);
}

// What a view's firings lack, if anything.
function limitNote(view) {
  const cut = (view ? [run.views[view]] : run.views).find((each) => each.firstUnrecordedStep);
  if (!cut) return "";
  const limit = `The page keeps about ${run.stageMegabytes} MB of a stage's firings`;
  const rest = `those of "${cut.title}" from step ${cut.firstUnrecordedStep} on`;
  return `${limit}, so ${rest} are only counted.`;
}
