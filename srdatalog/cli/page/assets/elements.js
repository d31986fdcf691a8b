// Small parts of the page, and its addresses. Text is only ever added as text.

const byId = (id) => document.getElementById(id);
const figure = (number) => number.toLocaleString("en");
const counted = (number, noun) => `${figure(number)} ${noun}${number === 1 ? "" : "s"}`;

// Children may be text, elements or arrays of them. Those that are false or null are left out.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  fill(made, ...children);
  return made;
}

function fill(parent, ...children) {
  const content = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) if (child) content.append(child);
  parent.replaceChildren(content);
}

// The address holds the state: `#2` is the second stage that ran. These may follow it:
//   &plain=1        its IR alone            &op=7           the history of an op
//   &rule=3         a rule's firings        &at=7           an op to mark
//   &step=14        one firing              &diagnostic=0   a diagnostic, with its op marked
//   &use=1          a shared op's later use &old=1          a use in the text before the change
function address({ view, ...more }) {
  const given = Object.entries(more).filter(([, value]) => value !== undefined);
  return `#${view}${given.map(([key, value]) => `&${key}=${value}`).join("")}`;
}

function currentState() {
  const [first] = run.diagnostics;
  const start = first?.severity === "error" ? { view: first.view, diagnostic: 0 } : { view: 0 };
  const [view, ...more] = (location.hash || address(start)).slice(1).split("&");
  const given = new URLSearchParams(more.join("&"));
  const number = (key) => (/^\d+$/.test(given.get(key)) ? Number(given.get(key)) : undefined);
  const index = (key, list) => (number(key) < list.length ? number(key) : undefined);
  return {
    view: Number(view) in run.views ? Number(view) : 0,
    plain: number("plain"),
    rule: index("rule", run.rules),
    step: number("step"),
    op: index("op", rowStarts),
    use: number("use"),
    old: number("old"),
    at: index("at", rowStarts),
    diagnostic: index("diagnostic", run.diagnostics),
  };
}

const link = (state, ...children) => element("a", { href: address(state) }, children);

// A rule's id, which may be broken after its colons.
function ruleName(rule) {
  return run.rules[rule].split(/(?<=:)/).map((part) => [part, element("wbr")]);
}

function markCurrent(parent, state) {
  for (const each of parent.querySelectorAll("a")) {
    each.ariaCurrent = each.hash === address(state) ? "true" : null;
  }
}
