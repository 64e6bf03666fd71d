// What `render/html/questions.py` answers. Null is unknown. Tokens are estimates, unless their name says reported.

export interface Totals {
  requests: number;
  priced_requests: number;
  reported_input_tokens: number | null;
  cached_input_tokens: number | null;
  cost_usd: number | null;
}

export interface Conversation extends Totals {
  name: string;
  short_name: string;
  role: "main" | "sub-agent" | "side requests";
  started_at: string | null;
}

/** Its totals include those of the conversations that it started. */
export interface RootConversation extends Conversation {
  client: string | null;
  project: string | null;
  started: Conversation[];
}

export interface Group extends Totals {
  name: string | null;
  cost_parts: Record<string, number | null>;
}

export interface Catalog {
  title: string;
  about: string[];
  files: string[];
  probes: number;
  has_text: boolean;
  has_outputs: boolean;
  conversation_count: number;
  conversations: RootConversation[];
  cost_labels: Record<string, string>;
  days: Group[];
  models: Group[];
  projects: Group[];
}

export interface Finding {
  key: string;
  kind: string;
  conversation: string | null; // whose requests it speaks of
  message: string;
  wasted_tokens: number | null;
  wasted_usd: number | null;
  basis: "lossless" | "tradeoff";
  remedy: string;
}

export interface FindingGroup {
  title: string;
  note: string;
  findings: Finding[];
  shown: number;
}

export interface Overview {
  about: string[];
  tiles: { label: string; figure: string; caption: string; detail: string | null }[];
  notes: [label: string, line: string][];
  warnings: string[];
  finding_groups: FindingGroup[];
}

/** One request on a timeline. */
export interface Point {
  request: number;
  kind: string;
  outcome: string | null;
  started_at: number | null;
  tokens: number[] | null;
  estimated: number | null;
  reported: number | null;
  input: number | null;
  cached: number | null;
  cost_usd: number | null;
  growth: number | null;
  grew_by: string | null;
  grew_by_tokens: number | null;
  cache_break: string | null;
}

export interface Timeline {
  categories: string[];
  points: Point[];
}

export interface CallAddress {
  conversation: string;
  call: number;
}

export interface MapNode {
  name: string;
  tokens: number;
  link: CallAddress | { tool: string } | null;
  children: MapNode[];
}

export type Cell = string | number | boolean | null;

export interface Column {
  name: string;
  label: string;
  form:
    | "text"
    | "path"
    | "number"
    | "signed"
    | "bar"
    | "usd"
    | "time"
    | "flag"
    | "conversation"
    | "request"
    | "call"
    | "tool";
}

export interface Table {
  name: string;
  columns: Column[];
  rows: Cell[][];
}

/** A piece of a text, with the number of characters on each side of it. */
export interface Excerpt {
  shown: string;
  before: number;
  after: number;
}

export interface Part {
  place: number;
  category: string;
  label: string;
  tokens: number;
  since: number;
  sources: string[];
  call: CallAddress | null;
  text: Excerpt;
}

export interface Edit {
  how: "added" | "removed" | "changed" | "unchanged";
  label: string;
  category: string | null;
  tokens: number;
  earlier_tokens: number;
  place: number | null;
  call?: CallAddress;
  text?: Excerpt;
  texts?: [before: string, after: string];
}

export interface Difference {
  earlier: number;
  summary: string;
  broke_at: { place: number; label: string; characters: { at: number; before: string; after: string } | null } | null;
  edits: Edit[];
  more: number;
}

export interface ModelRequest extends Point {
  categories: string[];
  model: string | null;
  output: number | null;
  parts: number;
  caveats: string[];
  unlisted: string | null;
  calls: (CallAddress & { tool: string })[];
  difference: Difference | null;
}

export interface WholePart {
  label: string;
  category: string;
  tokens: number;
  conversation: string;
  request: number;
  text: string | null;
}

export interface Call extends CallAddress {
  tool: string;
  detail: string | null;
  texts: WholePart[];
}

export interface WhatIf {
  verdict: string;
  tone: string;
  options: string;
  headings: string[];
  rows: [label: string, before: string, after: string][];
  assumptions: string[];
  requests: [request: number, tokens: number | null, cost_usd: number | null][];
  conversations: Table | null;
}

export interface ProbeCell {
  text: string;
  is_bad: boolean;
}

export interface Probe {
  status: string;
  summary: string;
  lists: { title: string; tone: string; lines: string[] }[];
  price: string | null;
  variants: { client: string; mode: string; conversation: string | null }[];
  sections: { title: string; remark: string; lines: [label: string, cells: ProbeCell[]][] }[];
  tools: { name: string; is_called: boolean; cells: ProbeCell[] }[];
}

export interface Stretch {
  text: string;
  mark: "heading" | "kept" | "lost";
}

/** A tool's definition, or one of its results, in one client and mode. */
export interface Passage {
  title: string;
  variant: string;
  has_text: boolean;
  sent: Stretch[];
  sent_bytes: number;
  arrived: string | null;
  arrived_tokens: number | null;
  losses: { sentence: string; unavoidable: boolean }[];
}

/** By the kind of question. */
export interface Answers {
  catalog: Catalog;
  overview: Overview;
  timeline: Timeline;
  map: MapNode;
  table: Table;
  finding: { finding: Finding; table: Table | null };
  request: ModelRequest;
  parts: { count: number; page: number; parts: Part[] };
  text: string;
  call: Call;
  definitions: WholePart[];
  whatif: WhatIf;
  probe: Probe;
  probed: Passage[];
}
