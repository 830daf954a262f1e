"use strict";

const theme = JSON.parse(document.getElementById("theme").textContent);

// Draw a Vega-Lite specification at the width of its element.
async function drawChart(element, spec) {
  const width = element.parentElement.clientWidth;
  for (const view of spec.vconcat ?? [spec]) view.width = width;
  spec.autosize = { type: "fit-x", contains: "padding" };
  const config = structuredClone(theme);
  config.axisY = { labelLimit: Math.max(90, width * 0.3) };
  config.title.limit = width - 10;
  if (width < 480) config.axisQuantitative.tickCount = config.axisTemporal.tickCount = 4;
  element.drawing?.finalize();
  element.drawing = await vegaEmbed(element, spec, {
    config,
    mode: "vega-lite",
    renderer: "svg",
    actions: false,
    defaultStyle: false,
  });
}

async function drawPanels() {
  for (const panel of document.querySelectorAll(".panel")) {
    if (panel.drawnAt === panel.clientWidth) continue;
    panel.drawnAt = panel.clientWidth;
    const spec = JSON.parse(panel.lastElementChild.textContent);
    // One chart that fails must not blank those after it.
    await drawChart(panel.firstElementChild, spec).catch(console.error);
    await new Promise((resume) => setTimeout(resume));
  }
  document.body.dataset.drawn = "true";
}

let drawing = drawPanels();
let resizing;
addEventListener("resize", () => {
  clearTimeout(resizing);
  resizing = setTimeout(() => (drawing = drawing.then(drawPanels)), 200);
});

for (const tabs of document.querySelectorAll(".tabs")) {
  const buttons = [...tabs.querySelectorAll(".choices button")];
  const panes = tabs.querySelectorAll(".pane");
  for (const chosen of buttons) {
    chosen.addEventListener("click", () =>
      buttons.forEach((button, place) => {
        button.setAttribute("aria-pressed", button === chosen);
        panes[place].classList.toggle("away", button !== chosen);
      }),
    );
  }
}

addEventListener("beforeprint", () => (document.querySelector("footer details").open = true));
