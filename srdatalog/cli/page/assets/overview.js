// The pipeline, the diagnostics, and the rules of a view.

function drawPipeline() {
  const hasError = run.diagnostics.some(({ severity }) => severity === "error");
  const failed = hasError ? run.views.length - 1 : null;
  const box = (title, detail) => [element("b", {}, title), element("small", {}, detail)];
  const ran = run.views.map(({ title, kind, dialects, counts, seconds }, view) => {
    const firings = counted(
      counts.reduce((sum, [, count]) => sum + count, 0),
      "firing",
    );
    const detail = view
      ? `${firings}, ${figure(Number((seconds * 1000).toFixed(1)))} ms`
      : dialects;
    const className = `box ${kind}${view === failed ? " failed" : ""}`;
    return element("a", { className, href: address({ view }) }, box(title, detail));
  });
  const notRun = run.notRun.map((title) =>
    element("span", { className: "box skipped" }, box(title, "not run")),
  );
  return [...ran, ...notRun].map((each, n) => [
    n > 0 && element("i", { ariaHidden: "true" }),
    each,
  ]);
}

function drawDiagnostics() {
  const cards = run.diagnostics.map(({ severity, text, place, related, view, op }, diagnostic) => {
    const parts = [[text, place], ...related].map(([words, at]) => [
      element("pre", {}, words),
      sourceExcerpt(at),
    ]);
    const body = run.views.length ? link({ view, diagnostic }, parts) : element("div", {}, parts);
    const toHistory =
      op !== null &&
      run.views.length > 0 &&
      link({ view, diagnostic, op }, "Where its op came from");
    return element("div", { className: `diagnostic ${severity}` }, body, toHistory);
  });
  const traceback = [
    element("h2", {}, "Traceback"),
    element("pre", { id: "traceback" }, run.traceback),
  ];
  return [
    run.error && [
      element("h2", {}, "Error"),
      element("div", { className: "diagnostic error" }, element("pre", {}, run.error)),
    ],
    cards.length > 0 && element("h2", {}, "Diagnostics"),
    cards,
    run.diagnosticsLeftOut > 0 &&
      element("p", {}, `${figure(run.diagnosticsLeftOut)} more are not listed.`),
    run.traceback && traceback,
  ];
}

function drawRules(view) {
  const rows = run.views[view].counts.map(([rule, count]) => {
    const cells = [element("span", {}, ruleName(rule)), element("span", {}, figure(count))];
    const hasMore = count > 0 || rule in run.patterns;
    return element("li", {}, hasMore ? link({ view, rule }, cells) : element("div", {}, cells));
  });
  return (
    rows.length > 0 && [
      element("h2", {}, view ? "Firings in this stage" : "Firings in all"),
      element("ul", {}, rows),
      element("p", {}, "Click a rule for its firings, and an op for where it came from."),
    ]
  );
}
