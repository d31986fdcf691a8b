// Showing what the address asks for. What is there already keeps its folds, scroll and focus.

let shown = { base: {} }; // The pane's address, and the `viewer`, `note` and history `op` with it.
let clicked = null; // The link that led here.

function showPane({ view, plain, rule, step }) {
  const base = { view, plain, rule, step };
  if (address(base) === address(shown.base)) return;
  if (view !== shown.base.view) fill(byId("rules"), drawRules(view));
  markCurrent(byId("rules"), { view, rule });
  shown = { ...fillPane(base), base, op: shown.op };
  search.attach(shown.viewer);
  byId("pane").scrollTo(0, 0);
  markCurrent(byId("pipeline"), { view });
  byId("pipeline")
    .querySelector("[aria-current]")
    .scrollIntoView({ block: "nearest", inline: "nearest" });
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
    location.hash = address({ ...currentState(), op: undefined });
  };
}

// Return the op to mark for a diagnostic, and what to say if that is not its own.
function blamed({ op, view }) {
  if (op === null) return { note: "This diagnostic names no op." };
  const found = shownForebear(op, run.views[view]);
  if (found === undefined) return { note: "Where the op at fault stands cannot be told." };
  const isBuilt = originalOf(found) !== originalOf(op);
  return {
    op: found,
    note: isBuilt ? "This stage built the op at fault from the one that is marked." : "",
  };
}

function showTarget({ diagnostic, at, op }) {
  const wanted = diagnostic === undefined ? { op: at ?? op } : blamed(run.diagnostics[diagnostic]);
  byId("note").textContent = wanted.note || shown.note;
  byId("pane").querySelector(".target")?.classList.remove("target");
  if (clicked?.matches("#pane .op")) {
    clicked.classList.add("target");
    clicked.scrollIntoView({ block: "nearest", inline: "nearest" });
    return clicked;
  }
  const target = wanted.op !== undefined && shown.viewer?.find(wanted.op);
  if (!target) return null;
  target.classList.add("target");
  bringIntoView(target);
  return target;
}

function show() {
  const state = currentState();
  const focused = document.activeElement;
  showPane(state);
  showHistory(state);
  const target = showTarget(state);
  markCurrent(byId("diagnostics"), { view: state.view, diagnostic: state.diagnostic ?? -1 });
  const isFocusLost =
    focused !== document.body &&
    !focused.checkVisibility() &&
    document.activeElement !== byId("history");
  if (isFocusLost || (target && clicked?.matches(".diagnostic > :first-child"))) {
    (target ?? byId("modes").querySelector("[aria-current]") ?? byId("heading")).focus({
      preventScroll: true,
    });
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
