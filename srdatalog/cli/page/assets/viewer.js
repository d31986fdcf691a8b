// Any number of rows, of which only those that are not folded are drawn.

const CONTEXT = 4; // Unchanged lines shown around a change.
const AT_ONCE = 600; // Lines drawn at first, and for each click on a fold.
// How much of a run of changes shows at first. A removal is cut short, so that its successor shows.
const SHOWN_OF_RUN = { same: 0, moved: 1, removed: 8, added: AT_ONCE / 2 };

class Viewer {
  element = element("div", { className: "code" });
  drawn = new Map(); // The element of each row that is shown.
  match = null; // The row and the part of it that a search has found.

  constructor(rows, base) {
    this.rows = rows;
    this.base = base;
    this.shown = firstShown(rows);
    this.draw();
  }

  draw() {
    const parts = [];
    for (let at = 0; at < this.rows.length;) {
      if (this.shown[at]) {
        if (!this.drawn.has(at)) {
          this.drawn.set(
            at,
            drawRow(this.rows[at], this.base, this.match?.at === at && this.match),
          );
        }
        parts.push(this.drawn.get(at++));
      } else {
        const next = this.shown.indexOf(1, at);
        parts.push(this.fold(at, (at = next < 0 ? this.rows.length : next)));
      }
    }
    fill(this.element, parts);
    const stop = this.element.querySelector(":is(.op, .row)[tabindex='0']");
    const first = this.element.querySelector(".op");
    if (stop || first) setTabStop(stop ?? first);
  }

  fold(start, end) {
    const changed = this.rows.slice(start, end).filter(isChange).length;
    const label =
      counted(end - start, "more line") + (changed ? `, ${figure(changed)} changed` : "");
    const button = element("button", { className: "fold" }, element("span", {}, label));
    button.onclick = () => {
      this.reveal(start, Math.min(end, start + AT_ONCE));
      focusOn(this.drawn.get(start));
    };
    return button;
  }

  reveal(start, end) {
    this.shown.fill(1, Math.max(0, start), end);
    this.draw();
  }

  matches(pattern) {
    return matchesIn(this.rows, pattern);
  }

  showMatch(match) {
    this.drawn.delete(this.match?.at);
    this.drawn.delete(match?.at);
    this.match = match;
    if (!match) return this.draw();
    this.reveal(match.at - CONTEXT, match.at + CONTEXT + 1);
    const drawn = this.drawn.get(match.at);
    const before = this.rows[match.at].line.names.findLastIndex(({ start }) => start < match.end);
    setTabStop(drawn.querySelectorAll(".op")[Math.max(before, 0)] ?? drawn);
    bringIntoView(drawn.querySelector(".match"));
  }

  // Return the link of an op as `target`, after unfolding it, and perhaps a `note` on it.
  // An op that stayed is shown by its new line.
  find(wanted) {
    const { spot, note } = findSpot((this.spots ??= spotsOf(this.rows)), wanted);
    if (!spot) return {};
    this.reveal(spot.at - 20, spot.at + 21);
    return { target: this.drawn.get(spot.at).querySelectorAll(".op")[spot.index], note };
  }
}

const isChange = ({ kind }) => kind === "added" || kind === "removed";

// Open a small program whole, and a large one at the start of each change.
function firstShown(rows) {
  const shown = new Uint8Array(rows.length);
  if (rows.length <= 40 || rows.every(({ kind }) => kind === "same"))
    return shown.fill(1, 0, AT_ONCE);
  for (let at = 0, length = 0, end = 0, left = AT_ONCE; at < rows.length && left > 0; at++) {
    length = rows[at].kind === rows[at - 1]?.kind ? length + 1 : 0;
    if (length >= SHOWN_OF_RUN[rows[at].kind]) continue;
    const start = at - CONTEXT <= end + 2 ? end : at - CONTEXT; // A fold hides three lines or more.
    end = at + CONTEXT + 1;
    shown.fill(1, start, end);
    left -= end - start;
  }
  return shown;
}

// Scroll the pane to an element, and sideways only if it is out of view.
function bringIntoView(target) {
  const [pane, box] = [byId("pane"), target.getBoundingClientRect()];
  const frame = pane.getBoundingClientRect();
  const left = box.left - frame.left + pane.scrollLeft;
  pane.scrollTo({
    top: pane.scrollTop + box.top - frame.top - (frame.height - box.height) / 2,
    left: left + Math.max(box.width, 200) < frame.width ? 0 : left - frame.width / 5,
  });
}
