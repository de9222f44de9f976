// The what-if panel and the heat map, which share one setting.

const MOST_MAP_LEVELS = 120;
const MOST_MARKS_ALONG = 20;
const view = {
  setting: data.centres[0][1],
  pair: data.byImportance.slice(0, 2).sort((a, b) => offered(b).length - offered(a).length), // Across, and up.
  target: 0,
  levels: [], // Of the map's two axes.
  rows: [], // Of the map's cells, by up and across.
};
const menus = axes.map((_, mode) => element("select", { onchange: (event) => choose({ [mode]: Number(event.target.value) }) }));
const presets = data.centres.map(([name, centre]) => element("button", { onclick: () => show(centre) }, name));

const option = (value, text) => element("option", { value }, text);
const assignment = (mode, level) => `${axes[mode].name} = ${label(mode, level)}`;
const differing = (setting, other) => [...axes.keys()].filter((mode) => setting[mode] !== other[mode]);

// Takes new levels by axis, and switches other axes on or off as they require.
function choose(levels) {
  const wanted = Object.assign([...view.setting], levels);
  const pinned = Object.keys(levels).map(Number);
  const near = settingOf(nearestRow(wanted, pinned));
  show(wanted.map((level, mode) => (!pinned.includes(mode) && isSwitch(mode, level, near[mode]) ? near[mode] : level)), pinned);
}

function show(setting, pinned = []) {
  view.setting = setting;
  menus.forEach((menu, mode) => { menu.value = setting[mode]; });
  presets.forEach((button, at) => button.setAttribute("aria-pressed", !differing(setting, data.centres[at][1]).length));
  showAnswer(pinned);
  showMap();
}

// The value, and what kind of value it is.
function described(row, target) {
  const [value, low, high] = answerOf(row, target).map((number) => formatted(number, targets[target].digits));
  if (!measuredRows[target].has(row)) return [value, `Predicted; 90% interval ${low} to ${high}`];
  const where = axes.some((axis) => axis.continuous) ? "Measured near here" : "Measured";
  return [value, low === high ? where : `${where}; the runs range from ${low} to ${high}`];
}

function remarksOn(setting) {
  const here = runsAt(setting);
  const lines = here.slice(0, 4).map((run) => `Row ${run.row}: ${[run.name, run.state, run.note, ...run.remarks].filter(Boolean).join(", ")}`);
  if (here.length > 4) lines.push(`and ${here.length - 4} more rows`);
  const retired = [...axes.keys()].filter((mode) => axes[mode].retired.includes(setting[mode]));
  return [...lines, ...retired.map((mode) => `${assignment(mode, setting[mode])} is no longer offered`)];
}

function showAnswer(pinned) {
  const row = nearestRow(view.setting, pinned);
  const near = settingOf(row);
  const changes = differing(view.setting, near).map((mode) => assignment(mode, near[mode]));
  const lines = [];
  if (changes.length) {
    const why = data.isWhole ? "This combination cannot exist." : "This page does not hold this setting.";
    const go = () => { show(near); menus[pinned[0] ?? 0].focus(); };
    lines.push(
      element("p", { className: "warning" }, `${why} The nearest has ${changes.join(", ")}:`),
      element("button", { className: "on-screen", onclick: go }, "Go to the nearest"),
    );
  }
  targets.forEach(({ name, best }, target) => {
    const [value, kind] = described(row, target);
    lines.push(
      element("p", {}, element("b", { className: changes.length ? "" : "big" }, value), " ", name),
      element("p", { className: "quiet" }, kind, element("br", {}), `The best measured is ${best}`),
    );
  });
  byId("answer").replaceChildren(...lines, ...remarksOn(near).map((line) => element("p", { className: "quiet" }, line)));
}

// The levels around the chosen one, if there are too many to draw.
function windowed(levels, mode) {
  const first = Math.min(levels.indexOf(view.setting[mode]) - MOST_MAP_LEVELS / 2, levels.length - MOST_MAP_LEVELS);
  return levels.slice(Math.max(first, 0)).slice(0, MOST_MAP_LEVELS);
}

// Where a level lies on the map: on its column, between two if it has an order, or nowhere.
function position(side, level) {
  const [levels, mode] = [view.levels[side], view.pair[side]];
  if (mode === undefined) return 0;
  if (levels.includes(level)) return levels.indexOf(level);
  const { place, placed } = axes[mode];
  const after = levels.findIndex((each) => place[each] > place[level]);
  if (after < 1 || ![level, levels[after - 1], levels[after]].every((each) => placed[each])) return null;
  return after - (place[levels[after]] - place[level]) / (place[levels[after]] - place[levels[after - 1]]);
}
const pointOf = (setting) => [0, 1].map((side) => position(side, setting[view.pair[side]]));

function showMap() {
  const { pair, target } = view;
  const { centre, levels } = planeNear(view.setting, pair);
  view.levels = levels.map((each, side) => windowed(each, pair[side]));
  const found = rowsOfPlane(centre, pair, target);
  const rows = (view.levels[1] ?? [null]).map((up) => view.levels[0].map((across) => (
    found.get(String([across, up].slice(0, pair.length)))?.row
  )));
  view.rows = rows;
  describeMap(centre);
  const [x, y] = pointOf(view.setting);
  const outline = { type: "rect", x0: x - 0.5, x1: x + 0.5, y0: y - 0.5, y1: y + 0.5 };
  const shapes = [["#fff", 5], ["#1b2430", 2]].map(([color, width]) => ({ ...outline, line: { color, width } }));
  const layout = { xaxis: mapAxis(0), yaxis: mapAxis(1), showlegend: false, dragmode: false, plot_bgcolor: "#f1f3f6" };
  layout.shapes = [x, y].every(Number.isInteger) ? shapes : [];
  return draw(byId("map"), [heatMap(rows, centre), ...marks(rows)], layout);
}

function describeMap(centre) {
  const fixed = [...axes.keys()].filter((mode) => !view.pair.includes(mode) && centre[mode] !== axes[mode].blank);
  const isElsewhere = differing(view.setting, centre).some((mode) => fixed.includes(mode));
  const at = fixed.length ? ` at ${fixed.map((mode) => assignment(mode, centre[mode])).join(", ")}` : "";
  const isCut = view.pair.some((mode, side) => !axes[mode].continuous && view.levels[side].length < axes[mode].labels.length);
  byId("fixed").replaceChildren(
    element("span", { className: "warning" }, isElsewhere ? "The nearest map that this page holds: " : ""),
    `${targets[view.target].name}${at}.${isCut ? " Some levels are left out." : ""}`,
  );
}

function mapAxis(side) {
  const [levels, mode] = [view.levels[side], view.pair[side]];
  if (mode === undefined) return { visible: false, fixedrange: true, range: [-0.5, 0.5] };
  const map = byId("map");
  const room = side ? map.clientHeight / 18 : map.clientWidth / (axes[mode].placed.includes(0) ? 22 : 60);
  const tickvals = [...levels.keys()].filter((at) => at % Math.ceil(levels.length / room) === 0);
  const letters = map.clientWidth < 500 ? 12 : 22;
  return {
    title: { text: plain(axes[mode].name) }, tickvals, ticktext: tickvals.map((at) => plain(axes[mode].brief[levels[at]], letters)),
    range: [-0.5, levels.length - 0.5], fixedrange: true, showgrid: false, ticks: "",
  };
}

const isOutlier = (row, target) => measuredRows[target].has(row) && runsAt(settingOf(row)).some((run) => run.isOutlier);

// For each target, the ends of one colour scale for all its maps.
const colourRanges = targets.map(({ log }, target) => {
  let [least, most] = [Infinity, -Infinity];
  for (let row = 0; row < heldCount; row++) {
    const value = numbers[3 * target * heldCount + row];
    if (!(log && value <= 0) && !isOutlier(row, target)) [least, most] = [Math.min(least, value), Math.max(most, value)];
  }
  return log ? [least, most].map(Math.log10) : [least, most];
});

function heatMap(rows, centre) {
  const { name, maximize, log, low, high } = targets[view.target];
  const each = (answer) => rows.map((line) => line.map((row) => (row === undefined ? null : answer(row))));
  const z = each((row) => {
    let [value] = answerOf(row, view.target);
    if (isOutlier(row, view.target) || (log && value <= 0)) value = Math.min(Math.max(value, low), high);
    return log ? Math.log10(value) : value;
  });
  const hover = (row) => {
    const [setting, [value, kind]] = [settingOf(row), described(row, view.target)];
    const shown = new Set([...view.pair, ...differing(setting, centre)]);
    const lines = [kind, ...[...shown].map((mode) => assignment(mode, setting[mode])), ...remarksOn(setting)];
    return [`<b>${plain(name)}: ${value}</b>`, ...lines.map((line) => plain(line, 70))].join("<br>");
  };
  // Only the cell that is pointed at needs its text, and a map may have ten thousand.
  const text = each((row) => ({ toString: () => hover(row) }));
  const [zmin, zmax] = colourRanges[view.target];
  const colorbar = { thickness: 12, outlinewidth: 0, xpad: 4, exponentformat: "e" };
  if (log && zmin < zmax) {
    colorbar.tickvals = [0, 1, 2, 3, 4].map((step) => zmin + (zmax - zmin) * step / 4);
    colorbar.ticktext = colorbar.tickvals.map((tick) => formatted(10 ** tick, zmax - zmin > 0.1 ? 3 : 5));
  }
  return {
    type: "heatmap", z, text, hoverinfo: "text", hoverongaps: false, colorscale: "Viridis", reversescale: !maximize, colorbar,
    showscale: zmin < zmax, ...(zmin < zmax ? { zmin, zmax } : {}), ...(Math.max(rows.length, rows[0].length) <= 20 ? { xgap: 1, ygap: 1 } : {}),
  };
}

function marks(rows) {
  const [measured, unscored, doubtful, elsewhere, failed] = [[], [], [], new Map(), new Map()];
  rows.forEach((line, up) => line.forEach((row, across) => {
    if (row === undefined) return;
    if (measuredRows[view.target].has(row)) measured.push([across, up]);
    if (isOutlier(row, view.target)) doubtful.push([across, up]);
    if (runsAt(settingOf(row)).some((run) => ["failed", "pruned"].includes(run.state))) unscored.push([across, up]);
  }));
  const showsOthers = byId("elsewhere").checked;
  for (const run of runs.filter(({ index, state }) => index && (state === "failed" || (showsOthers && state === "done")))) {
    const point = pointOf(run.index);
    // One mark stands for all those in its part of the map, since thousands would be slow to draw.
    const part = point.map((at, side) => Math.floor(at * MOST_MARKS_ALONG / (view.levels[side]?.length ?? 1)));
    if (!point.includes(null)) (run.state === "done" ? elsewhere : failed).set(String(part), point);
  }
  const size = rows.flat().length > 1500 ? 5 : 9;
  const trace = (name, points, marker) => ({
    name, mode: "markers", hoverinfo: "skip", x: points.map(([x]) => x), y: points.map(([, y]) => y),
    marker: { size, color: "#1b2430", line: { color: "#fff", width: 1.5 }, ...marker },
  });
  return [
    trace("elsewhere", [...elsewhere.values()], { size: 6, color: "#ffffff80", line: { color: "#1b2430", width: 0.7 } }),
    trace("measured", measured, {}),
    trace("unscored", unscored, { symbol: "x", size: size + 3 }),
    trace("failed", [...failed.values()].map(([x, y]) => [x + 0.25, y + 0.25]), { symbol: "x", color: "#d55e00" }),
    trace("doubtful", doubtful, { symbol: "diamond", color: "#d55e00", size: size + 5 }),
  ];
}

// Makes the map's cell at these positions the setting.
function pick(across, up) {
  const row = view.rows[up]?.[across];
  if (row !== undefined) show(settingOf(row));
}

function step(event) {
  const move = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowDown: [0, -1], ArrowUp: [0, 1] }[event.key];
  if (!move || event.altKey) return;
  event.preventDefault();
  let [across, up] = pointOf(view.setting).map((at) => Math.round(at ?? 0));
  do [across, up] = [across + move[0], up + move[1]];
  while (view.rows[up] && across in view.rows[up] && view.rows[up][across] === undefined);
  pick(across, up);
}

function startExplorer() {
  byId("presets").append(...presets);
  axes.forEach(({ name, labels, continuous }, mode) => {
    const levels = offered(mode);
    for (const level of levels) menus[mode].append(option(level, label(mode, level)));
    const part = levels.length < labels.length ? `${levels.length} of ${labels.length} levels` : "";
    const note = continuous ? `continuous, at ${levels.length} points` : part;
    byId("setting").append(element("label", {}, element("span", {}, name, element("small", {}, note)), menus[mode]));
  });
  const sides = [byId("across"), byId("up")];
  sides.forEach((menu, side) => {
    menu.parentElement.hidden = view.pair.length < 2;
    menu.append(...[...data.byImportance].sort((a, b) => a - b).map((mode) => option(mode, axes[mode].name)));
    menu.value = view.pair[side];
    menu.onchange = () => {
      if (Number(menu.value) === view.pair[1 - side]) sides[1 - side].value = view.pair[side];
      view.pair = sides.map((each) => Number(each.value));
      showMap();
    };
  });
  byId("colour").append(...targets.map(({ name }, target) => option(target, name)));
  byId("colour").onchange = (event) => { view.target = Number(event.target.value); showMap(); };
  byId("elsewhere").onchange = showMap;
  byId("map").onkeydown = step;
  show(view.setting);
  byId("map").on("plotly_click", ({ points: [{ x, y }] }) => pick(x, y));
}

startExplorer();
