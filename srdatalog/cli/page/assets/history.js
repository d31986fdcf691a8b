// The panel that tells where an op came from, back to the input.

const ENTRIES_AT_ONCE = 30;
const REUSES_SHOWN = 3;
const ENTRY_LINES = 3;

function drawHistory(op) {
  const list = element("ol");
  const more = element("button", { className: "fold" }, "further back");
  let next = op;

  function extend() {
    const entries = [];
    for (; next !== undefined && entries.length < ENTRIES_AT_ONCE; next = predecessor(next)) {
      entries.push(drawEntry(next, op));
    }
    list.append(...entries);
    more.hidden = next === undefined;
    return entries;
  }

  more.onclick = () => Object.assign(extend()[0], { tabIndex: -1 }).focus();
  extend();
  const place = placeOf(op);
  const where = element("small", {}, place === null ? "no source location" : placeName(place));
  const close = element("button", { id: "close", ariaLabel: "Close" }, "×");
  return [element("h2", {}, shapeOf(op).name, where, close), sourceExcerpt(place), list, more];
}

// One op of the lineage of `subject`. Its links show it, and leave the panel open.
function drawEntry(op, subject) {
  const view = viewOf(op);
  const marked = { op: subject, at: op };
  const { title, after } = run.views[view];
  const links = {
    stage: isUnder(op, after)
      ? link({ view, ...marked }, title)
      : link({ view, op: subject }, title),
    rule: (rule) => link({ view, rule, op: subject }, ruleName(rule)),
    step: ({ view, step }) => link({ view, step, ...marked }, `step ${step}`),
  };
  const reuses = reusesOf(op);
  const reused = reuses
    .slice(0, REUSES_SHOWN)
    .map(firingAt)
    .map((firing) => {
      const place = ` in the place of ${shapeOf(firing.op).name}`;
      return element(
        "p",
        { className: "reuse" },
        "Returned by ",
        ruleName(firing.rule),
        place,
        ", at ",
        links.step(firing),
        ".",
      );
    });
  if (reuses.length > REUSES_SHOWN) {
    reused.push(
      element(
        "p",
        { className: "reuse" },
        `Also returned at ${counted(reuses.length - REUSES_SHOWN, "more step")}.`,
      ),
    );
  }
  const lines = plainRows(printAlone(op, 20));
  const story = element(
    "div",
    {},
    element("p", { className: "origin" }, tellOrigin(op, links)),
    reused,
  );
  return element("li", {}, drawExcerpt(lines, { view }, 0, ENTRY_LINES), story);
}

// Each sentence that has a predecessor leads to it, in the next entry.
function tellOrigin(op, links) {
  const origin = originOf(op);
  if (origin === null) return ["From the ", links.stage, "."];
  if (typeof origin === "number") {
    const firing = firingAt(origin);
    const isWhole = firing.result.length === 1 && firing.result[0] === op;
    const role = isWhole ? "It replaced:" : "It is part of what replaced:";
    return [
      "Built by ",
      links.rule(firing.rule),
      " in ",
      links.stage,
      ", at ",
      links.step(firing),
      `. ${role}`,
    ];
  }
  if ("rebuilt" in origin) return ["Copied in ", links.stage, " to hold changed operands. It was:"];
  if ("twin" in origin) return ["Copied in ", links.stage, " to tell apart the uses of:"];
  if ("handedFor" in origin) {
    return [
      "Built by ",
      links.rule(origin.rule),
      " in ",
      links.stage,
      ", and handed to ctx.lower for:",
    ];
  }
  const builder =
    origin.rule === null
      ? "Not built by a rule; it may be a constant."
      : ["Built by ", links.rule(origin.rule), "."];
  const unknown = " The op that it replaced here cannot be told.";
  if ("returnedBy" in origin) {
    const firing = firingAt(origin.returnedBy);
    return [
      builder,
      " First returned by ",
      links.rule(firing.rule),
      ", at ",
      links.step(firing),
      ".",
      unknown,
    ];
  }
  return [builder, " First seen in ", links.stage, ".", unknown, ` ${limitNote(viewOf(op))}`];
}
