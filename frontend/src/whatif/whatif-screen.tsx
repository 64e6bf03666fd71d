import { useMemo } from "preact/hooks";
import type { WhatIf } from "../data/answers";
import { useAnswer, useLastReply } from "../data/use-answer";
import { useRoute } from "../route";
import { DataTable } from "../tables/data-table";
import type { Replayed } from "../timeline/lanes";
import { TimelineCard } from "../timeline/timeline-card";
import { Await } from "../ui/await";
import { Card } from "../ui/card";
import { Sentence } from "../ui/sentence";
import { ChangeForm } from "./change-form";
import { changesIn } from "./changes";

export function WhatIfScreen({ conversation }: { conversation: string }) {
  const changes = changesIn(useRoute().values);
  const isTrying = Object.keys(changes).length > 0;
  const reply = useLastReply(useAnswer("whatif", isTrying ? { conversation, ...changes } : null));
  const result = isTrying ? reply.answer : undefined;
  const replayed: Replayed | undefined = useMemo(
    () => result && new Map(result.requests.map(([request, tokens, cost_usd]) => [request, { tokens, cost_usd }])),
    [result],
  );
  return (
    <>
      <ChangeForm conversation={conversation} changes={changes} />
      {isTrying && (
        <Await reply={reply}>
          {({ verdict, tone }) => (
            <p class={`verdict ${tone}`} role="status">
              {verdict}
            </p>
          )}
        </Await>
      )}
      {conversation && <TimelineCard conversation={conversation} replayed={replayed} />}
      {result && <Details result={result} />}
      {result?.conversations && <DataTable table={result.conversations} scope={conversation} />}
    </>
  );
}

function Details({ result: { headings, rows, assumptions, options } }: { result: WhatIf }) {
  return (
    <div class="pair even">
      <Card title="Before and after">
        <table class="plain">
          <thead>
            <tr>
              <td />
              {headings.map((heading) => (
                <th scope="col">{heading}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.map(([label, before, after]) => (
              <tr>
                <th scope="row">{label}</th>
                <td>{before}</td>
                <td>{after}</td>
              </tr>
            ))}
          </tbody>
        </table>
        <p class="muted small">
          In a terminal, give <code>footprint whatif</code> the options <code>{options}</code>
        </p>
      </Card>
      <Card title="Assumptions">
        <ul class="bullets">
          {assumptions.map((assumption) => (
            <li>
              <Sentence text={assumption} />
            </li>
          ))}
        </ul>
      </Card>
    </div>
  );
}
