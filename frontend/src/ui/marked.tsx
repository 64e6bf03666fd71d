const MOST_MARKS = 500;

/** Text with the words that were searched for marked in it. */
export function Marked({ text, search }: { text: string; search: string }) {
  if (!search) return <>{text}</>;
  const pattern = new RegExp(`(${search.replace(/[.*+?^${}()|[\]\\]/g, "\\$&")})`, "i");
  const pieces = text.split(pattern);
  const marked = pieces.slice(0, 2 * MOST_MARKS).map((piece, index) => (index % 2 ? <mark>{piece}</mark> : piece));
  return <>{[...marked, pieces.slice(2 * MOST_MARKS).join("")]}</>;
}
