// Searching a viewer's rows, whether they are folded or not.

const MOST_MATCHES = 100_000;

const search = {
  viewer: null,
  matches: [],
  current: -1,

  // Count the matches in another viewer, or hide the form if there is none.
  attach(viewer) {
    this.viewer = viewer;
    byId("search").hidden = !viewer;
    if (viewer) this.collect();
  },

  collect() {
    const query = byId("query").value;
    const pattern = new RegExp(query.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "gi");
    const rows = query ? this.viewer.rows : [];
    this.matches = [];
    this.current = -1;
    for (let at = 0; at < rows.length && this.matches.length < MOST_MATCHES; at++) {
      for (
        let found;
        this.matches.length < MOST_MATCHES && (found = pattern.exec(rows[at].line.text));
      ) {
        this.matches.push({ at, start: found.index, end: pattern.lastIndex });
      }
    }
    byId("matches").value = query && `${this.total()} found`;
  },

  total() {
    return figure(this.matches.length) + (this.matches.length < MOST_MATCHES ? "" : "+");
  },

  move(by) {
    const count = this.matches.length;
    if (!count) return this.viewer.showMatch(null);
    this.current = (Math.max(this.current + by, -1) + count) % count;
    byId("matches").value = `${figure(this.current + 1)} of ${this.total()}`;
    this.viewer.showMatch(this.matches[this.current]);
  },
};

byId("query").oninput = () => {
  search.collect();
  search.move(1);
};
byId("query").onkeydown = (event) => {
  if (event.key !== "Enter" || !event.shiftKey) return;
  event.preventDefault();
  search.move(-1);
};
byId("previous").onclick = () => search.move(-1);
byId("search").onsubmit = (event) => {
  event.preventDefault();
  search.move(1);
};
