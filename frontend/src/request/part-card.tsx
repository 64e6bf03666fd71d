import type { Part } from "../data/answers";
import { useAnswer, useLastReply } from "../data/use-answer";
import { counted, whole } from "../format";
import { href } from "../route";
import { Marked } from "../ui/marked";
import { colourOf } from "../ui/swatch";

export interface PartQuestion {
  conversation: string;
  request: number;
  category: string;
  search: string;
}

interface Props {
  part: Part;
  question: PartQuestion;
  isNew: boolean;
  isWanted: boolean;
  isOpen: boolean;
  onToggle: () => void;
}

export function PartCard({
  part,
  question: { conversation, request, search },
  isNew,
  isWanted,
  isOpen,
  onToggle,
}: Props) {
  const { place, category, label, tokens, since, sources, call, text } = part;
  const all = useLastReply(useAnswer("text", isOpen ? { conversation, request, place } : null));
  const leftOut = text.before + text.after;
  const shown = (isOpen && all.answer) || `${text.before ? "… " : ""}${text.shown}`;
  return (
    <article class={isWanted ? "part wanted" : "part"} style={colourOf(category)} tabIndex={-1}>
      <div class="part-head">
        <span class="muted figure">{place + 1}</span>
        <h3>{call ? <a href={href("call", { ...call })}>{label}</a> : <Marked text={label} search={search} />}</h3>
        {isNew ? <span class="badge added">new</span> : <span class="muted since">since request {since}</span>}
        <span class="figure">~{whole(tokens)}</span>
      </div>
      {sources.length > 0 && <p class="muted small">From {sources.join(", ")}</p>}
      {shown && (
        <pre class="text">
          <Marked text={shown} search={search} />
        </pre>
      )}
      {leftOut > 0 && (
        <button type="button" class="quiet" aria-expanded={isOpen} onClick={onToggle}>
          {all.error ?? (isOpen ? "Show less" : `Show ${counted(leftOut, "more character")}`)}
        </button>
      )}
    </article>
  );
}
