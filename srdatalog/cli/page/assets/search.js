// Searching a `Viewer` or a `FiringList`, whether what it holds is drawn or not.

const MOST_MATCHES = 100_000;

const search = {
  viewer: null,
  matches: [],
  current: -1,

  // Count the matches in another viewer.
  // `left` is the `place` at which that viewer was left, if it was shown before.
  attach(viewer, left) {
    this.viewer = viewer;
    const what = viewer instanceof Viewer ? "lines" : "firings";
    byId("query").placeholder = `Search all ${what} (/)`;
    this.collect();
    if (left?.query === byId("query").value) this.current = left.current;
    else if (left) viewer.showMatch(null);
    this.tell();
  },

  place() {
    return { query: byId("query").value, current: this.current };
  },

  collect() {
    const query = byId("query").value;
    const pattern = new RegExp(query.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "gi");
    this.matches = [];
    this.current = -1;
    for (const match of query ? this.viewer.matches(pattern) : []) {
      if (this.matches.push(match) === MOST_MATCHES) break;
    }
  },

  tell() {
    const count =
      this.current < 0 ? `${this.total()} found` : `${figure(this.current + 1)} of ${this.total()}`;
    const limit = this.viewer.searchLimit ? `, in the first ${this.viewer.searchLimit}` : "";
    byId("matches").value = byId("query").value && count + limit;
  },

  total() {
    return figure(this.matches.length) + (this.matches.length < MOST_MATCHES ? "" : "+");
  },

  move(by) {
    const count = this.matches.length;
    if (count) this.current = (Math.max(this.current + by, -1) + count) % count;
    this.tell();
    this.viewer.showMatch(this.matches[this.current] ?? null);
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
