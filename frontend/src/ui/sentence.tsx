/** One of the terminal's sentences, in which backticks mark what to type. */
export function Sentence({ text }: { text: string }) {
  return <>{text.split(/`([^`]+)`/).map((piece, index) => (index % 2 ? <code>{piece}</code> : piece))}</>;
}
