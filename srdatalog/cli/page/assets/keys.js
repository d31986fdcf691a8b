// The keyboard. A block of IR is one stop for Tab, and the arrows move among its ops and folds.

function neighbour(from, key) {
  const stops = [...from.closest(".code").querySelectorAll(".op, button, .row[tabindex]")];
  const rowOf = (stop) => stop.closest(".row") ?? stop;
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

addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.altKey || event.ctrlKey || event.metaKey || target === byId("query")) return;
  if (key === "/" && !byId("search").hidden) byId("query").select();
  else if (key === "Escape" && !byId("history").hidden) byId("close").click();
  else if (key.startsWith("Arrow") && target.closest(".code > *")) neighbour(target, key)?.focus();
  else return;
  event.preventDefault();
});

addEventListener("focusin", ({ target }) => {
  if (!target.matches(".op")) return;
  for (const stop of target.closest(".code").querySelectorAll(".op:not([tabindex])"))
    stop.tabIndex = -1;
  target.removeAttribute("tabindex");
});
