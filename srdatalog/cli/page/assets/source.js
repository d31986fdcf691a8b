// A place in the source text.

const SOURCE_WIDTH = 160; // A longer line is cut to the part around the place.

function placeName(place) {
  const [file, line, column] = run.places[place];
  return `${run.files[file]}:${line}:${column}`;
}

const sourceLine = (place) => run.sourceLines[run.places[place][0]][run.places[place][1]] ?? "";

// The line of a place, with the place marked, if the page has the file's text.
function sourceExcerpt(place) {
  if (place === null) return null;
  const [, line, column, endLine, endColumn] = run.places[place];
  const characters = [...sourceLine(place)];
  if (!characters.length) return null;
  const start = Math.max(column, 1) - 1;
  const end = endLine > line ? Infinity : Math.max((endColumn ?? 0) - 1, start + 1);
  const first = characters.length > SOURCE_WIDTH ? Math.max(0, start - SOURCE_WIDTH / 2) : 0;
  const last = first + SOURCE_WIDTH;
  const part = (from, to) => characters.slice(from, Math.min(to, last)).join("");
  const text = [
    first > 0 && "…",
    part(first, start),
    element("mark", {}, part(start, end) || " "),
    part(end, last),
    last < characters.length && "…",
  ];
  return element(
    "div",
    { className: "source" },
    element("small", {}, `${line}`),
    element("code", {}, text),
  );
}
