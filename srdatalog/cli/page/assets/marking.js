// Finding the op that an address marks among a viewer's rows. A shared op has a name for each use.
//
// A spot is a `name` of a line, with the number `at` of its row and its `index` among the names.

// List the spots of the new text, and those of the old. Without a comparison they are the same.
function spotsOf(rows) {
  const sides = [
    (row) => row.number && row.line,
    (row) => row.kind !== "added" && (row.old ?? row.line),
  ];
  return sides.map((lineOf) =>
    rows.flatMap((row, at) =>
      (lineOf(row)?.names ?? []).map((name, index) => ({ name, at, index })),
    ),
  );
}

// Return the `spot` to mark, if the rows have one, and a `note` if that needs a word.
function findSpot(sides, { op, use, old, routes }) {
  for (const route of routes?.filter((each) => each.at(-1)[0] === op) ?? []) {
    for (const spots of sides) {
      const found = followRoute(spots, route);
      if (found) return found;
    }
  }
  for (const spots of old ? sides.toReversed() : sides) {
    const uses = spots.filter(({ name }) => name.op === op);
    if (!uses.length) continue;
    const isUnsure = routes && uses.length > 1 && !isNode(op);
    const note = isUnsure && "This op has several uses, and which is at fault cannot be told.";
    return { spot: uses[use] ?? uses[0], note };
  }
  return {};
}

// Walk down a route of `routes.py`. What is inside a shared op is printed at its first use only.
// A node is one value for all its users, so its spot is on its own line.
function followRoute(spots, route) {
  const byHolder = Map.groupBy(spots, ({ name }) => name.holder);
  const defined = new Map(
    spots.filter(({ name }) => name.holder === null).map((x) => [x.name.op, x]),
  );
  let spot;
  for (const [op, earlier] of route) {
    if (spot?.name.isReference) {
      return { spot, note: "The op at fault is inside the marked one, which is printed above." };
    }
    spot = byHolder.get(spot?.name.op)?.filter(({ name }) => name.op === op)[earlier];
    if (!spot) return null;
    if (isNode(op)) spot = defined.get(op) ?? spot;
  }
  return { spot };
}
