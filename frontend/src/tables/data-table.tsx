import { useMemo } from "preact/hooks";
import type { Cell, Column, Table } from "../data/answers";
import { counted, largest, whole } from "../format";
import { hrefWith, replace, useRoute } from "../route";
import { SearchBox } from "../ui/search-box";
import { useVirtual } from "../ui/use-virtual";
import { cellTarget, cellText, isFigure, matching, sorted } from "./cells";

const ROW_HEIGHT = 34; // as in tables.css
const MEASURED_ROWS = 500;
const WIDEST_COLUMN = 38; // characters
const WIDEST_SHARE = "42vw"; // so that a phone shows a figure beside the names
const USUAL_ORDER: Record<string, string> = {
  calls: "-carried_tokens",
  tools: "-carried_tokens",
  instructions: "-carried_tokens",
};

/** Its order and its filter are in the URL, under names that start with the table's. */
export function DataTable({ table, scope }: { table: Table; scope: string }) {
  const { values } = useRoute();
  const [sortName, filterName] = [`${table.name}.sort`, `${table.name}.filter`];
  const order = values[sortName] ?? USUAL_ORDER[table.name] ?? "";
  const filter = values[filterName] ?? "";
  const isDescending = order.startsWith("-");
  const sortedBy = table.columns.findIndex(({ name }) => name === order.replace(/^-/, ""));
  const rows = useMemo(() => {
    const found = matching(table.rows, table.columns, filter);
    return sortedBy < 0 ? found : sorted(found, sortedBy, isDescending);
  }, [table, filter, sortedBy, isDescending]);
  const shown = useMemo(() => shownColumns(table), [table]);
  const { scroller, items, above, below } = useVirtual(rows.length, () => ROW_HEIGHT, 12);
  const conversationAt = table.columns.findIndex(({ form }) => form === "conversation");

  function sortBy(column: Column, at: number) {
    const descends = at === sortedBy ? !isDescending : isFigure(column);
    replace(hrefWith({ [sortName]: `${descends ? "-" : ""}${column.name}` }));
  }

  const direction = isDescending ? "descending" : "ascending";
  const count = counted(table.rows.length, "row");
  return (
    <section class="card table" aria-label={table.name}>
      <div class="table-head">
        <SearchBox name={filterName} label={`Filter the ${table.name}`} />
        <p class="muted" role="status">
          {filter ? `${whole(rows.length)} of ${count}` : count}; ~ marks an estimate
        </p>
      </div>
      <div class="table-scroller" ref={scroller}>
        <table aria-rowcount={rows.length + 1}>
          <thead>
            <tr aria-rowindex={1}>
              {shown.map(({ column, at, width }) => (
                <th
                  key={column.name}
                  scope="col"
                  class={isFigure(column) ? "figure" : ""}
                  style={{ width: isFigure(column) ? `${width}ch` : `min(${width}ch, ${WIDEST_SHARE})` }}
                  aria-sort={at === sortedBy ? direction : undefined}
                >
                  <button type="button" onClick={() => sortBy(column, at)}>
                    {column.label}
                  </button>
                </th>
              ))}
            </tr>
          </thead>
          <tbody style={{ "--above": above, "--below": below }}>
            {items.map(({ index }) => {
              const row = rows[index] ?? [];
              const conversation = String(row[conversationAt] ?? scope);
              return (
                <tr key={index} aria-rowindex={index + 2}>
                  {shown.map(({ column, at, most }) => (
                    <DataCell
                      cell={row[at]}
                      column={column}
                      most={most}
                      target={cellTarget(row[at], column, conversation, scope)}
                    />
                  ))}
                </tr>
              );
            })}
          </tbody>
        </table>
        {rows.length === 0 && <p class="empty">No rows.</p>}
      </div>
    </section>
  );
}

function DataCell({
  cell,
  column,
  most,
  target,
}: {
  cell: Cell | undefined;
  column: Column;
  most: number;
  target?: string;
}) {
  const text = cellText(cell, column);
  const style = column.form === "bar" ? { "--share": Number(cell) / (most || 1) } : undefined;
  return (
    <td
      class={`form-${column.form} ${isFigure(column) ? "figure" : ""}`}
      style={style}
      title={isFigure(column) ? undefined : text}
    >
      {target ? <a href={target}>{text}</a> : <bdi>{text}</bdi>}
    </td>
  );
}

/** With widths that stay the same as rows come and go. A conversation's name is left out where all rows have it. */
function shownColumns({ columns, rows }: Table) {
  return columns.flatMap((column, at) => {
    if (column.form === "conversation" && rows.every((row) => row[at] === rows[0]?.[at])) return [];
    const most = isFigure(column) ? largest(rows.map((row) => Math.abs(Number(row[at])))) : 0;
    const samples = isFigure(column) ? [most, rows[0]?.[at]] : rows.slice(0, MEASURED_ROWS).map((row) => row[at]);
    const lengths = [...samples.map((cell) => cellText(cell, column)), ...column.label.split(" ")].map(
      (text) => text.length,
    );
    return [{ column, at, most, width: Math.min(largest(lengths), WIDEST_COLUMN) + 5 }];
  });
}
