// The zoomable map: category, then server, tool and call. It draws two levels at a time.

const MOST_CELLS = 60; // in one group; the smaller ones share a cell
const LABELLED_AREA = 3600; // square pixels; a smaller cell would show only the start of a name

let mapChart;
let mapTrail; // the nodes from the root to the one that fills the map

function group(name, children, value = sum(children, "value")) {
  children = children.filter((child) => child.value > 0).sort((a, b) => b.value - a.value);
  if (children.length > MOST_CELLS) {
    const smaller = children.splice(MOST_CELLS - 1);
    // Built when opened, since the rest may be thousands of calls.
    children.push({ name: `${whole(smaller.length)} more`, value: sum(smaller, "value"), open: () => group("", smaller).children });
  }
  return { name, value, children };
}

function serverGroups(rows, toolNode) {
  return [...groupBy(rows, (row) => row.server)].map(([server, members]) =>
    group(server ?? "No server", [...groupBy(members, toolKey).values()].map(toolNode)));
}

function definitionNode([tool]) {
  return { name: tool.tool, value: tool.carried_definition_tokens, pick: () => reveal("Tools", tool.tool, sameTool(tool)) };
}

function outputNode(toolCalls) {
  const callNode = (call) => {
    const name = `Call ${call.call_ordinal}${within(call)}${call.detail ? `: ${call.detail}` : ""}`;
    return { name, value: call.carried_tokens, pick: () => revealCall(call) };
  };
  return group(toolCalls[0].tool ?? "Unnamed", toolCalls.map(callNode));
}

function mapRoot() {
  const totals = Object.fromEntries(data.categories.map((category) => [category, sum(requests, `in_${category}`) ?? 0]));
  const inside = { tool_definitions: serverGroups(tools, definitionNode), tool_outputs: serverGroups(calls, outputNode) };
  const nodes = usedCategories.map((category) => {
    const children = inside[category] ?? [];
    const rest = totals[category] - sum(children, "value");
    const name = category === "tool_definitions" ? "Provider's framing" : "Calls not captured";
    const all = children.length ? [...children, { name, value: rest }] : [];
    return { ...group(words(category), all, totals[category]), category };
  });
  return group("All tokens", nodes);
}

function mapCell(node, trail, depth) {
  const category = [...trail, node].find((each) => each.category).category;
  const children = depth < 2 && node.children?.length ? node.children : null;
  // A call's figure includes the images in its output, so calls can add up to more than their category.
  const scale = (node.drawn ?? node.value) / (sum(children ?? [], "value") || 1);
  return {
    name: node.name,
    value: node.drawn ?? node.value,
    find: () => [...trail, node],
    itemStyle: { color: color(category), borderColor: children ? shade(color(category), depth ? 0.82 : 0.66) : color(category) },
    children: children?.map((child) => mapCell({ ...child, drawn: child.value * scale }, [...trail, node], depth + 1)),
  };
}

function shade(hex, factor) {
  return `rgb(${[1, 3, 5].map((at) => Math.round(parseInt(hex.slice(at, at + 2), 16) * factor))})`;
}

function zoomTo(trail) {
  const last = trail.at(-1);
  mapTrail = [...trail.slice(0, -1), { ...last, children: last.children ?? last.open() }];
  showMap();
}

// A click opens the outermost cell under it that has more to show, or else lists the cell's row.
function pickCell(trail) {
  const below = trail.slice(mapTrail.length);
  if (below.length === 1 && below[0].pick) return below[0].pick();
  if (below[0]?.children?.length || below[0]?.open) zoomTo([...mapTrail, below[0]]);
}

function showMap() {
  const nodeOf = (cell) => cell.data.find?.().at(-1);
  const areaOf = (cell) => (cell.value / mapTrail.at(-1).value) * mapChart.getWidth() * mapChart.getHeight();
  const caption = (separator) => (cell) =>
    (nodeOf(cell) && areaOf(cell) >= LABELLED_AREA ? `${cell.name}${separator}${short(nodeOf(cell).value)}` : "");
  const font = { color: "#fff", fontSize: 12, overflow: "truncate", ellipsis: "…" };
  const tip = (cell) => {
    const trail = cell.data.find?.() ?? mapTrail;
    const { value } = trail.at(-1);
    const path = trail.slice(1).map((node) => node.name).join(" › ");
    return [el("strong", {}, path), tipRow("Estimated tokens", whole(value)), tipRow("Share of all", percent(value / trail[0].value))];
  };
  const framed = { itemStyle: { borderWidth: 3, gapWidth: 2, borderRadius: 6 }, upperLabel: { show: true } };
  mapChart.clear(); // ECharts would reuse the last level's shapes, and some would keep answering for their old cells
  mapChart.setOption({
    ...chartBase(),
    tooltip: tooltip(tip),
    series: [{
      type: "treemap", left: 0, right: 0, top: 0, bottom: 0, roam: false, nodeClick: false, breadcrumb: { show: false },
      visibleMin: 4, childrenVisibleMin: LABELLED_AREA, squareRatio: 1.4, emphasis: { disabled: true },
      label: { ...font, position: "insideTopLeft", lineHeight: 16, padding: 3, formatter: caption("\n") },
      upperLabel: { ...font, height: 22, fontWeight: 600, padding: [0, 3], formatter: caption("  ") },
      levels: [
        { itemStyle: { borderColor: color("card"), gapWidth: 4 }, upperLabel: { show: false } },
        framed,
        { ...framed, itemStyle: { borderWidth: 2, gapWidth: 1, borderRadius: 4 } },
        { itemStyle: { borderRadius: 3 } },
      ],
      data: mapTrail.at(-1).children.map((node) => mapCell({ ...node, drawn: null }, mapTrail, 0)),
    }],
  });
  byId("trail").replaceChildren(...mapTrail.flatMap(({ name, value }, index) => (index === mapTrail.length - 1
    ? [el("strong", {}, name), el("span", { class: "muted" }, `~${short(value)}`)]
    : [link(name, () => zoomTo(mapTrail.slice(0, index + 1))), el("span", { class: "muted" }, "›")])));
}

function setUpMap() {
  mapChart = makeChart("map");
  mapTrail = [mapRoot()];
  mapChart.on("click", (cell) => cell.data.find && pickCell(cell.data.find()));
}
