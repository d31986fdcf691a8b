// Ops as the lines of `format_ir`. A test holds the two to the same text.
//
// A line has its `depth`, its `text` without indentation, and `names`: for each op on it, the
// `op`, where its name or label starts and ends in the text, the `holder` whose operand it is
// there, whether it `isReference` to an op that is printed elsewhere, and which `use` it is.

const WIDTH = 72;
const DEEPEST_INDENT = 40;

function indentOf({ depth }) {
  return depth > DEEPEST_INDENT ? `${"  ".repeat(DEEPEST_INDENT)}[${depth}] ` : "  ".repeat(depth);
}

const printOps = (roots) => new Printer(roots, Infinity).lines();

function* unnamed(items) {
  for (const value of items) yield { lead: "", value };
}

function named(key, value) {
  const hasItemsBelow = Array.isArray(value);
  return { lead: hasItemsBelow ? `${key}:` : `${key}: `, value, hasItemsBelow };
}

// Prints some ops, one below the other, in at most `most` lines. For an excerpt, what is below a
// node that `isCut` is left out, and without `labelsNodes` such a node stands where it is used.
class Printer {
  labels = new Map(); // Of the ops that have been printed.
  chosenLabels = new Map(); // For those that are not to take the next number.
  lastLabel = 0;
  surrogates = 0;

  constructor(roots, most, { isCut = () => false, labelsNodes = true } = {}) {
    Object.assign(this, { roots, most, isCut, labelsNodes });
    this.uses = countUses(roots, most * 20, isCut);
    this.rootSet = new Set(roots);
  }

  lines() {
    const lines = [];
    const uses = new Map();
    const open = [{ entries: this.top(), depth: 0 }];
    while (open.length && lines.length < this.most) {
      const { entries, depth, holder } = open.at(-1);
      const entry = entries.next().value;
      if (!entry) {
        open.pop();
      } else if ("node" in entry) {
        open.push({ entries: this.define(entry.node), depth, holder: null });
      } else {
        const below = this.print(entry, holder);
        const { parts, names } = this;
        for (const name of names) uses.set(name.op, (name.use = uses.get(name.op) ?? 0) + 1);
        lines.push({ depth, text: parts.join(""), names });
        const inner = isOp(entry.value) ? entry.value : holder;
        if (below) open.push({ entries: below, depth: depth + 1, holder: inner });
      }
    }
    return lines;
  }

  *top() {
    for (const value of this.roots) {
      if (isNode(value)) yield* this.definitions(value);
      yield { lead: "", value };
    }
  }

  // A node gets a line of its own, after those of the nodes that it uses.
  *define(node) {
    yield* this.definitions(node);
    yield { lead: "", value: node };
  }

  *definitions(op) {
    if (!hasGraphs || !this.labelsNodes || this.isCut(op)) return;
    for (const node of operandsOf(op)) if (isNode(node) && !this.labels.has(node)) yield { node };
  }

  hasLabel(op) {
    if (!isNode(op)) return this.uses.get(op) > 1;
    return this.labelsNodes && (this.uses.get(op) > 1 || !this.rootSet.has(op));
  }

  // Write an entry's own line to `parts` and `names`, and return the entries below it.
  print({ lead, value, hasItemsBelow }, holder) {
    this.lineHolder = holder;
    this.restart(lead);
    if (hasItemsBelow) return unnamed(value);
    if (isOp(value)) return this.op(value);
    if (this.inline(value, WIDTH)) return null;
    this.restart(lead);
    this.write(Array.isArray(value) ? "tuple" : (value.record ?? "mapping"));
    if (Array.isArray(value)) return unnamed(value);
    if (value.record) return this.fields(value.keys, value.items);
    return value.keys.map((key, n) => named(textOf(key), value.items[n])).values();
  }

  restart(text) {
    this.parts = [text];
    this.names = [];
    this.holder = this.lineHolder;
    this.end = text.length;
  }

  write(text, op, isReference = false) {
    if (op !== undefined) {
      const { holder, end: start } = this;
      this.names.push({ op, start, end: start + text.length, holder, isReference });
    }
    this.parts.push(text);
    this.end += text.length;
    return true;
  }

  // Python counts a character once where JavaScript may count it twice.
  data(text) {
    if (text.length <= 4 * WIDTH) this.surrogates += text.match(/[\ud800-\udbff]/g)?.length ?? 0;
    return this.write(text);
  }

  column() {
    return this.end - this.surrogates;
  }

  op(op) {
    if (this.labels.has(op)) {
      this.write(this.labels.get(op), op, true);
      return null;
    }
    if (this.hasLabel(op)) {
      this.labels.set(op, this.chosenLabels.get(op) ?? `%${++this.lastLabel}`);
      this.write(`${this.labels.get(op)} = `);
    }
    const lead = this.parts.join("");
    if (this.inlineOp(op, isNode(op) ? Infinity : WIDTH)) return null;
    this.restart(lead);
    this.write(shapeOf(op).name, op);
    if (this.isCut(op)) return this.write("(...)") && null;
    return this.below(op, this.fields(shapeOf(op).fields, valuesOf(op)));
  }

  *below(op, fields) {
    yield* this.definitions(op);
    yield* fields;
  }

  // Write the data of an op or record, and return the fields that hold ops.
  fields(names, values) {
    const data = [];
    const below = [];
    values.forEach((value, n) => {
      if (isOp(value) || itemsOf(value)?.length) below.push(named(names[n], value));
      else data.push(`${names[n]}=${itemsOf(value) ? "()" : textOf(value)}`);
    });
    if (data.length || !below.length) this.write(`(${data.join(", ")})`);
    return below.values();
  }

  // This and `inline` tell whether what they wrote fits. If not, the line is begun again.
  inlineOp(op, width) {
    const { name, fields, isOperandTuple } = shapeOf(op);
    if ((width -= name.length + 2) < 0) return false;
    this.write(name, op);
    if (this.isCut(op) && operandsOf(op).length) return this.write("(...)");
    this.write("(");
    const outer = this.holder;
    this.holder = op;
    for (let n = 0, values = valuesOf(op); n < values.length; n++) {
      const value = values[n];
      const isTuple = isOperandTuple[n] && Array.isArray(value);
      this.write(`${n ? ", " : ""}${fields[n]}=${isTuple ? "[" : ""}`);
      if ((width = this.inlineEach(isTuple ? value : [value], width)) === null) return false;
      width -= fields[n].length + 1;
      if (isTuple) this.write("]");
    }
    this.write(")");
    this.holder = outer;
    return width >= 0;
  }

  inline(value, width) {
    if (isOp(value)) {
      if (!this.hasLabel(value)) return this.inlineOp(value, Math.min(width, WIDTH));
      return this.labels.has(value) && this.write(this.labels.get(value), value, true);
    }
    if (!itemsOf(value)) return this.data(textOf(value));
    const { record, keys } = value;
    const [opening, closing] = record ? [`${record}(`, ")"] : Array.isArray(value) ? "[]" : "{}";
    const keyAt = (n) => (record ? `${keys[n]}=` : `${textOf(keys[n])}: `);
    const start = this.column();
    this.write(opening);
    if (this.inlineEach(itemsOf(value), width - 2, opening !== "[" && keyAt) === null) return false;
    this.write(closing);
    return this.column() - start <= width;
  }

  // Give the width that is left, or null if a value does not fit.
  inlineEach(values, width, keyAt) {
    for (let n = 0; n < values.length; n++) {
      if (n) this.write(", ");
      if (keyAt) this.data(keyAt(n));
      const start = this.column();
      if (width <= 0 || !this.inline(values[n], width)) return null;
      width -= this.column() - start + 2;
    }
    return width;
  }
}
