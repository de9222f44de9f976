// Saves a chart as a picture, and a table as CSV.

const fileName = (title) => title.replace(/[^\p{L}\p{N}]+/gu, "-").slice(0, 60);
const saveButton = (text, title, onclick) => element("button", { onclick, ariaLabel: `Save ${title} as ${text}` }, text);
const saveBar = (...buttons) => element("span", { className: "save on-screen" }, ...buttons);

function pictureButtons(chart, title) {
  const save = (format) => {
    const layout = { ...chart.layout, title: { text: plain(title(), 110), font: { size: 14 } }, margin: { l: 20, r: 20, t: 80, b: 20 } };
    const size = { width: 960, height: Math.max(540, chart.clientHeight), scale: format === "png" ? 2 : 1 };
    Plotly.downloadImage({ data: chart.data, layout }, { format, filename: fileName(title()), ...size });
  };
  return saveBar(...["png", "svg"].map((format) => saveButton(format.toUpperCase(), "the chart", () => save(format))));
}

// As `inert` in Python: a spreadsheet must not run a user's text.
const inert = (text) => (/^[=+\-@\t\r]/.test(text) && !/^(-|[-+][0-9.,]+(e[-+]?[0-9]+)?%?)$/i.test(text) ? `'${text}` : text);

function tableButton(title, rows) {
  return saveBar(saveButton("CSV", title, () => {
    const lines = rows().map((row) => row.map((text) => `"${inert(text).replaceAll('"', '""')}"`).join(","));
    const href = URL.createObjectURL(new Blob([`\ufeff${lines.join("\r\n")}\r\n`], { type: "text/csv" }));
    element("a", { href, download: `${fileName(title)}.csv` }).click();
  }));
}

for (const chart of document.querySelectorAll(".chart")) {
  const caption = chart.previousElementSibling;
  const title = caption.textContent;
  caption.prepend(pictureButtons(chart, () => title));
}
byId("fixed").before(pictureButtons(byId("map"), () => byId("fixed").textContent));

for (const table of document.querySelectorAll("table[data-title]")) {
  const rows = () => [...table.rows].map((row) => [...row.cells].filter((cell) => !cell.ariaHidden).map((cell) => cell.textContent));
  (table.closest(".scroll") ?? table).after(tableButton(table.dataset.title, rows));
}
byId("later").after(tableButton("runs", () => [columns.map(({ name }) => name), ...matchingRuns().map(textsOf)]));
