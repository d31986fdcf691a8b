// What the pane can show: a stage, a rule's firings, or one firing.
// Each function fills it and its toolbar, and returns a `note`, and a `viewer` to search in.

// `base` is the pane's address.
function fillPane(base) {
  const [index] = base.step ? findFirings(({ step }) => step === base.step) : [];
  if (index !== undefined) return showStep(base, firingAt(index));
  return base.rule === undefined ? showStage(base) : showRule(base);
}

function showRule(base) {
  const isWanted = ({ view, rule }) =>
    rule === base.rule && (view === base.view || base.view === 0);
  const count = run.views[base.view].counts.find(([rule]) => rule === base.rule)?.[1] ?? 0;
  const scope = base.view ? run.views[base.view].title : "the whole run";
  const indices = findFirings(isWanted);
  fill(
    byId("heading"),
    ruleName(base.rule),
    element("small", {}, `${counted(count, "firing")} in ${scope}`),
  );
  const viewer = new FiringList(indices, base);
  fill(
    byId("modes"),
    link({ view: base.view }, base.view ? "Back to the stage" : "Back to the input"),
    indices.length > 1 && [
      element("button", { onclick: () => viewer.showFirst() }, "First"),
      element("button", { onclick: () => viewer.showLast() }, "Last"),
    ],
  );
  const pattern = run.patterns[base.rule];
  fill(
    byId("pane"),
    pattern &&
      element(
        "p",
        { id: "pattern" },
        element("small", {}, "pattern"),
        element("code", {}, pattern),
      ),
    viewer.element,
  );
  return { viewer, note: indices.length < count ? limitNote(base.view) : "" };
}

function showStep(base, { step, view, rule, op, result }) {
  const title = [`step ${step}: `, link({ view, rule }, ruleName(rule))];
  return { ...showIr(base, title, [op], result), rule };
}

function showStage(base) {
  const { title, before, after } = run.views[base.view];
  if (after !== null && after !== before) return showIr(base, title, [before], [after]);
  const remark = after === null ? "failed on this input" : base.view > 0 && "no change";
  return showIr(base, title, null, [before], remark);
}

// With no `before` there is nothing to compare.
function showIr(base, title, before, after, remark) {
  const isDiff = before && !base.plain;
  const [old, lines] = isDiff ? printSides(before, after) : [null, printOps(after)];
  const rows = isDiff ? compareSides(old, lines) : plainRows(lines);
  const viewer = new Viewer(rows, base);
  const summary = isDiff ? tally(rows) : remark || counted(lines.length, "line");
  const modes = ["Changes", "Plain IR"].map((name, plain) => {
    const ariaCurrent = Boolean(plain) === Boolean(base.plain) ? "true" : null;
    return element("a", { className: plain ? "plain" : "changes", ariaCurrent }, name);
  });
  fill(byId("heading"), title, element("small", {}, summary));
  fill(
    byId("modes"),
    before && modes,
    element("button", { onclick: () => save(lines, base, after) }, "Save"),
  );
  fill(byId("pane"), viewer.element);
  const limit = `Over ${figure(MOST_AS_TEXT)} lines in a row with no op in common are not compared.`;
  return { viewer, note: rows.isRough ? limit : "" };
}

// Both modes keep what is marked, and the history.
function aimModes(state) {
  for (const each of byId("modes").querySelectorAll(".changes, .plain")) {
    each.href = address({ ...state, plain: each.matches(".plain") ? 1 : undefined });
  }
}

function tally(rows) {
  const count = (kind) => rows.filter((row) => row.kind === kind).length;
  const moved = count("moved") ? `, ${figure(count("moved"))} moved` : "";
  return `+${figure(count("added"))} −${figure(count("removed"))}${moved}`;
}

const STRING = /'[^'\\]*(?:\\.[^'\\]*)*'|"[^"\\]*(?:\\.[^"\\]*)*"/g;
const OPAQUE = /<[^\s<>]+>/g;

// Outside a string, `<` starts data that is opaque or shortened, and that `opt` cannot read back.
function save(lines, { view, step }, roots) {
  const download = step ? `step-${step}.ir` : `${run.views[view].file}.ir`;
  const described = lines
    .filter(({ text }) => text.includes("<"))
    .map(({ text }) => text.replace(STRING, ""))
    .join("\n");
  const say = (text) => (byId("note").textContent = text);
  if (described.replace(OPAQUE, "").includes("<")) {
    const stop = step ? `--stop-at-step ${step}` : run.views[view].stop;
    const why = "Not saved: the page only describes long or encoded data.";
    return say(`${why} For the whole program, run opt with ${stop} -o ${download}`);
  }
  if (roots.length !== 1)
    return say(`Not saved: a file holds one op, and this step gave ${roots.length}.`);
  if (described.includes("<")) say("The saved text cannot be read back, since it has Opaque data.");
  const text = lines.map((line) => `${indentOf(line)}${line.text}\n`).join("");
  element("a", { download, href: URL.createObjectURL(new Blob([text])) }).click();
}
