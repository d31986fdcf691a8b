// Following an op back through the run, by the origins that `history.py` describes.

function copiedFrom(op) {
  return originOf(op)?.rebuilt ?? originOf(op)?.twin;
}

// Return the op that this one was made from, if that is known. It has a lower number.
function predecessor(op) {
  const origin = originOf(op);
  return typeof origin === "number"
    ? allFirings()[origin][3]
    : (copiedFrom(op) ?? origin?.handedFor);
}

const originals = new Int32Array(rowStarts.length);
for (let op = 0; op < originals.length; op++) {
  originals[op] = copiedFrom(op) === undefined ? op : originals[copiedFrom(op)];
}
const originalOf = (op) => originals[op];

// The view in which an op first appeared.
const viewOf = (op) => run.views.findLastIndex(({ firstOp }) => firstOp <= op);

const opsByRoot = new Map();
function isUnder(op, root) {
  if (root === null) return false;
  if (!opsByRoot.has(root)) {
    const isThere = new Uint8Array(rowStarts.length);
    for (const each of countUses([root]).keys()) isThere[each] = 1;
    opsByRoot.set(root, isThere);
  }
  return opsByRoot.get(root)[op] === 1;
}

// Return the nearest op in the lineage that a view shows, if there is one.
function shownForebear(op, { before, after }) {
  while (op !== undefined && !isUnder(op, after) && !isUnder(op, before)) op = predecessor(op);
  return op;
}

// Return the firings that put an op in another's place, besides the one that made it.
let firingsByResult = null;
function reusesOf(op) {
  if (!firingsByResult) {
    firingsByResult = new Map();
    allFirings().forEach((_, index) => {
      for (const each of new Set(firingAt(index).result)) {
        if (originOf(each) === index || originOf(each)?.returnedBy === index) continue;
        if (!firingsByResult.has(each)) firingsByResult.set(each, []);
        firingsByResult.get(each).push(index);
      }
    });
  }
  return firingsByResult.get(op) ?? [];
}
