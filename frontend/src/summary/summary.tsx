import type { Overview } from "../data/answers";
import { chartedConversation, useCatalog } from "../data/catalog";
import { isServed } from "../data/source";
import { useAnswer } from "../data/use-answer";
import { FindingLists } from "../findings/finding-list";
import { counted } from "../format";
import { TokenMap } from "../map/token-map";
import { TimelineCard } from "../timeline/timeline-card";
import { Await, Notice } from "../ui/await";
import { Sentence } from "../ui/sentence";
import { Groups } from "./groups";

export function Summary({ conversation }: { conversation: string }) {
  const overview = useAnswer("overview", { conversation });
  const catalog = useCatalog();
  const charted = chartedConversation(catalog, conversation);
  if (!catalog.conversations.length) return <Await reply={overview}>{(answer) => <Nothing overview={answer} />}</Await>;
  if (overview.error) return <Notice text={overview.error} />;
  return (
    <>
      {overview.answer && <Warnings warnings={overview.answer.warnings} />}
      <div class="tiles">
        <Await reply={overview}>{(answer) => answer.tiles.map((tile) => <Tile key={tile.label} {...tile} />)}</Await>
      </div>
      {charted ? <TimelineCard conversation={charted} /> : <Groups />}
      {overview.answer && (
        <>
          <div class="pair">
            <FindingLists conversation={conversation} groups={overview.answer.finding_groups} />
            <TokenMap conversation={conversation} />
          </div>
          <Notes overview={overview.answer} />
        </>
      )}
    </>
  );
}

function Tile({ label, figure, caption, detail }: Overview["tiles"][number]) {
  return (
    <div class="tile">
      <h2>{label}</h2>
      <p>
        <strong>{figure}</strong> {caption}
      </p>
      {detail && <p>{detail}</p>}
    </div>
  );
}

function Warnings({ warnings }: { warnings: string[] }) {
  const [first, ...others] = warnings;
  if (!first) return null;
  if (!others.length) return <Notice text={first} />;
  return (
    <details class="notice">
      <summary>{counted(warnings.length, "warning")} about the input</summary>
      <ul class="bullets">
        {warnings.map((warning) => (
          <li>{warning}</li>
        ))}
      </ul>
    </details>
  );
}

function Notes({ overview }: { overview: Overview }) {
  return (
    <dl class="notes">
      {overview.notes.map(([label, line]) => (
        <div>
          <dt>{label}</dt>
          <dd>
            <Sentence text={line} />
          </dd>
        </div>
      ))}
    </dl>
  );
}

function Nothing({ overview }: { overview: Overview }) {
  return (
    <>
      <p class="card empty">
        {isServed ? "Waiting for the first model request. It appears here as it ends." : "There is no model request."}
      </p>
      <Warnings warnings={overview.warnings} />
    </>
  );
}
