// The data, number formats, and the one way in which anything reaches the page: as a text node.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

function rowsOf(columns) {
  const names = Object.keys(columns);
  return columns[names[0]].map((_, row) => Object.fromEntries(names.map((name) => [name, columns[name][row]])));
}

const [conversations, requests, calls, tools, findings] =
  ["conversations", "requests", "calls", "tools", "findings"].map((name) => rowsOf(data[name]));

function el(tag, properties, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) {
    if (name.startsWith("on")) node[name] = value;
    else if (name === "style") Object.entries(value).forEach((rule) => node.style.setProperty(...rule));
    else if (value != null) node.setAttribute(name, value);
  }
  node.append(...children.filter((child) => child != null && child !== false));
  return node;
}

const link = (text, onclick) => el("button", { type: "button", class: "link", onclick }, text);
const swatch = (category) => el("span", { class: "swatch", style: { background: `var(--${category})` } });
const color = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

const numberFormat = (options) => new Intl.NumberFormat("en", options).format;
const whole = numberFormat({ maximumFractionDigits: 0 });
const short = numberFormat({ notation: "compact", maximumSignificantDigits: 3 });
const cents = numberFormat({ style: "currency", currency: "USD" });
const usd = (value) => (value > 0 && value < 0.1 ? `$${value.toFixed(4)}` : cents(value));
const percent = (share) => (share > 0 && share < 0.01 ? "<1%" : `${Math.round(share * 100)}%`);
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const words = (name) => (name[0].toUpperCase() + name.slice(1)).replaceAll("_", " ").replace(/\bjson\b/i, "JSON");

// Null where no row has the figure: unknown is not zero.
const sum = (rows, name) => rows.reduce((total, row) => (row[name] == null ? total : total + row[name]), null);
const largest = (rows, name) => rows.reduce((best, row) => (best && best[name] >= row[name] ? best : row), null);
const toolKey = (row) => JSON.stringify([row.server, row.tool]);

function groupBy(rows, keyOf) {
  const groups = new Map();
  for (const row of rows) {
    const key = keyOf(row);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(row);
  }
  return groups;
}

const tipRow = (label, value, mark) => el("div", { class: "tip-row" }, el("span", {}, mark, label), el("span", {}, value));

// A formatter must return a node: ECharts would read a string as markup.
const tooltip = (content) => ({
  confine: true,
  backgroundColor: color("card"),
  borderColor: color("line"),
  textStyle: { color: color("text") },
  transitionDuration: 0,
  formatter: (target) => el("div", { class: "tip" }, ...content(target)),
});

function makeChart(id) {
  const chart = echarts.init(byId(id));
  new ResizeObserver(() => chart.resize()).observe(byId(id));
  return chart;
}

const chartBase = () => ({ animation: false, textStyle: { fontFamily: getComputedStyle(document.body).fontFamily } });
