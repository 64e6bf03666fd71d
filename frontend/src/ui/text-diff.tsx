import { type Change, diffLines, diffWordsWithSpace } from "diff";
import { useMemo } from "preact/hooks";
import { counted } from "../format";

const MOST_WORD_EDITS = 200; // past this, marked words are harder to read than marked lines
const MOST_LINE_EDITS = 2000;
const KEPT_AROUND = 160; // characters

function changesBetween(before: string, after: string): Change[] {
  return (
    diffWordsWithSpace(before, after, { maxEditLength: MOST_WORD_EDITS }) ??
    diffLines(before, after, { maxEditLength: MOST_LINE_EDITS }) ?? [
      { value: before, added: false, removed: true, count: 1 },
      { value: after, added: true, removed: false, count: 1 },
    ]
  );
}

export function TextDiff({ before, after }: { before: string; after: string }) {
  const changes = useMemo(() => changesBetween(before, after), [before, after]);
  return (
    <pre class="text">
      {changes.map(({ value, added, removed }) => {
        if (added) return <ins>{value}</ins>;
        return removed ? <del>{value}</del> : <Shortened text={value} what="unchanged character" />;
      })}
    </pre>
  );
}

/** The two ends of a long stretch. */
export function Shortened({ text, what, kept = KEPT_AROUND }: { text: string; what: string; kept?: number }) {
  const leftOut = text.length - 2 * kept;
  if (leftOut < kept) return <>{text}</>;
  return (
    <>
      {text.slice(0, kept)}
      <span class="gap">{counted(leftOut, what)}</span>
      {text.slice(-kept)}
    </>
  );
}
