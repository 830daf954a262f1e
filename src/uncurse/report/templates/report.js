"use strict";

const theme = JSON.parse(document.getElementById("theme").textContent);

const ruler = document.createElement("canvas").getContext("2d");
const textWidth = (text, size) => ((ruler.font = `${size}px ${theme.font}`), ruler.measureText(text).width);

const nameRoom = (width) => width * (width < 480 ? 0.36 : 0.46);

// Names too long for the margin go above their rows, since their ends often tell them apart.
// Returns the width that the names take beside the rows.
function fitNames(view, width) {
  const layers = view.layer.filter(({ encoding }) => encoding.y?.type === "nominal");
  const { scale, axis } = layers[0]?.encoding.y ?? {};
  if (!scale?.domain || scale.type === "point") return 0;
  const size = axis.labelFontSize ?? theme.axisDiscrete.labelFontSize;
  const widest = Math.max(0, ...scale.domain.map((name) => textWidth(name, size)));
  if (widest <= nameRoom(width)) return widest;
  const step = view.height / scale.domain.length;
  const filled = layers.some(({ mark }) => ["bar", "rect"].includes(mark.type));
  const [band, line] = [filled ? step * 0.65 : 12, 21];
  view.height = (band + line) * scale.domain.length;
  for (const { encoding } of layers) {
    const gap = line / (band + line);
    Object.assign(encoding.y.scale, { type: "band", paddingInner: gap, paddingOuter: gap / 2, align: 1 });
    Object.assign(encoding.y.axis, {
      labelAlign: "left",
      labelBaseline: "bottom",
      labelFontSize: 11.5,
      labelLimit: width - 12,
      labelOffset: -band / 2 - 1,
      labelPadding: 0,
    });
  }
  return 0;
}

// A title wraps between words, or after an underscore.
function wrapped(text, size, width) {
  const lines = [""];
  for (const word of text.split(/(?<=[ _])/)) {
    if (lines.at(-1) && textWidth(lines.at(-1) + word, size) > width) lines.push("");
    lines[lines.length - 1] += word;
  }
  return lines;
}

// Draw a Vega-Lite specification at the width of its element.
async function drawChart(element, given) {
  const spec = structuredClone(given);
  const width = element.parentElement.clientWidth;
  for (const view of spec.vconcat ?? [spec]) {
    view.width = width;
    const plotWidth = width - fitNames(view, width);
    const across = view.layer.map(({ encoding }) => encoding.x?.axis).filter((axis) => axis?.title);
    for (const axis of across) axis.title = wrapped(axis.title, theme.axis.titleFontSize, plotWidth * 0.9);
  }
  if (typeof spec.title === "string") spec.title = wrapped(spec.title, theme.title.fontSize, width * 0.9);
  spec.autosize = { type: "fit-x", contains: "padding" };
  const config = structuredClone(theme);
  config.axisDiscrete.labelLimit = nameRoom(width) + 8;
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

function fitTables() {
  for (const scroll of document.querySelectorAll(".scroll")) {
    const overflows = () => scroll.scrollWidth > scroll.clientWidth + 1;
    scroll.classList.remove("stacked");
    const names = scroll.querySelector("th:first-child:not(:only-child)");
    scroll.classList.toggle("stacked", overflows() && names?.offsetWidth > 60);
    scroll.tabIndex = overflows() ? 0 : -1;
  }
}

async function drawPanels() {
  fitTables();
  // Hidden panes come last, and are drawn at all so that they can be printed.
  const [shown, hidden] = [".panel:not(.away *)", ".away .panel"].map((which) => document.querySelectorAll(which));
  for (const panel of [...shown, ...hidden]) {
    if (panel.drawnAt === panel.clientWidth) continue;
    panel.drawnAt = panel.clientWidth;
    const spec = JSON.parse(panel.lastElementChild.textContent);
    // One chart that fails must not blank those after it.
    await drawChart(panel.firstElementChild, spec).catch(console.error);
    await new Promise((resume) => setTimeout(resume));
  }
  document.body.dataset.drawn = "true";
}

// A narrow line would break a date at its hyphens, and an amount after its sign.
for (const node of [...document.querySelectorAll("main :is(p, dd, small, span)")].flatMap((each) => [...each.childNodes])) {
  const parts = node.nodeType === Node.TEXT_NODE ? node.data.split(/(\d{4}-\d\d-\d\d|(?<!\w)[-+](?:\p{Sc}|[A-Z]{3}\xa0)?\d[\d,.]*)/u) : [];
  const whole = (part, place) => (place % 2 ? Object.assign(document.createElement("span"), { className: "whole", textContent: part }) : part);
  if (parts.length > 1) node.replaceWith(...parts.map(whole));
}

let drawing = drawPanels();
let resizing;
addEventListener("resize", () => {
  clearTimeout(resizing);
  resizing = setTimeout(() => (drawing = drawing.then(drawPanels)), 200);
});

for (const tabs of document.querySelectorAll(".tabs")) {
  const buttons = tabs.querySelectorAll(".choices button");
  const show = (chosen) =>
    tabs.querySelectorAll(".pane").forEach((pane, place) => {
      pane.classList.toggle("away", place !== chosen);
      buttons[place]?.setAttribute("aria-pressed", place === chosen);
    });
  buttons.forEach((button, place) => button.addEventListener("click", () => show(place)));
  tabs.querySelector("select")?.addEventListener("change", ({ target }) => show(target.selectedIndex));
}

addEventListener("beforeprint", () => document.querySelector("footer details")?.setAttribute("open", ""));

const contents = document.querySelector("nav details");
if (contents) {
  const wide = matchMedia("(min-width: 1280px)");
  const settle = () => (contents.open = wide.matches);
  settle();
  wide.addEventListener("change", settle);
  for (const link of contents.querySelectorAll("a")) link.addEventListener("click", settle);
}

function button(label, action) {
  return Object.assign(document.createElement("button"), { type: "button", className: "save", textContent: label, onclick: action });
}

// A phone has no pointer to hover with, and a jump to the caveat would lose the reader's row.
addEventListener("click", (event) => {
  if (event.target.closest(".aside")) return;
  document.querySelector(".aside")?.remove();
  const mark = event.target.closest("a.mark");
  if (!mark) return;
  event.preventDefault();
  const aside = Object.assign(document.createElement("div"), { className: "aside", role: "status" });
  aside.append(document.querySelector(`${mark.hash} span`).cloneNode(true), button("Close", () => aside.remove()));
  document.body.append(aside);
});
