// The firings of one rule, each with its op and its result.

const FIRINGS_AT_ONCE = 25;
const EXCERPT_LINES = 10;
const COMPARED_LINES = 400; // Larger ops are compared only when their step is opened.
const SEARCHED_LINES = 400_000; // About, for each side of all the firings in a list.

// Draws those from `start` to `end`. The search box moves in it as it does in a `Viewer`.
class FiringList {
  list = element("ol", { className: "firings" });
  earlier = element("button", { className: "fold", onclick: () => this.showEarlier() });
  later = element("button", { className: "fold", onclick: () => this.showLater() });
  element = element("div", {}, this.earlier, this.list, this.later);
  texts = null; // Of each firing, once there has been a search.
  searchLimit = "";

  // `base` names the rule and a view. That of the input stands for the whole run.
  constructor(indices, base) {
    this.indices = indices;
    this.base = base;
    this.showFrom(0);
  }

  items(start, end, match) {
    return this.indices.slice(start, end).map((index, n) => {
      const pattern = start + n === match?.at ? match.pattern : null;
      return drawFiring(index, this.base, pattern);
    });
  }

  setRange(start, end) {
    [this.start, this.end] = [Math.max(start, 0), Math.min(end, this.indices.length)];
    this.earlier.textContent = counted(this.start, "earlier firing");
    this.earlier.hidden = !this.start;
    this.later.textContent = counted(this.indices.length - this.end, "more firing");
    this.later.hidden = this.end === this.indices.length;
  }

  showFrom(start, match) {
    this.setRange(start, Math.max(start, 0) + FIRINGS_AT_ONCE);
    fill(this.list, this.items(this.start, this.end, match));
  }

  showEarlier() {
    const end = this.start;
    this.setRange(end - FIRINGS_AT_ONCE, this.end);
    const items = this.items(this.start, end);
    this.list.prepend(...items);
    items.at(-1).querySelector("a").focus();
  }

  showLater() {
    const start = this.end;
    this.setRange(this.start, start + FIRINGS_AT_ONCE);
    const items = this.items(start, this.end);
    this.list.append(...items);
    items[0].querySelector("a").focus();
  }

  showFirst() {
    this.showFrom(0);
    byId("pane").scrollTo(0, 0);
    this.list.querySelector("a").focus();
  }

  showLast() {
    this.showFrom(this.indices.length - FIRINGS_AT_ONCE);
    this.list.lastChild.scrollIntoView({ block: "start" });
    this.list.lastChild.querySelector("a").focus({ preventScroll: true });
  }

  // A firing is found by its step, its place, its source line, or the IR on either side.
  *matches(pattern) {
    const share = Math.floor(SEARCHED_LINES / this.indices.length);
    const most = Math.min(Math.max(share, EXCERPT_LINES), COMPARED_LINES);
    this.texts ??= this.indices.map((index) => {
      const { step, op } = firingAt(index);
      const sides = printFiring(index, most);
      if (sides.some(({ length }) => length >= most)) this.searchLimit = `${most} lines of each`;
      const place = placeOf(op) === null ? [] : [placeName(placeOf(op)), sourceLine(placeOf(op))];
      return [`step ${step}`, ...place, ...sides.flat().map(({ text }) => text)].join("\n");
    });
    for (let at = 0; at < this.texts.length; at++) {
      if (this.texts[at].search(pattern) >= 0) yield { at, pattern };
    }
  }

  showMatch(match) {
    if (match) {
      this.showFrom(match.at, match);
      byId("pane").scrollTo(0, 0);
      this.list.querySelector(".match")?.scrollIntoView({ block: "nearest", inline: "nearest" });
    } else {
      this.list.querySelector(".found")?.classList.remove("found");
      for (const mark of this.list.querySelectorAll(".match")) mark.replaceWith(mark.textContent);
    }
  }
}

// `pattern` is that of a search that has found this firing.
function drawFiring(index, base, pattern) {
  const { step, view, op } = firingAt(index);
  const [before, after] = printFiring(index, COMPARED_LINES);
  const count = isNode(op) ? NODES_IN_EXCERPT : EXCERPT_LINES;
  const isSmall = Math.max(before.length, after.length) < COMPARED_LINES;
  const changes = isSmall ? compareSides(before, after).filter(isChange) : [];
  const changed = new Map(changes.map((row) => [row.line, row]));

  function side(title, lines) {
    const shown = lines.map((line) => changed.get(line) ?? { kind: "same", line });
    const match = pattern && matchesIn(shown, pattern).next().value;
    const start = Math.max(0, (match?.at ?? shown.findIndex(isChange)) - 2);
    const content = lines.length
      ? drawExcerpt(shown, base, lines.length > count ? start : 0, count, match)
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
    side("before", before),
    side("after", after),
  );
  const className = pattern ? "found" : "";
  return element("li", { className }, heading, sourceExcerpt(placeOf(op)), sides);
}

// What a view's firings lack, if anything.
function limitNote(view) {
  const cut = (view ? [run.views[view]] : run.views).find((each) => each.firstUnrecordedStep);
  if (!cut) return "";
  const limit = `The page keeps about ${run.stageMegabytes} MB of a stage's firings`;
  const rest = `those of "${cut.title}" from step ${cut.firstUnrecordedStep} on`;
  return `${limit}, so ${rest} are only counted.`;
}
