// The keyboard. The arrows move among the ops and folds of a block of IR, and along a wide line.

const SCROLL_STEP = 160;
const rowOf = (stop) => stop.closest(".row") ?? stop;

function neighbour(from, key) {
  const stops = [...from.closest(".code").querySelectorAll(".op, button, .row[tabindex]")];
  const [earlier, later] = [
    stops.slice(0, stops.indexOf(from)),
    stops.slice(stops.indexOf(from) + 1),
  ];
  const isInOtherRow = (stop) => rowOf(stop) !== rowOf(from);
  if (key === "ArrowLeft") return earlier.at(-1);
  if (key === "ArrowRight") return later[0];
  if (key === "ArrowDown") return later.find(isInOtherRow);
  const above = earlier.findLast(isInOtherRow);
  return above && stops.find((stop) => rowOf(stop) === rowOf(above));
}

// Before the focus leaves a line sideways, the rest of that line is scrolled into view.
function moveInCode(from, key) {
  const scroller = from.closest(".excerpt") ?? byId("pane");
  const edge = scroller.getBoundingClientRect().left + scroller.clientWidth;
  const end = rowOf(from).querySelector("code")?.getBoundingClientRect().right ?? edge;
  const hidden = end > edge ? Math.ceil(end - edge) + 16 : 0;
  if (key === "Home") return scroller.scrollTo({ left: 0 });
  if (key === "End") return scroller.scrollBy({ left: hidden });
  const next = neighbour(from, key);
  const isLeaving = !next || rowOf(next) !== rowOf(from);
  const isPassed = from.getBoundingClientRect().left < scroller.getBoundingClientRect().left;
  if (key === "ArrowRight" && isLeaving && hidden) {
    scroller.scrollBy({ left: Math.min(hidden, SCROLL_STEP) });
  } else if (key === "ArrowLeft" && isPassed && scroller.scrollLeft) {
    scroller.scrollBy({ left: -SCROLL_STEP });
  } else {
    next?.focus();
  }
}

addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  if (key === "Escape" && !byId("history").hidden) byId("close").click();
  else if (target === byId("query")) return;
  else if (key === "/" && run.views.length) byId("query").select();
  else if (/^(Arrow|Home|End)/.test(key) && target.closest(".code > *")) moveInCode(target, key);
  else return;
  event.preventDefault();
});

addEventListener("focusin", ({ target }) => {
  if (target.matches(".op, .row")) setTabStop(target);
});
