// What every part of the page uses. A user's text reaches the page only through `element` and `plain`.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const { axes, targets } = data;
const runs = data.runs.map(([row, name, written, index, state, values, note, remarks]) => (
  { row, name, written, index, state, values, note, remarks, isOutlier: remarks[0]?.startsWith("outlier") }
));

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// For plotly.js, which reads tags and entities in all its text.
function plain(text, letters = 40) {
  const all = [...text];
  const cut = all.length > letters ? [...all.slice(0, letters / 2), "…", ...all.slice(1 - letters / 2)] : all;
  return cut.join("").replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

function formatted(value, digits) {
  const size = Math.abs(value);
  if (size >= 10 ** digits && size < 1e15) return value.toFixed(0);
  const rounded = Number(value.toPrecision(digits));
  return size && (size < 1e-4 || size >= 1e15) ? rounded.toExponential() : String(rounded);
}

function draw(container, traces, layout) {
  const axis = (own) => ({
    automargin: true, zeroline: false, gridcolor: "#e9edf2", exponentformat: "e", minorloglabels: "complete",
    ticklabeloverflow: "allow", ...own,
    title: { standoff: 8, ...own?.title },
  });
  const whole = {
    font: { family: "system-ui, sans-serif", size: 12, color: "#3c4756" },
    margin: { l: 10, r: 10, t: 10, b: 10 },
    hovermode: "closest",
    hoverlabel: { bgcolor: "#fff", bordercolor: "#8b96a3", font: { color: "#1b2430" }, align: "left" },
    // On a touch screen, dragging must scroll the page.
    dragmode: matchMedia("(pointer: fine)").matches && "zoom",
    ...layout,
    legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom", ...layout.legend },
    xaxis: axis(layout.xaxis),
    yaxis: axis(layout.yaxis),
  };
  const settings = { displayModeBar: false, responsive: true, showTips: false, typesetMath: false };
  return Plotly.react(container, traces, whole, settings);
}
