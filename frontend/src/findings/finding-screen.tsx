import type { Finding } from "../data/answers";
import { isServed } from "../data/source";
import { useAnswer } from "../data/use-answer";
import { dollars, whole, words } from "../format";
import { href } from "../route";
import { scopeCrumb, Title } from "../shell/title";
import { DataTable } from "../tables/data-table";
import { Await } from "../ui/await";
import { Card } from "../ui/card";
import { CopyButton } from "../ui/copy-button";
import { Sentence } from "../ui/sentence";

const BASES = {
  lossless: "The model would know as much.",
  tradeoff: "The model would see less.",
};

export function FindingScreen({ conversation, finding: key }: { conversation: string; finding: string }) {
  const reply = useAnswer("finding", { conversation, finding: key });
  const kind = words(reply.answer?.finding.kind ?? "");
  return (
    <>
      <Title title={kind ? `Finding: ${kind}` : "Finding"} trail={[scopeCrumb(conversation)]}>
        {isServed && (
          <a class="button" href={href("whatif", { conversation })}>
            Try a change
          </a>
        )}
      </Title>
      <Await reply={reply}>
        {({ finding, table }) => (
          <>
            <Advice finding={finding} />
            {table && (
              <div class="counted">
                <h2>The {table.name} that it counts</h2>
                <DataTable table={table} scope={conversation} />
              </div>
            )}
          </>
        )}
      </Await>
    </>
  );
}

function Advice({ finding }: { finding: Finding }) {
  const { message, wasted_tokens, wasted_usd, basis, remedy } = finding;
  const toType = remedy.match(/`([^`]+)`/)?.[1];
  return (
    <div class="pair even">
      <Card title="What was found" note={finding.conversation && `in ${finding.conversation}`}>
        <p class="message">
          <Sentence text={message} />
        </p>
      </Card>
      <Card title="Remedy" actions={toType && <CopyButton text={toType} />}>
        <p class="message">
          <Sentence text={remedy} />
        </p>
        <p class="facts">
          {wasted_usd !== null && (
            <span>
              saves <strong>{dollars(wasted_usd)}</strong>
            </span>
          )}
          {wasted_tokens !== null && wasted_tokens !== 0 && (
            <span>
              <strong>~{whole(wasted_tokens)}</strong> tokens at stake
            </span>
          )}
          <span>
            <span class={`badge ${basis}`}>{basis}</span> {BASES[basis]}
          </span>
        </p>
      </Card>
    </div>
  );
}
