// The table of runs: sorted by a click on a heading, filtered by words, and shown a page at a time.

const RUNS_A_PAGE = 25;
const MOST_PRINTED = 300;
const byText = new Intl.Collator("en", { numeric: true }).compare;
const listing = { column: 0, sign: 1, first: 0, sorted: runs };

// A continuous level is placed by its nearest level, and then by its own number.
const levelKey = (run, mode) => (run.written[mode] === "" ? null : [
  run.index && axes[mode].placed[run.index[mode]] ? axes[mode].place[run.index[mode]] : Infinity,
  Number(run.written[mode].replace(",", ".")),
]);
const noteOf = (run) => [...run.remarks, run.note].filter(Boolean).join("; ");

// A key is a list of numbers, and ties go by text. A run whose key is null comes last either way.
const columns = [
  { name: "row", text: (run) => String(run.row), key: (run) => [run.row] },
  ...(runs.some((run) => run.name) ? [{ name: "name", text: (run) => run.name, key: () => [] }] : []),
  ...axes.map(({ name }, mode) => ({ name, text: (run) => run.written[mode], key: (run) => levelKey(run, mode) })),
  ...targets.map(({ name, maximize, digits }, target) => ({
    name,
    firstSign: maximize ? -1 : 1,
    text: ({ values }) => (values[target] === null ? "" : formatted(values[target], Math.max(digits, 7))),
    key: ({ values }) => (values[target] === null ? null : [values[target]]),
  })),
  { name: "state", text: (run) => run.state, key: () => [] },
  { name: "note", text: noteOf, key: (run) => (noteOf(run) ? [] : null) },
];
const headings = columns.map(({ name }, column) => (
  element("th", { scope: "col" }, element("button", { onclick: () => sortRuns(column) }, name))
));

function sortRuns(column) {
  const { key, text, firstSign = 1 } = columns[column];
  const sign = column === listing.column ? -listing.sign : firstSign;
  const keyed = runs.map((run) => ({ run, key: key(run), text: text(run) }));
  keyed.sort((a, b) => {
    if (!a.key || !b.key) return !a.key - !b.key;
    return sign * (a.key.map((part, at) => part - b.key[at]).find(Boolean) ?? byText(a.text, b.text));
  });
  Object.assign(listing, { column, sign, sorted: keyed.map(({ run }) => run) });
  showRuns(0);
}

const textsOf = (run) => (run.texts ??= columns.map(({ text }) => text(run)));

// A word may be part of any entry. A number must be a whole entry, and so must the level in "depth=4".
function matcher(term) {
  const [, name, wanted] = term.match(/^(?:([^=]+)=)?(.*)$/);
  const named = [...columns.keys()].filter((at) => columns[at].name.toLowerCase().split(" ").at(-1) === name);
  const equals = (text) => text.toLowerCase() === wanted || (text !== "" && Number(text) === Number(wanted));
  if (named.length) return (texts) => !wanted || named.some((at) => equals(texts[at]));
  if (!Number.isNaN(Number(term))) return (texts) => texts.some((text) => equals(text) || text.split(" ").includes(term));
  const isInName = columns.some((column) => column.name.toLowerCase().split(" ").slice(0, -1).includes(term));
  return (texts) => (isInName && byId("filter").value.includes("=")) || texts.some((text) => text.toLowerCase().includes(term));
}

function matchingRuns() {
  const matchers = byId("filter").value.toLowerCase().replace(/\s*=\s*/g, "=").split(/\s+/).filter(Boolean).map(matcher);
  return listing.sorted.filter((run) => matchers.every((matches) => matches(textsOf(run))));
}

function showRuns(first, count = RUNS_A_PAGE) {
  const matching = matchingRuns();
  if (first < 0 || (first && first >= matching.length)) return;
  listing.first = first;
  const shown = matching.slice(first, first + count);
  byId("run-table").tBodies[0].replaceChildren(...shown.map((run) => {
    const className = run.isOutlier ? "outlier" : run.state === "done" ? "" : "unfinished";
    return element("tr", { className }, ...textsOf(run).map((text) => element("td", { className: text.length > 24 ? "long" : "" }, text)));
  }));
  headings.forEach((heading, column) => {
    heading.ariaSort = column !== listing.column ? null : listing.sign > 0 ? "ascending" : "descending";
  });
  const [from, to, all] = [first + 1, first + shown.length, matching.length].map((count) => count.toLocaleString("en"));
  byId("shown").textContent = shown.length ? `Runs ${from} to ${to} of ${all}` : "No run matches.";
  // Unlike `disabled`, this leaves the keyboard's focus on the button.
  byId("earlier").ariaDisabled = first === 0;
  byId("later").ariaDisabled = first + shown.length === matching.length;
}

byId("run-table").tHead.append(element("tr", {}, ...headings));
byId("filter").oninput = () => showRuns(0);
byId("earlier").onclick = () => showRuns(listing.first - RUNS_A_PAGE);
byId("later").onclick = () => showRuns(listing.first + RUNS_A_PAGE);
addEventListener("beforeprint", () => showRuns(0, MOST_PRINTED));
addEventListener("afterprint", () => showRuns(0));
showRuns(0);
