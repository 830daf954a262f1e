"use strict";

const [MARGIN, SHARPNESS] = [20, 2];

function fileName(figure, extension) {
  const title = figure.querySelector("figcaption") ?? figure.closest("section, main").querySelector("h2, h1");
  const pane = figure.closest(".pane")?.querySelector("h3")?.textContent ?? "";
  const words = `${title.textContent} ${pane}`.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? ["uncurse"];
  return `${words.join("-").slice(0, 80)}.${extension}`;
}

// Each line of an element's text, with the box in which the page has laid it out.
function laidOut(element) {
  const lines = [];
  const texts = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  for (let node, range = new Range(); (node = texts.nextNode()); ) {
    let line;
    for (const letter of node.data.matchAll(/[^]/gu)) {
      range.setStart(node, letter.index);
      range.setEnd(node, letter.index + letter[0].length);
      const box = range.getBoundingClientRect();
      if (!box.width) continue;
      if (line?.box.top !== box.top) lines.push((line = { box, words: "", style: getComputedStyle(node.parentElement) }));
      line.words += letter[0];
    }
  }
  return lines;
}

// The figure as it stands on the page, with its title, legend and note, as a PNG.
async function picture(figure) {
  const views = [...figure.querySelectorAll("div")].filter((each) => each.drawing);
  const images = await Promise.all(views.map(({ drawing }) => drawing.view.toCanvas(SHARPNESS)));
  const frame = figure.getBoundingClientRect();
  const canvas = document.createElement("canvas");
  canvas.width = (frame.width + 2 * MARGIN) * SHARPNESS;
  canvas.height = (figure.querySelector(".save").getBoundingClientRect().top - frame.top + 2 * MARGIN) * SHARPNESS;
  const pen = Object.assign(canvas.getContext("2d"), { fillStyle: "white", textBaseline: "middle" });
  pen.fillRect(0, 0, canvas.width, canvas.height);
  pen.scale(SHARPNESS, SHARPNESS);
  pen.translate(MARGIN - frame.left, MARGIN - frame.top);
  views.forEach((view, place) => {
    const { left, top, width, height } = view.querySelector("svg").getBoundingClientRect();
    pen.drawImage(images[place], left, top, width, height);
  });
  for (const key of figure.querySelectorAll(".legend i")) {
    const { left, top, width, height } = key.getBoundingClientRect();
    const [x, y] = [left + width / 2, top + height / 2];
    pen.fillStyle = key.style.background;
    pen.beginPath();
    if (key.matches(".diamond")) [[x, top], [left + width, y], [x, top + height], [left, y]].forEach((at) => pen.lineTo(...at));
    else pen.roundRect(left, top, width, height, key.matches(".dot") ? width : 0);
    pen.fill();
  }
  for (const { box, words, style } of [...figure.querySelectorAll("figcaption, .legend, .note")].flatMap(laidOut)) {
    Object.assign(pen, { fillStyle: style.color, font: `${style.fontWeight} ${style.fontSize} ${style.fontFamily}` });
    pen.fillText(words, box.left, box.top + box.height / 2);
  }
  return canvas.toDataURL("image/png");
}

for (const figure of document.querySelectorAll("figure.chart")) {
  const save = async () => {
    await drawing;
    Object.assign(document.createElement("a"), { href: await picture(figure), download: fileName(figure, "png") }).click();
  };
  figure.append(button("Save as image", save));
}
for (const link of document.querySelectorAll("a.save")) link.download = fileName(link.closest("figure"), "csv");
