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

// Print some ops, one below the other. With `most`, the time does not depend on their size.
function printOps(roots, most = Infinity) {
  const printer = new Printer(countUses(roots, most * 20));
  const lines = [];
  const uses = new Map();
  const open = [{ entries: unnamed(roots), depth: 0 }];
  while (open.length && lines.length < most) {
    const { entries, depth, holder } = open.at(-1);
    const entry = entries.next().value;
    if (!entry) {
      open.pop();
      continue;
    }
    const below = printer.print(entry, holder);
    const { parts, names } = printer;
    for (const name of names) uses.set(name.op, (name.use = uses.get(name.op) ?? 0) + 1);
    lines.push({ depth, text: parts.join(""), names });
    const inner = isOp(entry.value) ? entry.value : holder;
    if (below) open.push({ entries: below, depth: depth + 1, holder: inner });
  }
  return lines;
}

function* unnamed(items) {
  for (const value of items) yield { lead: "", value };
}

function named(key, value) {
  const hasItemsBelow = Array.isArray(value);
  return { lead: hasItemsBelow ? `${key}:` : `${key}: `, value, hasItemsBelow };
}

class Printer {
  labels = new Map();
  surrogates = 0;

  constructor(uses) {
    this.uses = uses;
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
    if (this.uses.get(op) > 1) {
      this.labels.set(op, `%${this.labels.size + 1}`);
      this.write(`${this.labels.get(op)} = `);
    }
    const lead = this.parts.join("");
    if (this.inlineOp(op, WIDTH)) return null;
    this.restart(lead);
    this.write(shapeOf(op).name, op);
    return this.fields(shapeOf(op).fields, valuesOf(op));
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
      if (!(this.uses.get(value) > 1)) return this.inlineOp(value, width);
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
