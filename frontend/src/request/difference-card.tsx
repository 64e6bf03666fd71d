import type { Difference, Edit, ModelRequest } from "../data/answers";
import { useCatalog } from "../data/catalog";
import { counted, whole } from "../format";
import { href, hrefWith } from "../route";
import { Card } from "../ui/card";
import { colourOf } from "../ui/swatch";
import { TextDiff } from "../ui/text-diff";

export function DifferenceCard({ conversation, request }: { conversation: string; request: ModelRequest }) {
  const { difference, cache_break, calls } = request;
  return (
    <Card title={difference ? `Since request ${difference.earlier}` : "What changed"} class="difference">
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard scrolls it */}
      <section class="edits" key={`${conversation} ${request.request}`} tabIndex={0} aria-label="Changes">
        <p class="muted">{difference?.summary ?? "No earlier request can be compared with this one."}</p>
        {(cache_break || difference?.broke_at) && <Break cause={cache_break} at={difference?.broke_at ?? null} />}
        {difference?.edits.map((edit) => (
          <EditCard edit={edit} />
        ))}
        {difference?.edits.length === 0 && <p class="empty">Nothing was added.</p>}
        {difference && difference.more > 0 && <p class="muted">and {counted(difference.more, "more change")}</p>}
        {calls.length > 0 && (
          <div class="made-calls">
            <h3>Calls first seen here or in the reply</h3>
            <ul class="legend chips">
              {calls.map(({ tool, ...call }) => (
                <li>
                  <a href={href("call", call)}>
                    {tool} <span class="muted">call {call.call}</span>
                  </a>
                </li>
              ))}
            </ul>
          </div>
        )}
      </section>
    </Card>
  );
}

const inContext = (place: number) => hrefWith({ part: place + 1, search: null, category: null });

function Break({ cause, at }: { cause: string | null; at: Difference["broke_at"] }) {
  const { has_text } = useCatalog();
  const where = at && `part ${whole(at.place + 1)}, ${at.label}`;
  return (
    <div class={cause ? "cache-break" : "cache-break harmless"}>
      {cause && (
        <p>
          <strong>Cache break:</strong> {cause}.
        </p>
      )}
      {at && (
        <p>
          The first difference is in {has_text ? <a href={inContext(at.place)}>{where}</a> : where}
          {at.characters && `, after ${counted(at.characters.at, "character")}`}.
        </p>
      )}
      {at?.characters && <TextDiff before={at.characters.before} after={at.characters.after} />}
    </div>
  );
}

function EditCard({ edit }: { edit: Edit }) {
  const { has_text } = useCatalog();
  const { how, label, category, tokens, earlier_tokens, place, call, text, texts } = edit;
  const sizes = {
    added: `+${whole(tokens)}`,
    removed: `-${whole(earlier_tokens)}`,
    changed: `${whole(earlier_tokens)} → ${whole(tokens)}`,
    unchanged: whole(tokens),
  };
  return (
    <article class="part" style={colourOf(category)}>
      <div class="part-head">
        <span class={`badge ${how}`}>{how === "unchanged" ? "sent again" : how}</span>
        <h3>{call ? <a href={href("call", { ...call })}>{label}</a> : label}</h3>
        <span class="figure" title="Estimated tokens">
          {sizes[how]}
        </span>
      </div>
      {texts && <TextDiff before={texts[0]} after={texts[1]} />}
      {text?.shown && <pre class="text">{text.after ? `${text.shown} …` : text.shown}</pre>}
      {has_text && place !== null && (
        <a class="quiet" href={inContext(place)}>
          Go to part {whole(place + 1)}
        </a>
      )}
    </article>
  );
}
