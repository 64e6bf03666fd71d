// The context of each request by category, with cache breaks and compactions marked.

const MOST_BARS = 120; // beyond this, bars are thinner than their gaps, and areas draw much faster
const MOST_LABELS = 6;

const requestsOf = groupBy(requests, (request) => request.conversation);
const arrivals = groupBy(calls, (call) => `${call.conversation}:${call.request_ordinal}`);
const usedCategories = data.categories.filter((category) => sum(requests, `in_${category}`));
const hiddenSeries = new Set();
let growthChart;

const chosenRequests = () => requestsOf.get(Number(byId("conversation").value)) ?? requests;

function requestTip(request) {
  const rows = usedCategories.filter((category) => request[`in_${category}`]).reverse()
    .map((category) => tipRow(words(category), whole(request[`in_${category}`]), swatch(category)));
  const known = (label, value, format) => value != null && tipRow(label, format(value));
  const arrived = largest(arrivals.get(`${request.conversation}:${request.request_ordinal}`) ?? [], "tokens");
  const remarks = [request.kind !== "turn" && request.kind, request.outcome !== "completed" && request.outcome];
  return [
    el("strong", {}, [`Request ${request.request_ordinal}${within(request)}`, ...remarks.filter(Boolean)].join(" · ")),
    ...rows,
    known("Estimated total", request.estimated_input_tokens, whole),
    known("Reported input", request.reported_input_tokens, whole),
    known("Of it cached", request.cached_input_tokens, whole),
    known("Cost", request.cost_usd, usd),
    arrived && el("p", { class: "muted" }, `Largest new output: ${arrived.tool}, ~${short(arrived.tokens)} tokens`),
    isBreak(request) && el("p", { style: { color: "var(--break)" } }, `Cache break: ${request.cache_break_detail}`),
  ];
}

// A compaction shows as a request of that kind, or only by the shorter history that follows it.
function isCompaction(request, index, shown) {
  if (request.kind === "compaction") return true;
  return request.cache_break === "compaction" && !shown.slice(Math.max(index - 8, 0), index).some((earlier) => earlier.kind === "compaction");
}

function marksOf(shown) {
  return shown.flatMap((request, index) => {
    if (isCompaction(request, index, shown)) return [{ index, kind: "compaction", label: "Compaction" }];
    return isBreak(request) ? [{ index, kind: "break", label: "Cache break" }] : [];
  });
}

function markSeries(marks, length) {
  let labelled = -Infinity;
  const lines = marks.map(({ index, kind, label }) => {
    const show = marks.length <= MOST_LABELS && ((index - labelled) / length) * byId("growth").clientWidth > 90;
    if (show) labelled = index;
    const lineStyle = { color: color(kind), type: [4, 3], width: 1.5, opacity: marks.length > 40 ? 0.35 : 1 };
    return { xAxis: index, lineStyle, label: { show, formatter: label, color: color(kind), fontSize: 11 } };
  });
  return { type: "line", data: [], markLine: { silent: true, symbol: "none", data: lines } };
}

function categorySeries(shown, category) {
  const shape = shown.length <= MOST_BARS
    ? { type: "bar", barCategoryGap: "18%", barMaxWidth: 90 }
    : { type: "line", step: "middle", symbol: "none", lineStyle: { width: 0 }, areaStyle: { opacity: 1 } };
  const values = shown.map((request) => request[`in_${category}`] ?? 0);
  return { ...shape, name: category, stack: "context", color: color(category), emphasis: { disabled: true }, data: values };
}

function reportedSeries(shown) {
  const values = shown.map((request) => request.reported_input_tokens);
  const symbol = shown.length <= MOST_BARS ? "circle" : "none";
  return { type: "line", name: "reported", color: color("text"), symbol, lineStyle: { width: 1.2 }, data: values };
}

function showLegend(shown, marks) {
  const toggle = (name, label, mark) => {
    const onclick = ({ currentTarget }) => {
      if (!hiddenSeries.delete(name)) hiddenSeries.add(name);
      currentTarget.setAttribute("aria-pressed", !hiddenSeries.has(name));
      growthChart.setOption({ series: growthSeries(shown, marks) }, { replaceMerge: "series" });
    };
    return el("button", { type: "button", "aria-pressed": !hiddenSeries.has(name), onclick }, mark, label);
  };
  const tally = (kind, noun) => {
    const count = marks.filter((mark) => mark.kind === kind).length;
    const rule = el("span", { class: "swatch rule", style: { color: `var(--${kind})` } });
    return count && el("span", { class: "muted" }, rule, counted(count, noun));
  };
  byId("legend").replaceChildren(...[
    ...usedCategories.map((category) => toggle(category, words(category), swatch(category))),
    sum(shown, "reported_input_tokens") && toggle("reported", "Reported input", swatch("text")),
    tally("break", "cache break"),
    tally("compaction", "compaction"),
  ].filter(Boolean));
}

function growthSeries(shown, marks) {
  const series = [...usedCategories.map((category) => categorySeries(shown, category)), reportedSeries(shown)];
  return [...series.filter(({ name }) => !hiddenSeries.has(name)), markSeries(marks, shown.length)];
}

function showGrowth() {
  const shown = chosenRequests();
  const [marks, zooms] = [marksOf(shown), shown.length > MOST_BARS];
  const axisLabel = { color: color("muted"), fontSize: 11 };
  const slider = {
    type: "slider", height: 18, bottom: 6, showDetail: false, showDataShadow: false, brushSelect: false,
    borderColor: color("line"), fillerColor: color("tint"), handleStyle: { color: color("card"), borderColor: color("muted") },
  };
  growthChart.setOption({
    ...chartBase(),
    grid: { left: 44, right: 8, top: 22, bottom: zooms ? 54 : 24 },
    tooltip: { ...tooltip(([point]) => requestTip(shown[point.dataIndex])), trigger: "axis", axisPointer: { type: zooms ? "line" : "shadow" } },
    xAxis: {
      type: "category", axisLabel, axisTick: { show: false }, axisLine: { lineStyle: { color: color("line") } },
      data: shown.map((request, index) => (shown === requests ? index + 1 : request.request_ordinal)),
    },
    yAxis: { axisLabel: { ...axisLabel, formatter: (value) => short(value) }, splitLine: { lineStyle: { color: color("line") } } },
    dataZoom: zooms ? [slider] : [],
    series: growthSeries(shown, marks),
  }, { notMerge: true });
  showLegend(shown, marks);
}

function setUpGrowth() {
  growthChart = makeChart("growth");
  const ranked = conversations
    .map((each) => ({ ...each, tokens: sum(requestsOf.get(each.conversation), "estimated_input_tokens") }))
    .sort((a, b) => b.tokens - a.tokens);
  for (const { conversation, parent, tokens } of ranked) {
    const name = `Conversation ${conversation}${parent ? ` (under ${parent})` : ""}`;
    const label = `${name} · ${counted(requestsOf.get(conversation).length, "request")} · ~${short(tokens)} tokens`;
    byId("conversation").append(el("option", { value: conversation }, label));
  }
  byId("conversation").append(el("option", { value: 0 }, "All requests, in time order"));
  byId("conversation").hidden = conversations.length < 2;
  byId("conversation").onchange = showGrowth;
  growthChart.getZr().on("click", ({ offsetX, offsetY }) => {
    if (!growthChart.containPixel("grid", [offsetX, offsetY])) return;
    const request = chosenRequests()[growthChart.convertFromPixel("grid", [offsetX, offsetY])[0]];
    if (request) revealRequest(request);
  });
}
