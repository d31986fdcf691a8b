"use strict";
// The address holds the state: #2 is the second stage, and #2:14 is line 14 of its result.
const CONTEXT = 4; // Unchanged lines shown around a change.
const REMOVED = 8; // A long removal is folded after this many lines, so that its successor shows.
const AT_ONCE = 600; // Lines drawn at first, and for each click on a fold.

const read = (id) => JSON.parse(document.getElementById(id).textContent);
const views = read("views");
const pane = document.getElementById("ir");
let current = null;

function element(tag, className, text) {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

// Each row has a kind (same, removed or added), its text, and its line number in the result.
function rowsOf(view) {
  const after = read(`ir-${view.new}`);
  const before = view.common ? read(`ir-${view.old}`) : after;
  const common = view.common ?? [[0, 0, after.length]];
  const rows = [];
  let i = 0;
  let j = 0;
  for (const [nextI, nextJ, length] of [...common, [before.length, after.length, 0]]) {
    while (i < nextI) rows.push({ kind: "removed", text: before[i++], line: 0 });
    while (j < nextJ) rows.push({ kind: "added", text: after[j++], line: j });
    for (i += length; j < nextJ + length; ) rows.push({ kind: "same", text: after[j++], line: j });
  }
  return rows;
}

// Open a small program whole, and a large one at the start of each change.
function firstShown(rows, changed) {
  const shown = new Uint8Array(rows.length);
  if (!changed || rows.length <= 40) return shown.fill(1, 0, AT_ONCE);
  let run = 0;
  for (let at = 0, left = AT_ONCE; at < rows.length && left > 0; at++) {
    run = rows[at].kind === rows[at - 1]?.kind ? run + 1 : 0;
    if (run >= { same: 0, removed: REMOVED, added: AT_ONCE / 2 }[rows[at].kind]) continue;
    shown.fill(1, Math.max(0, at - CONTEXT), at + CONTEXT + 1);
    left--;
  }
  return shown;
}

function fold(start, end) {
  const changed = current.rows.slice(start, end).filter((row) => row.kind !== "same").length;
  const label = `${(end - start).toLocaleString("en")} more`;
  const detail = changed ? `, ${changed.toLocaleString("en")} changed` : "";
  const button = element("button", "fold", `${label} line${end - start > 1 ? "s" : ""}${detail}`);
  button.onclick = () => {
    current.shown.fill(1, start, Math.min(end, start + AT_ONCE));
    draw();
  };
  return button;
}

function draw() {
  const { rows, shown, target } = current;
  const drawn = document.createDocumentFragment();
  for (let at = 0; at < rows.length; ) {
    if (shown[at]) {
      const row = element("div", rows[at].kind + (at === target ? " target" : ""), rows[at].text);
      row.dataset.line = rows[at++].line || "";
      drawn.append(row);
    } else {
      const next = shown.indexOf(1, at);
      drawn.append(fold(at, (at = next < 0 ? rows.length : next)));
    }
  }
  pane.replaceChildren(drawn);
}

function show() {
  const start = document.querySelector(".diagnostic.error")?.hash ?? "#0";
  const [wanted, line] = (location.hash || start).slice(1).split(":").map(Number);
  const number = views[wanted] ? wanted : 0;
  const view = views[number];
  const rows = current?.view === view ? current.rows : rowsOf(view);
  const target = line ? rows.findIndex((row) => row.line === line) : -1;
  current = { view, rows, target, shown: firstShown(rows, view.common) };
  if (target >= 0) current.shown.fill(1, Math.max(0, target - 20), target + 21);

  const count = (kind) => rows.filter((row) => row.kind === kind).length.toLocaleString("en");
  const note = view.common ? `+${count("added")} \u2212${count("removed")}` : view.note;
  document.getElementById("heading").replaceChildren(view.title, element("small", "", note ?? ""));
  for (const box of document.querySelectorAll("a.box")) {
    box.classList.toggle("current", box.hash === `#${number}`);
  }
  for (const table of document.querySelectorAll("[data-view]")) {
    table.hidden = Number(table.dataset.view) !== number;
  }
  draw();
  pane.scrollTo(0, 0);
  pane.querySelector(".target")?.scrollIntoView({ block: "center" });
}

addEventListener("hashchange", show);
show();
