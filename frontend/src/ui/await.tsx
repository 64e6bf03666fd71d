import type { ComponentChildren } from "preact";
import type { Reply } from "../data/source";
import { Sentence } from "./sentence";

/** The answer once it has come, and until then a sign that it is coming, or why it will not. */
export function Await<T>({ reply, children }: { reply: Reply<T>; children: (answer: T) => ComponentChildren }) {
  if (reply.answer !== undefined) return <>{children(reply.answer)}</>;
  if (reply.error) return <Notice text={reply.error} />;
  return (
    <p class="loading" role="status">
      Reading…
    </p>
  );
}

export function Notice({ text }: { text: string }) {
  return (
    <p class="notice" role="status">
      <Sentence text={text} />
    </p>
  );
}
