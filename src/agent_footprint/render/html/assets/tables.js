// The sortable tables. Only one page of rows is in the document at a time.

const PAGE_ROWS = 25;

const text = (key, label, style) => ({ key, label, style, format: String });
const number = (key, label, format = whole) => ({ key, label, format, style: "number" });
const estimate = (key, label) => ({ ...number(key, `~${label}`), hint: "Estimated" });
const bar = (key, label) => ({ ...estimate(key, label), style: "number bar" });
const conversationColumn = conversations.length > 1 && number("conversation", "Conversation");

const TABLES = {
  Tools: {
    rows: tools,
    order: { key: "carried_tokens", down: true },
    columns: [
      text("tool", "Tool", "name"), text("server", "Server", "name"), number("calls", "Calls"),
      estimate("definition_tokens", "Definition tokens"), number("requests_offered", "Requests offered"),
      number("output_bytes", "Output bytes"), bar("carried_tokens", "Carried tokens"),
      { ...estimate("cost_usd", "Cost"), format: usd },
    ],
  },
  Calls: {
    rows: calls,
    order: { key: "carried_tokens", down: true },
    columns: [
      conversationColumn, number("call_ordinal", "Call"), text("tool", "Tool", "name"), text("server", "Server", "name"),
      text("detail", "Detail", "name"), number("request_ordinal", "First in request"),
      number("serialized_bytes", "Bytes"), estimate("tokens", "Tokens"),
      { ...text("truncated", "Cut by client"), format: (cut) => (cut ? "yes" : "") },
      number("requests_carried", "Requests carried"), bar("carried_tokens", "Carried tokens"),
    ],
  },
  Requests: {
    rows: requests,
    order: { key: null, down: false },
    columns: [
      conversationColumn, number("request_ordinal", "Request"), text("kind", "Kind"), text("outcome", "Outcome"),
      text("model", "Model", "name"), number("bytes", "Bytes"), bar("estimated_input_tokens", "Input tokens"),
      number("reported_input_tokens", "Reported input"), number("cached_input_tokens", "Cached"),
      number("output_tokens", "Output"), number("cost_usd", "Cost", usd), number("duration_ms", "Time, ms"),
      text("cache_break_detail", "Cache break"),
    ],
  },
};
for (const table of Object.values(TABLES)) {
  table.columns = table.columns.filter((column) => column && table.rows.some((row) => row[column.key] != null));
}

const view = { name: "Tools", selection: null, page: 0 };

function openTable(name, selection = null) {
  Object.assign(view, { name, selection, page: 0 });
  byId("search").value = "";
  showTable();
}

// Shows the rows behind a finding, a cell of the map or a request in the chart.
function reveal(name, label, matches) {
  openTable(name, { label, matches });
  byId("tables").scrollIntoView({ block: "nearest" });
}

const sameIn = (...keys) => (wanted) => (row) => keys.every((key) => row[key] === wanted[key]);
const sameCall = sameIn("conversation", "call_ordinal");
const sameRequest = sameIn("conversation", "request_ordinal");
const sameTool = sameIn("server", "tool");
const within = (row) => (conversations.length > 1 ? ` in conversation ${row.conversation}` : "");
const revealCall = (row) => reveal("Calls", `Call ${row.call_ordinal}${within(row)}`, sameCall(row));
const revealRequest = (row) => reveal("Requests", `Request ${row.request_ordinal}${within(row)}`, sameRequest(row));

function visibleRows({ rows, columns, order }) {
  const needle = byId("search").value.trim().toLowerCase();
  const holdsNeedle = (row) => columns.some(({ key }) => String(row[key] ?? "").toLowerCase().includes(needle));
  const found = rows.filter((row) => (view.selection?.matches(row) ?? true) && (!needle || holdsNeedle(row)));
  if (!order.key) return found;
  const collate = new Intl.Collator("en", { numeric: true }).compare;
  return found.sort(({ [order.key]: a }, { [order.key]: b }) => {
    if (a == null || b == null) return (a == null) - (b == null); // unknown comes last either way
    return (typeof a === "string" ? collate(a, b) : a - b) * (order.down ? -1 : 1);
  });
}

function headCell(table, column) {
  const { key, down } = table.order;
  const onclick = () => {
    table.order = { key: column.key, down: key === column.key ? !down : column.format !== String };
    view.page = 0;
    showTable();
    byId("table").querySelector("[aria-sort] button").focus({ preventScroll: true });
  };
  const sort = key === column.key ? (down ? "descending" : "ascending") : null;
  const properties = { scope: "col", class: column.style?.startsWith("number") ? "number" : null, "aria-sort": sort };
  return el("th", properties, el("button", { type: "button", title: column.hint, onclick }, column.label));
}

function bodyRow(row, columns, top) {
  const cells = columns.map(({ key, style = "", format }) => {
    const value = row[key];
    if (value == null) return el("td", { class: `${style.replace(" bar", "")} unknown` }, "–");
    const share = style.endsWith("bar") ? { "--share": `${(100 * value) / (top || 1)}%` } : {};
    return el("td", { class: style, style: share, title: format === String ? value : null }, format(value));
  });
  const line = el("tr", {}, ...cells);
  if (view.name === "Calls" && data.includesText) line.append(el("td", {}, row.text ? outputToggle(row, line) : null));
  return line;
}

function outputToggle(row, line) {
  const output = el("tr", {}, el("td", { colspan: line.children.length + 1 }, el("pre", {}, row.text)));
  return link("Output", () => (output.isConnected ? output.remove() : line.after(output)));
}

function showPager(total) {
  const first = view.page * PAGE_ROWS;
  const turn = (label, step, possible) => {
    const onclick = () => {
      view.page += step;
      showTable();
    };
    return el("button", { type: "button", disabled: possible ? null : "", onclick }, label);
  };
  const range = `${whole(first + 1)}–${whole(Math.min(first + PAGE_ROWS, total))} of ${whole(total)}`;
  const controls = [el("span", { class: "muted" }, range), turn("Previous", -1, first), turn("Next", 1, first + PAGE_ROWS < total)];
  byId("pager").replaceChildren(...(total > PAGE_ROWS ? controls : []));
}

function showTable() {
  const table = TABLES[view.name];
  const rows = visibleRows(table);
  const barKey = table.columns.find((column) => column.style?.endsWith("bar"))?.key;
  const top = largest(table.rows, barKey)?.[barKey];
  const page = rows.slice(view.page * PAGE_ROWS, (view.page + 1) * PAGE_ROWS).map((row) => bodyRow(row, table.columns, top));
  const nothing = el("tr", {}, el("td", { class: "empty", colspan: table.columns.length || 1 }, "No rows."));
  byId("table").replaceChildren(
    el("thead", {}, el("tr", {}, ...table.columns.map((column) => headCell(table, column)))),
    el("tbody", {}, ...(page.length ? page : [nothing])),
  );
  for (const tab of byId("tabs").children) tab.setAttribute("aria-selected", tab.dataset.name === view.name);
  const selection = view.selection ? [el("span", {}, view.selection.label), link("Show all", () => openTable(view.name))] : [];
  byId("selection").replaceChildren(...selection);
  showPager(rows.length);
}

function setUpTables() {
  for (const [name, { rows }] of Object.entries(TABLES)) {
    const properties = { type: "button", role: "tab", "data-name": name, onclick: () => openTable(name) };
    byId("tabs").append(el("button", properties, `${name} `, el("span", { class: "muted" }, whole(rows.length))));
  }
  byId("search").oninput = () => {
    view.page = 0;
    showTable();
  };
  showTable();
}
