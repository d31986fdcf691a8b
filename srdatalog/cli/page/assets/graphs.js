// Printing the two sides of a change, and excerpts of graphs, which would else start at the leaves.

const NODES_IN_EXCERPT = 24;

// An op stands for the same value as its copies do, and as the op that a rule replaced with it.
let firstValues = null;
function firstValue(op) {
  if (!firstValues) {
    firstValues = new Int32Array(rowStarts.length);
    for (let each = 0; each < firstValues.length; each++) {
      const result = typeof originOf(each) === "number" && firingAt(originOf(each)).result;
      const earlier =
        result && result.length === 1 && result[0] === each ? predecessor(each) : copiedFrom(each);
      firstValues[each] = earlier === undefined ? each : firstValues[earlier];
    }
  }
  return firstValues[op];
}

// Return the lines of both sides. The old side takes the labels of the new, or else one node less
// would change the number on every later line.
function printSides(before, after, most = Infinity, [isCutBefore, isCutAfter] = []) {
  const [newer, older] = [
    new Printer(after, most, { isCut: isCutAfter }),
    new Printer(before, most, { isCut: isCutBefore }),
  ];
  const lines = newer.lines();
  const free = new Map(newer.labels);
  for (const keyOf of [originalOf, firstValue]) {
    const byKey = new Map([...free.keys()].map((op) => [keyOf(op), op]));
    for (const op of free.size ? older.uses.keys() : []) {
      const successor = byKey.get(keyOf(op));
      if (older.chosenLabels.has(op) || !free.has(successor)) continue;
      older.chosenLabels.set(op, free.get(successor));
      free.delete(successor);
    }
  }
  older.lastLabel = newer.lastLabel;
  return [older.lines(), lines];
}

// Compare two sides. The order of nodes means nothing, so one that has only another place is the same.
function compareSides(before, after) {
  const rows = diffRows(before, after, originalOf);
  const isDefinition = (row, kind) => row.kind === kind && row.line.names[0]?.holder === null;
  const removed = rows.filter((row) => isDefinition(row, "removed"));
  const byText = new Map(removed.map((row) => [row.line.text, row]));
  const dropped = new Set();
  for (const row of rows) {
    const old = isDefinition(row, "added") && byText.get(row.line.text);
    if (!old) continue;
    Object.assign(row, { kind: "same", old: old.line, counterpart: null });
    dropped.add(old);
  }
  const kept = rows.filter((row) => !dropped.has(row));
  return Object.assign(kept, { isRough: rows.isRough });
}

// Of a graph, show the nodes that a firing built, and those between its op and the nodes it kept.
function printFiring(index, most) {
  const { op, result } = firingAt(index);
  const isBuilt = (each) => originOf(each) === index || originOf(each)?.returnedBy === index;
  const isKept = (each) => isNode(each) && !isBuilt(each);
  const nodes = hasGraphs ? [...countUses(result, most * 20, isKept).keys()].filter(isNode) : [];
  if (!hasGraphs || nodes.filter(isBuilt).length > NODES_IN_EXCERPT) {
    return printSides([op], result, most);
  }
  const between = nodesAbove(op, new Set(nodes.filter(isKept).map(firstValue)));
  const isCut = (each) => isNode(each) && each !== op && !between.has(each);
  return printSides([op], result, most, [isCut, isKept]);
}

// Return the ops near `root` that lead to one of `values`.
function nodesAbove(root, values) {
  const isEnd = (op) => op !== root && isNode(op) && values.has(firstValue(op));
  const near = new Map([[root, []]]); // With the users of each, nearest to the root first.
  for (const op of near.keys()) {
    if (near.size > 2 * NODES_IN_EXCERPT) break;
    for (const operand of isEnd(op) ? [] : operandsOf(op)) {
      if (!near.has(operand)) near.set(operand, []);
      near.get(operand).push(op);
    }
  }
  const above = new Set([...near.keys()].filter(isEnd).flatMap((op) => near.get(op)));
  for (const op of above) for (const user of near.get(op)) above.add(user);
  return above;
}

// An op with only a hint of the nodes that it uses.
function printAlone(op, most) {
  const isCut = (each) => each !== op && isNode(each);
  return new Printer([op], most, { isCut, labelsNodes: false }).lines();
}
