// The heading, the notices and the headline figures.

const isBreak = (request) => request.cache_break != null && request.cache_break !== "compaction";

function showHeading() {
  const distinct = (rows, name) => [...new Set(rows.map((row) => row[name]).filter(Boolean))];
  const some = (names) => names.slice(0, 3).join(", ") + (names.length > 3 ? ` and ${names.length - 3} more` : "");
  const started = requests.find((request) => request.started_at)?.started_at;
  const date = started && new Date(started).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });
  const facts = [some(data.captures), some(distinct(conversations, "client")), some(distinct(requests, "model")), date];
  byId("subtitle").textContent = facts.filter(Boolean).join(" · ");
  byId("footer").textContent =
    "Made by agent-footprint. Figures marked “estimated” or ~ come from the requests alone; the provider reported the rest. " +
    (data.includesText ? "" : "This file holds no prompt or output text.");
}

function showNotices() {
  const scripted = requests.filter((request) => request.scripted).length;
  const faulty = requests.filter((request) => request.proxy_integrity === false).length;
  const scope = scripted < requests.length ? ` in ${whole(scripted)} of ${counted(requests.length, "request")}` : "";
  const notices = [
    !requests.length && "The capture holds no model request.",
    scripted && `The model was scripted${scope}: the requests are the client's own, but no provider reported usage or cost.`,
    faulty && `${counted(faulty, "exchange")} did not pass unchanged and whole; footprint check names the cause.`,
    requests.length && data.warnings && "Some of the input was read only in part; footprint report names it.",
    data.includesText && "This file holds commands, paths and tool output. Read it before you share it.",
  ];
  byId("notices").append(...notices.filter(Boolean).map((text) => el("p", { class: "notice" }, text)));
}

function figure(label, value, note) {
  const details = [el("dd", { class: "value" }, value), el("dd", { class: "muted" }, note)];
  return el("div", { class: "figure" }, el("dt", { class: "muted" }, label), ...details);
}

function inputFigure() {
  const [reported, cached] = [sum(requests, "reported_input_tokens"), sum(requests, "cached_input_tokens")];
  if (!reported) return figure("Input tokens", `~${short(sum(requests, "estimated_input_tokens"))}`, "estimated");
  const known = requests.filter((request) => request.reported_input_tokens != null).length;
  const scope = known < requests.length ? `reported for ${counted(known, "request")}` : "reported";
  const notes = [scope];
  if (cached != null) notes.push(`${percent(cached / reported)} cached`);
  const unseen = sum(requests, "unseen_tokens") / reported;
  if (unseen > 0.1) notes.push(`${percent(unseen)} unseen in the source`);
  return figure("Input tokens", short(reported), notes.join(", "));
}

function peakFigure() {
  const tile = (value, basis, share) =>
    figure("Largest context", value, share == null ? basis : `${basis}, ${percent(share)} of the window`);
  const reported = largest(requests, "reported_context_tokens");
  if (reported.reported_context_tokens) {
    return tile(short(reported.reported_context_tokens), "reported", reported.reported_window_share);
  }
  const estimated = largest(requests, "estimated_input_tokens");
  return tile(`~${short(estimated.estimated_input_tokens)}`, "estimated", estimated.estimated_window_share);
}

function costFigure() {
  const priced = requests.filter((request) => request.cost_usd != null).length;
  if (!priced) return figure("Cost", "–", sum(requests, "reported_input_tokens") ? "no price for the model" : "no usage was reported");
  let note = "at list prices";
  if (requests.some((request) => request.source === "log")) note += ", which are notional on a subscription";
  if (priced < requests.length) note += `; unknown for ${counted(requests.length - priced, "request")}`;
  return figure("Cost", usd(sum(requests, "cost_usd")), note);
}

function savingFigure() {
  const [tokens, money] = [sum(findings, "wasted_tokens"), sum(findings, "wasted_usd")];
  if (!tokens) return figure("Tokens at stake", "–", counted(findings.length, "finding"));
  return figure("Tokens at stake", `~${short(tokens)}`, `estimated, ${money ? usd(money) : counted(findings.length, "finding")}`);
}

function showSummary() {
  showHeading();
  showNotices();
  if (!requests.length) return;
  const scope = `${counted(conversations.length, "conversation")}, ${counted(calls.length, "call")}`;
  const count = figure("Requests", whole(requests.length), scope);
  byId("figures").append(count, inputFigure(), peakFigure(), costFigure(), savingFigure());
}
