import { useMemo } from "preact/hooks";
import type { Table } from "../data/answers";
import { useCatalog } from "../data/catalog";
import { useAnswer } from "../data/use-answer";
import { href } from "../route";
import { scopeCrumb, Title } from "../shell/title";
import { cellText } from "../tables/cells";
import { DataTable } from "../tables/data-table";
import { Await } from "../ui/await";
import { WholePartCard } from "./whole-part";

export function ToolScreen({ conversation, tool }: { conversation: string; tool: string }) {
  const { has_text } = useCatalog();
  const tools = useAnswer("table", { conversation, name: "tools" });
  const calls = useAnswer("table", { conversation, name: "calls" }).answer;
  const definitions = useAnswer("definitions", has_text ? { conversation, tool } : null).answer;
  const ownCalls = useMemo(() => calls && rowsOf(calls, tool), [calls, tool]);
  return (
    <>
      <Title title={tool} trail={[scopeCrumb(conversation), ["Tools", href("tools", { conversation })]]} />
      <Await reply={tools}>{(table) => <Facts table={rowsOf(table, tool)} />}</Await>
      {ownCalls && ownCalls.rows.length > 0 && (
        <div class="counted">
          <h2>Its calls</h2>
          <DataTable table={ownCalls} scope={conversation} />
        </div>
      )}
      {definitions?.map((part) => (
        <WholePartCard part={{ ...part, label: `Definition: ${part.label}` }} />
      ))}
    </>
  );
}

function Facts({ table: { columns, rows } }: { table: Table }) {
  const [row] = rows;
  if (!row) return <p class="empty">No request offers or calls this tool.</p>;
  return (
    <dl class="card fact-grid">
      {columns.map(
        (column, at) =>
          column.form !== "tool" && (
            <div>
              <dt>{column.label}</dt>
              <dd>{cellText(row[at], column)}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

function rowsOf(table: Table, tool: string): Table {
  const at = table.columns.findIndex(({ form }) => form === "tool");
  return { ...table, rows: table.rows.filter((row) => row[at] === tool) };
}
