import type { WholePart } from "../data/answers";
import { whole } from "../format";
import { href, useRoute } from "../route";
import { CopyButton } from "../ui/copy-button";
import { Marked } from "../ui/marked";
import { colourOf } from "../ui/swatch";

export function WholePartCard({ part }: { part: WholePart }) {
  const { label, category, tokens, conversation, request, text } = part;
  const search = useRoute().values.search ?? "";
  return (
    <article class="part" style={colourOf(category)}>
      <div class="part-head">
        <h2>{label}</h2>
        <a href={href("request", { conversation, request })}>request {request}</a>
        {text !== null && <CopyButton text={text} />}
        <span class="figure">~{whole(tokens)} tokens</span>
      </div>
      {text === null ? (
        <p class="left-out">The text is not in this file.</p>
      ) : (
        <pre class="text">
          <Marked text={text} search={search} />
        </pre>
      )}
    </article>
  );
}
