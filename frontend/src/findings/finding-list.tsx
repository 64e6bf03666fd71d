import { useState } from "preact/hooks";
import type { Finding, FindingGroup } from "../data/answers";
import { counted, dollars, short, whole } from "../format";
import { href } from "../route";
import { Card } from "../ui/card";
import { Sentence } from "../ui/sentence";

export function FindingLists({ conversation, groups }: { conversation: string; groups: FindingGroup[] }) {
  return (
    <div class="stack">
      {groups.map((group) => (
        <FindingList key={group.title} conversation={conversation} group={group} />
      ))}
    </div>
  );
}

function FindingList({ conversation, group }: { conversation: string; group: FindingGroup }) {
  const [showsAll, setShowsAll] = useState(false);
  const { title, note, findings, shown } = group;
  return (
    <Card title={title} note={note}>
      <ul class="findings">
        {findings.slice(0, showsAll ? undefined : shown).map((finding) => (
          <li key={finding.key}>
            <a href={href("finding", { conversation, finding: finding.key })}>
              <Stake finding={finding} />
              <span>
                <Sentence text={finding.message} />
                {finding.conversation && finding.conversation !== conversation && (
                  <span class="clipped muted small">in {finding.conversation}</span>
                )}
              </span>
            </a>
          </li>
        ))}
      </ul>
      {findings.length > shown && (
        <button type="button" class="quiet" aria-expanded={showsAll} onClick={() => setShowsAll(!showsAll)}>
          {showsAll ? "Show fewer" : `Show all ${counted(findings.length, "finding")}`}
        </button>
      )}
    </Card>
  );
}

function Stake({ finding: { wasted_tokens, wasted_usd } }: { finding: Finding }) {
  if (wasted_tokens === null) return null;
  const tokens = `~${short(wasted_tokens)}`;
  return (
    <span class="stake" title={`~${whole(wasted_tokens)} tokens`}>
      <strong>{wasted_usd === null ? tokens : dollars(wasted_usd)}</strong>
      {wasted_tokens !== 0 && <span class="muted">{wasted_usd === null ? "tokens" : tokens}</span>}
    </span>
  );
}
