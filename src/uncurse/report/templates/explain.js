"use strict";

// Every number was computed in Python. This script only looks up the sliders' position.
addEventListener("DOMContentLoaded", () => {
  const element = (id) => document.getElementById(id);
  const numbers = JSON.parse(element("numbers").textContent);
  const { stops } = numbers;
  const fixed = (value) => value.toFixed(2);
  const at = (name) => Number(element(name).value);
  const position = (candidates) =>
    (candidates * stops.noise.length + at("noise")) * stops.correlation.length + at("correlation");
  let sample = 0;

  function lookUp() {
    const here = position(at("candidates"));
    const expected = numbers.expected[here];
    const threshold = at("noise") * stops.alpha.length + at("alpha");
    const filter = numbers.filters[threshold];
    const leaders = numbers.samples[here][sample].map(([raw, rerun, pooled, truth], place) => {
      return { name: place ? `No. ${place + 1}` : "Winner", place, raw, rerun, pooled, truth };
    });
    const extent = numbers.extents[here].map((end) => ({ at: end }));
    const steps = { raw: "First score", pooled: "Pooled", truth: "True value" };
    const charts = {
      rerun: { rows: leaders, marks: extent },
      curve: {
        rows: stops.candidates.map((_, stop) => numbers.expected[position(stop)]),
        marks: [expected],
      },
      filter: {
        rows: numbers.densities[threshold].flatMap((points, part) =>
          points.map(([estimate, density]) => ({ estimate, density, part })),
        ),
      },
      shrink: {
        rows: leaders.flatMap((leader) =>
          Object.entries(steps).map(([field, series], step) => {
            return { ...leader, series, step, value: leader[field] };
          }),
        ),
        marks: extent,
      },
    };
    const texts = {
      ...filter,
      exaggeration: fixed(filter.exaggeration),
      mean_raw: fixed(expected.raw),
      mean_truth: fixed(expected.truth),
      expected_max: fixed(expected.expected_max),
      any_false_positive: expected.any_false_positive,
      sample: sample + 1,
    };
    for (const name of ["raw", "rerun", "pooled", "truth"]) texts[name] = fixed(leaders[0][name]);
    for (const name in stops) texts[name] = stops[name][at(name)];
    return { charts, texts };
  }

  async function draw() {
    const { charts, texts } = lookUp();
    for (const name in stops) element(name).setAttribute("aria-valuetext", texts[name]);
    for (const slot of document.querySelectorAll("[data-show]")) {
      slot.textContent = texts[slot.dataset.show];
    }
    for (const [name, found] of Object.entries(charts)) {
      const chart = element(`chart-${name}`);
      const datasets = structuredClone(found);
      if (chart.drawnAt === chart.parentElement.clientWidth) {
        for (const [set, rows] of Object.entries(datasets)) chart.drawing.view.data(set, rows);
        await chart.drawing.view.resize().runAsync();
      } else {
        chart.drawnAt = chart.parentElement.clientWidth;
        await drawChart(chart, { ...numbers.specs[name], datasets }, { legend: false });
      }
    }
  }

  // While a slider is dragged, only its latest position is drawn.
  let queue = Promise.resolve();
  let latest = 0;
  function update() {
    const turn = ++latest;
    queue = queue.then(async () => {
      if (turn !== latest) return;
      await draw().catch(console.error);
      element("explain").dispatchEvent(new Event("drawn"));
    });
  }

  for (const name in stops) element(name).addEventListener("input", update);
  element("resample").addEventListener("click", () => {
    sample = (sample + 1) % numbers.samples[0].length;
    update();
  });
  addEventListener("resize", update);
  update();
});
