// The findings, each with links to the rows that it is about.

function findingLinks(finding) {
  const { subject, server } = finding;
  const concerns = (row) => (row.tool === subject && row.server === server) || (row.server === subject && subject != null);
  const [ownCalls, ownTools] = [calls.filter(concerns).length, tools.filter(concerns).length];
  const oneCall = finding.call_ordinal != null;
  return [
    oneCall && link(`Call ${finding.call_ordinal}`, () => revealCall(finding)),
    !oneCall && finding.request_ordinal != null && link(`Request ${finding.request_ordinal}`, () => revealRequest(finding)),
    ownCalls > oneCall && link(`Its ${counted(ownCalls, "call")}`, () => reveal("Calls", `Calls to ${subject}`, concerns)),
    !ownCalls && ownTools && link(ownTools > 1 ? `Its ${ownTools} tools` : "Its definition", () => reveal("Tools", subject, concerns)),
  ].filter(Boolean);
}

function findingItem(finding, most) {
  const { kind, subject, message, wasted_tokens: tokens, wasted_usd: money } = finding;
  const amount = [tokens != null && `~${short(tokens)} tokens`, money && usd(money)].filter(Boolean).join(" · ");
  const title = el("h3", {}, words(kind), " ", subject != null && el("code", {}, subject));
  return el("li", { class: "finding" },
    el("div", { class: "finding-head" }, title, el("span", {}, amount)),
    el("div", { class: "share", style: { width: `${(100 * tokens) / (most || 1)}%` } }),
    el("p", { class: "muted" }, message),
    el("p", { class: "links" }, ...findingLinks(finding)));
}

function showFindings() {
  const most = largest(findings, "wasted_tokens")?.wasted_tokens;
  const items = findings.map((finding) => findingItem(finding, most));
  byId("findings").append(...(items.length ? items : [el("li", { class: "empty" }, "Nothing here is worth changing.")]));
}
