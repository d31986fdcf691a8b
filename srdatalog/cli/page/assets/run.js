"use strict";
// The run, as `contents.py` wrote it. Ops, rules, places and views are known by their numbers.

const read = (id) => JSON.parse(document.getElementById(id).textContent);
const run = read("run");
const allFirings = () => (run.firings ??= read("firings")); // Not needed to open the page.

// The rows of `op_table.py` stand end to end. A row's shape tells how long it is.
const rowStarts = [];
for (let at = 0; at < run.cells.length; at += 3 + run.shapes[run.cells[at]].fields.length) {
  rowStarts.push(at);
}
const shapeOf = (op) => run.shapes[run.cells[rowStarts[op]]];
const placeOf = (op) => run.cells[rowStarts[op] + 1];
const originOf = (op) => run.cells[rowStarts[op] + 2];
const valuesOf = (op) => run.cells.slice(rowStarts[op] + 3, rowStarts[op + 1]);

const isNode = (op) => shapeOf(op).isNode;
const hasGraphs = run.shapes.some((shape) => shape.isNode);

const isOp = (value) => typeof value === "number";
// The items of a tuple, record or mapping that holds ops. Any other value has none.
const itemsOf = (value) => (Array.isArray(value) ? value : value.items);
const textOf = (data) => (typeof data === "string" ? data : run.texts[data.text]);

const opsIn = (value) => (isOp(value) ? value : (itemsOf(value)?.flatMap(opsIn) ?? []));
const operandsOf = (op) => valuesOf(op).flatMap(opsIn);

function firingAt(index) {
  const [step, view, rule, op, ...result] = allFirings()[index];
  return { step, view, rule, op, result };
}

function findFirings(isWanted) {
  const found = [];
  allFirings().forEach(([step, view, rule], index) => {
    if (isWanted({ step, view, rule })) found.push(index);
  });
  return found;
}

// Count how often each op under `roots` is used, looking at no more than `most` uses, and not
// below an op that `isCut`.
function countUses(roots, most = Infinity, isCut) {
  const uses = new Map();
  const pending = [roots];
  while (pending.length) {
    for (const value of pending.pop()) {
      if (most-- <= 0) return uses;
      if (isOp(value)) {
        const before = uses.get(value) ?? 0;
        uses.set(value, before + 1);
        if (!before && !isCut?.(value)) pending.push(valuesOf(value));
      } else if (itemsOf(value)) {
        pending.push(itemsOf(value));
      }
    }
  }
  return uses;
}
