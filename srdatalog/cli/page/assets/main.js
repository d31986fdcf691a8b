// Showing what the address asks for. What is there already keeps its folds, scroll and focus.

const PANES_KEPT = 8;
const PANE_PARTS = ["heading", "modes", "pane"];

let shown = { base: {} }; // The pane's address, and the `viewer`, `note` and history `op` with it.
let clicked = null; // The link that led here.
const keptPanes = new Map(); // The last panes by their address, each as it was left.

function keepPane() {
  const pane = byId("pane");
  keptPanes.set(address(shown.base), {
    shown,
    nodes: PANE_PARTS.map((id) => [...byId(id).childNodes]),
    scroll: { left: pane.scrollLeft, top: pane.scrollTop },
    focused: pane.contains(document.activeElement) ? document.activeElement : null,
    search: search.place(),
  });
  if (keptPanes.size > PANES_KEPT) keptPanes.delete(keptPanes.keys().next().value);
}

// Return the pane as it was left, if this brings one back.
function showPane({ view, plain, rule, step }) {
  const base = { view, plain, rule, step };
  if (address(base) === address(shown.base)) return null;
  const kept = keptPanes.get(address(base));
  keptPanes.delete(address(base));
  if (shown.viewer) keepPane();
  if (view !== shown.base.view) fill(byId("rules"), drawRules(view));
  kept?.nodes.forEach((nodes, n) => fill(byId(PANE_PARTS[n]), nodes));
  shown = { ...(kept?.shown ?? fillPane(base)), base, op: shown.op };
  markCurrent(byId("rules"), { view, rule: shown.rule ?? rule });
  search.attach(shown.viewer, kept?.search);
  byId("pane").scrollTo(kept?.scroll ?? { left: 0, top: 0 });
  markCurrent(byId("pipeline"), { view });
  byId("pipeline")
    .querySelector("[aria-current]")
    .scrollIntoView({ block: "nearest", inline: "nearest" });
  return kept;
}

function showHistory({ op }) {
  if (op === shown.op) return;
  const panel = byId("history");
  shown.op = op;
  panel.hidden = op === undefined;
  fill(panel, op !== undefined && drawHistory(op));
  if (op === undefined) return;
  panel.scrollTo(0, 0);
  panel.focus();
  byId("close").onclick = () => {
    clicked = byId("pane").querySelector(".target");
    const state = currentState();
    const at = state.diagnostic === undefined && clicked ? (state.at ?? state.op) : undefined;
    location.hash = address({ ...state, op: undefined, at });
  };
}

// Return the op to mark for a diagnostic, and what to say if that is not its own.
function blamed({ op, view, routes }) {
  if (op === null) return { note: "This diagnostic names no op." };
  const found = shownForebear(op, run.views[view]);
  if (found === undefined) return { note: "Where the op at fault stands cannot be told." };
  const isBuilt = originalOf(found) !== originalOf(op);
  return {
    op: found,
    routes,
    note: isBuilt ? "This stage built the op at fault from the one that is marked." : "",
  };
}

// `mayScroll` is false where the pane is back at the place at which it was left.
function showTarget({ diagnostic, at, op, use, old }, mayScroll) {
  const chosen = { op: at ?? op, use, old };
  const wanted = diagnostic === undefined ? chosen : blamed(run.diagnostics[diagnostic]);
  const isClicked = clicked?.matches("#pane .op");
  const isSought = !isClicked && wanted.op !== undefined && shown.viewer instanceof Viewer;
  const { target, note } = isSought ? shown.viewer.find(wanted) : { target: isClicked && clicked };
  const isGone = isSought && !target && shown.base.plain;
  const notes = isGone
    ? ["The marked op is not in this result. Changes shows it."]
    : [wanted.note, note].filter(Boolean);
  byId("note").textContent = notes.join(" ") || shown.note;
  byId("pane").querySelector(".target")?.classList.remove("target");
  if (!target) return null;
  target.classList.add("target");
  setTabStop(target);
  if (isClicked) target.scrollIntoView({ block: "nearest", inline: "nearest" });
  else if (mayScroll) bringIntoView(target);
  return target;
}

function show() {
  const state = currentState();
  const focused = document.activeElement;
  const kept = showPane(state);
  aimModes(state);
  showHistory(state);
  const target = showTarget(state, !kept || clicked);
  markCurrent(byId("diagnostics"), { view: state.view, diagnostic: state.diagnostic ?? -1 });
  const isFocusLost =
    focused !== document.body &&
    !focused.checkVisibility() &&
    document.activeElement !== byId("history");
  if (target && clicked?.matches(".diagnostic > :first-child")) {
    target.focus({ preventScroll: true });
  } else if (isFocusLost) {
    const mode = byId("modes").querySelector("[aria-current]");
    const before = kept?.focused?.isConnected ? kept.focused : null;
    (target ?? before ?? mode ?? byId("heading")).focus({ preventScroll: true });
  }
  clicked = null;
}

fill(byId("diagnostics"), drawDiagnostics());
if (run.views.length) {
  fill(byId("pipeline"), drawPipeline());
  addEventListener("hashchange", show);
  addEventListener("click", (event) => {
    const followed = event.target.closest("a[href^='#']");
    if (!followed || event.ctrlKey || event.metaKey || event.shiftKey) return;
    clicked = followed;
    if (followed.hash !== location.hash) return;
    event.preventDefault(); // The address stays, so nothing else would happen.
    show();
  });
  show();
} else {
  byId("pipeline").hidden = byId("view").hidden = true;
}
