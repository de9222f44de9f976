// Draws the fixed charts one at a time, so that the controls answer meanwhile, and fits them all to paper.

const undrawn = [...document.querySelectorAll(".chart")];

function drawNext() {
  const chart = undrawn.shift();
  if (chart) draw(chart, ...JSON.parse(chart.nextElementSibling.textContent));
}

function drawInTurn() {
  drawNext();
  if (undrawn.length) setTimeout(drawInTurn, 20);
  else document.body.dataset.drawn = "all";
}

addEventListener("beforeprint", () => {
  while (undrawn.length) drawNext();
  for (const details of document.querySelectorAll("details")) details.open = true;
  for (const picture of document.querySelectorAll(".main-svg")) {
    const [width, height] = ["width", "height"].map((name) => picture.getAttribute(name));
    picture.setAttribute("viewBox", `0 0 ${width} ${height}`);
    picture.closest(".js-plotly-plot").style.setProperty("--shape", width / height);
  }
});

addEventListener("afterprint", () => {
  for (const picture of document.querySelectorAll(".main-svg")) picture.removeAttribute("viewBox");
});

setTimeout(drawInTurn);
