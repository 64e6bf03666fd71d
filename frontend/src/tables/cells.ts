// A cell's words and its link. The filter searches these same words, so it finds whatever is on the screen.

import type { Cell, Column } from "../data/answers";
import { dollars, signed, time, UNKNOWN, whole } from "../format";
import { href } from "../route";

const WORDY: Column["form"][] = ["text", "path", "time", "flag", "conversation", "tool"];

export const isFigure = (column: Column) => !WORDY.includes(column.form);

export function cellText(cell: Cell | undefined, { form }: Column): string {
  if (cell == null) return form === "text" || form === "path" ? "" : UNKNOWN;
  if (typeof cell === "boolean") return cell ? "yes" : "";
  if (form === "conversation") return String(cell).replace(/([^/]{13})[^/]{6,}/g, "$1"); // an id's start, as in the terminal
  if (typeof cell === "string") return form === "time" ? time(cell) : cell;
  if (form === "usd") return dollars(cell);
  return form === "signed" ? signed(cell) : whole(cell);
}

export function cellTarget(cell: Cell | undefined, { form }: Column, conversation: string, scope: string) {
  if (cell == null) return undefined;
  const value = String(cell);
  if (form === "conversation") return href("", { conversation });
  if (form === "tool") return href("tool", { conversation: scope, tool: value });
  return form === "request" || form === "call" ? href(form, { conversation, [form]: value }) : undefined;
}

/** A figure is also found without its commas, and a conversation by its whole name. */
export function matching(rows: Cell[][], columns: Column[], filter: string): Cell[][] {
  const wanted = filter.trim().toLowerCase();
  if (!wanted) return rows;
  const holds = (cell: Cell | undefined, column: Column) =>
    cellText(cell, column).toLowerCase().includes(wanted) ||
    ((Number.isInteger(cell) || column.form === "conversation") && String(cell).toLowerCase().includes(wanted));
  return rows.filter((row) => columns.some((column, at) => holds(row[at], column)));
}

const collator = new Intl.Collator("en", { numeric: true });

/** Unknown comes last either way. */
export function sorted(rows: Cell[][], at: number, isDescending: boolean): Cell[][] {
  return rows.toSorted(({ [at]: one }, { [at]: other }) => {
    if (one == null || other == null) return Number(one == null) - Number(other == null);
    const order = typeof one === "string" ? collator.compare(one, String(other)) : Number(one) - Number(other);
    return isDescending ? -order : order;
  });
}
