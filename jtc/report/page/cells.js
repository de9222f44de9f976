// The cells that the page holds. A setting is a level's number for each axis, and a row is a held cell's number.

function unpacked({ type, bytes }) {
  const kinds = { uint8: Uint8Array, uint16: Uint16Array, uint32: Uint32Array, float32: Float32Array, float64: Float64Array };
  const text = atob(bytes);
  const raw = new Uint8Array(text.length);
  for (let at = 0; at < raw.length; at++) raw[at] = text.charCodeAt(at);
  return new kinds[type](raw.buffer);
}

const index = unpacked(data.index);
const numbers = unpacked(data.numbers);
const order = axes.length;
const heldCount = index.length / order;
const measuredRows = targets.map((target) => new Set(target.measured));

const runsByCell = new Map();
for (const run of runs.filter((each) => each.index)) {
  const key = String(run.index);
  runsByCell.has(key) ? runsByCell.get(key).push(run) : runsByCell.set(key, [run]);
}

const settingOf = (row) => Array.from(index.subarray(row * order, (row + 1) * order));
const runsAt = (setting) => runsByCell.get(String(setting)) ?? [];
const label = (mode, level) => axes[mode].labels[level] || "(unused)";
const inOrder = (mode, levels) => [...levels].sort((a, b) => axes[mode].place[a] - axes[mode].place[b]);
const offered = (mode) => inOrder(mode, axes[mode].fine ?? axes[mode].labels.keys());

// The value, and the ends of its interval.
const answerOf = (row, target) => [0, 1, 2].map((part) => numbers[(3 * target + part) * heldCount + row]);

// Whether two levels differ only because one of them switches the axis off.
const isSwitch = (mode, a, b) => a !== b && (a === axes[mode].blank || b === axes[mode].blank);

function distance(mode, a, b) {
  const { place, placed } = axes[mode];
  if (a === b) return 0;
  if (isSwitch(mode, a, b)) return 0.001;
  return 0.1 + (placed[a] && placed[b] ? Math.abs(place[a] - place[b]) / place.length : 1);
}

// The row most like a setting. It keeps the levels of the `pinned` axes if it can.
function nearestRow(setting, pinned = []) {
  const costs = axes.map((axis, mode) => axis.labels.map((_, level) => (
    distance(mode, setting[mode], level) + (pinned.includes(mode) && level !== setting[mode] ? 1000 : 0)
  )));
  let [best, least] = [0, Infinity];
  for (let row = 0; row < heldCount && least; row++) {
    let cost = 0;
    for (let mode = 0; mode < order; mode++) cost += costs[mode][index[row * order + mode]];
    if (cost < least) [best, least] = [row, cost];
  }
  return best;
}

// The levels that a map of two axes shows, and the setting of the others: the nearest at which a map is held.
function planeNear(setting, pair) {
  const whole = { centre: setting, levels: pair.map(offered) };
  if (data.isWhole) return whole;
  const gap = (other) => setting.reduce((sum, level, mode) => (
    sum + (pair.includes(mode) ? 0 : distance(mode, level, other[mode]))
  ), 0);
  const planes = data.centres.map(([, centre]) => ({ ...whole, centre }));
  if (pair.every((mode) => axes[mode].lattice.length > 1)) {
    const centre = axes.map(({ lattice }, mode) => {
      const usable = lattice.filter((level) => !isSwitch(mode, level, setting[mode]));
      const away = (level) => distance(mode, level, setting[mode]);
      return usable.reduce((a, b) => (away(b) < away(a) ? b : a), usable[0] ?? lattice[0]);
    });
    planes.push({ centre, levels: pair.map((mode) => inOrder(mode, axes[mode].lattice)) });
  }
  return planes.reduce((a, b) => (gap(b.centre) < gap(a.centre) ? b : a));
}

// For each pair of levels, as "across,up", its row. Where the pair switches other axes on or off, the row
// that switches the fewest, and then the best.
function rowsOfPlane(centre, pair, target) {
  const found = new Map();
  const sign = targets[target].maximize ? 1 : -1;
  const fixed = [...axes.keys()].filter((mode) => !pair.includes(mode));
  rows: for (let row = 0; row < heldCount; row++) {
    let switches = 0;
    for (const mode of fixed) {
      const level = index[row * order + mode];
      if (level === centre[mode]) continue;
      if (!isSwitch(mode, level, centre[mode])) continue rows;
      switches++;
    }
    const key = String(pair.map((mode) => index[row * order + mode]));
    const [rival, score] = [found.get(key), sign * answerOf(row, target)[0]];
    if (!rival || (switches - rival.switches || rival.score - score) < 0) found.set(key, { row, switches, score });
  }
  return found;
}
