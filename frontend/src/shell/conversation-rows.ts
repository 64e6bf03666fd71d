// The rows of the list of conversations, in the order that the user chose.

import type { Conversation, RootConversation } from "../data/answers";
import { day, dollars, time } from "../format";

export type ListRow = { heading: string } | { conversation: Conversation; root: RootConversation };

export const ARRANGEMENTS = ["cost", "day", "project"];

/** `roots` come with the costliest first. */
export function listRows(roots: RootConversation[], by: string, find: string): ListRow[] {
  const found = roots.filter((root) => wordsOf(root).includes(find.trim().toLowerCase()));
  if (by === "day") found.sort((one, other) => (other.started_at ?? "").localeCompare(one.started_at ?? ""));
  const groups = new Map<string, ListRow[]>();
  for (const root of found) {
    const heading = headingOf(root, by);
    const rows = groups.get(heading) ?? (heading ? [{ heading }] : []);
    rows.push(...[root, ...root.started].map((conversation) => ({ conversation, root })));
    groups.set(heading, rows);
  }
  return [...groups.values()].flat();
}

function headingOf(root: RootConversation, by: string): string {
  if (by === "day") return root.started_at ? day(root.started_at) : "(no day)";
  return by === "project" ? (root.project ?? "(no project)") : "";
}

function wordsOf(root: RootConversation): string {
  const names = [root, ...root.started].flatMap((each) => [each.name, each.role, dollars(each.cost_usd)]);
  const days = root.started_at ? [day(root.started_at), time(root.started_at)] : [];
  return [...names, root.client, root.project, ...days].join("\n").toLowerCase();
}
