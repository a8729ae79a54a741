const { specs, datasets, parameters } = JSON.parse(document.getElementById("drawing").textContent);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const views = new Map();
const startingPick = parameters.picked;
let cursor = [];

// Charts

async function draw(element) {
  const spec = specs[element.dataset.chart];
  const select = element.closest("figure").querySelector("select");
  const focus = () => JSON.parse(select?.value ?? element.dataset.focus);
  const values = { ...parameters, focus: focus() };
  const params = spec.params.map(({ name, value }) => ({ name, value: values[name] ?? value }));
  const { view } = await vegaEmbed(
    element,
    { ...spec, params, datasets: { ...spec.datasets, ...datasets, cursor } },
    { actions: false, renderer: "svg", defaultStyle: false, tooltip: { theme: "page" } },
  );
  views.set(element, view);
  select?.addEventListener("change", () => view.signal("focus", focus()).runAsync());
  element.dataset.drawn = "";
}

const waiting = all(".chart");

// One chart a turn keeps the page responsive. A message, unlike a timer, is not slowed in a
// background tab.
const turns = new MessageChannel();
turns.port1.onmessage = () => {
  const distance = (element) => Math.abs(element.getBoundingClientRect().top - innerHeight / 3);
  const nearest = waiting.sort((a, b) => distance(a) - distance(b)).shift();
  if (nearest) draw(nearest).finally(() => turns.port2.postMessage(null));
};
turns.port2.postMessage(null);
addEventListener("beforeprint", () => waiting.splice(0).forEach(draw));

// Legend

function pick(picked) {
  parameters.picked = picked;
  for (const button of all("[aria-pressed]")) {
    button.setAttribute("aria-pressed", picked.includes(Number(button.dataset.pick)));
  }
  for (const part of all("[data-model]")) part.hidden = !picked.includes(Number(part.dataset.model));
  for (const view of views.values()) view.signal("picked", picked).runAsync();
}

for (const button of all("[data-pick]")) {
  button.addEventListener("click", () => {
    const { picked } = parameters;
    const model = Number(button.dataset.pick);
    if (button.dataset.pick === "start") pick(startingPick);
    else if (button.dataset.pick === "all") pick([...all("[aria-pressed]", button.parentNode).keys()]);
    else pick(picked.includes(model) ? picked.filter((it) => it !== model) : [...picked, model]);
  });
}

// Threshold slider. It only looks up what the run stored.

function percent(share) {
  if (share === null) return "undefined";
  if (share > 0.999 && share < 1) return ">99.9%";
  const digits = share < 0.001 || share === 1 ? { maximumSignificantDigits: 2 } : { minimumFractionDigits: 1 };
  return share.toLocaleString("en-US", { style: "percent", ...digits });
}

function count(value) {
  const digits = value >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 4 };
  return value.toLocaleString("en-US", digits);
}

function connectSlider(panel) {
  const [select, range, output, reset] = ["select", "input", "output", "button"].map((tag) =>
    panel.querySelector(tag),
  );
  const chosen = () => datasets.cuts.find(({ m }) => m === Number(select.value));

  function show() {
    const cuts = chosen();
    const at = (column) => cuts[column][range.valueAsNumber];
    output.value = at("threshold");
    range.setAttribute("aria-valuetext", at("threshold"));
    reset.disabled = cuts.own === null || cuts.own === range.valueAsNumber;
    panel.style.setProperty("--colour", cuts.colour);
    for (const cell of all("[data-count]", panel)) cell.textContent = count(at(cell.dataset.count));
    for (const cell of all("[data-rate]", panel)) cell.textContent = percent(at(cell.dataset.rate));
    for (const cell of all("[data-shade]", panel)) cell.style.setProperty("--share", at(cell.dataset.shade) ?? 0);
    cursor = [{ colour: cuts.colour, fpr: at("fpr"), recall: at("recall"), precision: at("precision") }];
    for (const [element, view] of views) {
      const ringed = specs[element.dataset.chart].layer.some(({ data }) => data?.name === "cursor");
      if (ringed) view.data("cursor", structuredClone(cursor)).runAsync();
    }
  }

  function start() {
    const { threshold, own } = chosen();
    range.max = threshold.length - 1;
    range.value = own ?? threshold.length >> 1;
    show();
  }

  range.addEventListener("input", show);
  select.addEventListener("change", () => {
    pick([...new Set([...parameters.picked, chosen().m])]);
    start();
  });
  reset.addEventListener("click", start);
  start();
}

all("#slider").forEach(connectSlider);
