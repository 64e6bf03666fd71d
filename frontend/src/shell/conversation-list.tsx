import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import type { Conversation, RootConversation } from "../data/answers";
import { useCatalog } from "../data/catalog";
import { counted, dollars, largest, short, time, whole } from "../format";
import { href, hrefWith, route, useRoute } from "../route";
import { SearchBox } from "../ui/search-box";
import { useVirtual } from "../ui/use-virtual";
import { changesIn } from "../whatif/changes";
import { ARRANGEMENTS, type ListRow, listRows } from "./conversation-rows";
import { TABS } from "./scope-frame";

export function ConversationList() {
  const catalog = useCatalog();
  const { conversation = "", by = "cost", find = "" } = useRoute().values;
  const rows = useMemo(() => listRows(catalog.conversations, by, find), [catalog, by, find]);
  const costliest = useMemo(() => largest(catalog.conversations.map((root) => root.cost_usd)), [catalog]);
  const { scroller, virtualizer, items, above, below } = useVirtual(rows.length, (at) => heightOf(rows[at]), 8);
  const [isOpen, setOpen] = useState(false); // matters only on a narrow screen
  useLayoutEffect(() => {
    if (rows.length) virtualizer.measure(); // the headings may have moved
  }, [virtualizer, rows]);

  return (
    <nav class={isOpen ? "conversations open" : "conversations"} aria-label="Conversations">
      <button type="button" class="drawer" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
        {counted(catalog.conversation_count, "conversation")}
      </button>
      <div class="list-body">
        <div class="list-controls">
          <SearchBox name="find" label="Find a conversation" />
          <div class="segments">
            {ARRANGEMENTS.map((each) => (
              <a href={hrefWith({ by: each })} aria-current={each === by}>
                By {each}
              </a>
            ))}
          </div>
        </div>
        {(catalog.conversations.length > 1 || catalog.probes > 0) && (
          <a class="entry all" href={target("")} aria-current={!conversation} onClick={() => setOpen(false)}>
            <span class="entry-name">All conversations</span>
            <span class="muted">{whole(catalog.conversation_count)}</span>
          </a>
        )}
        <div class="list-rows" ref={scroller}>
          <div style={{ paddingTop: above, paddingBottom: below }}>
            {items.map(({ index }) => {
              const row = rows[index];
              if (!row) return null;
              if ("heading" in row) return <h2 key={`heading ${row.heading}`}>{row.heading}</h2>;
              const { name } = row.conversation;
              const isChosen = name === conversation;
              return (
                <Entry key={name} {...row} isChosen={isChosen} costliest={costliest} onChoose={() => setOpen(false)} />
              );
            })}
          </div>
          {rows.length === 0 && <p class="empty">No conversation matches.</p>}
        </div>
      </div>
    </nav>
  );
}

interface EntryProps {
  conversation: Conversation;
  root: RootConversation;
  isChosen: boolean;
  costliest: number;
  onChoose: () => void;
}

function Entry({ conversation, root, isChosen, costliest, onChoose }: EntryProps) {
  const { name, role, cost_usd, requests, priced_requests, started_at } = conversation;
  const isRoot = conversation === root;
  const about = isRoot ? [role !== "main" && role, root.client, root.project, time(started_at)] : [role];
  const unpriced = cost_usd === null ? 0 : requests - priced_requests;
  return (
    <a
      class={isRoot ? "entry" : "entry child"}
      href={target(name)}
      aria-current={isChosen}
      style={{ "--share": (cost_usd ?? 0) / (costliest || 1) }}
      onClick={onChoose}
    >
      <span class="entry-name" title={name}>
        {conversation.short_name}
      </span>
      <span class="figure" title={unpriced ? `Leaves out ${counted(unpriced, "request")} with no price` : undefined}>
        {cost_usd === null ? "" : dollars(cost_usd)}
        {unpriced > 0 && "*"}
      </span>
      <span class="entry-about">{about.filter(Boolean).join(" · ")}</span>
      <span class="entry-about figure">{short(requests)} req</span>
    </a>
  );
}

/** The same tab of another conversation, with the same changes tried. */
function target(conversation: string): string {
  const { view, values } = route.value;
  return href(view in TABS ? view : "", { conversation, ...changesIn(values) });
}

function heightOf(row: ListRow | undefined): number {
  return row && "heading" in row ? 32 : 54; // as in conversations.css
}
