import { useState } from "preact/hooks";
import type { Passage, Stretch } from "../data/answers";
import { useAnswer } from "../data/use-answer";
import { whole } from "../format";
import { href, hrefWith, useRoute } from "../route";
import { Title } from "../shell/title";
import { Await } from "../ui/await";
import { Card } from "../ui/card";
import { Sentence } from "../ui/sentence";
import { Shortened } from "../ui/text-diff";

const LONG_TEXT = 3000; // characters

export function ProbedToolScreen({ probe, tool }: { probe: string; tool: string }) {
  const reply = useAnswer("probed", { probe, tool });
  const variants = [...new Set(reply.answer?.map((passage) => passage.variant))];
  const losing = reply.answer?.filter((passage) => passage.losses.some((loss) => !loss.unavoidable));
  const asked = useRoute().values.variant;
  const chosen = variants.find((variant) => variant === asked) ?? losing?.[0]?.variant ?? variants[0];
  return (
    <>
      <Title title={tool} trail={[["Probe", href("")]]} about={["What the server sent, beside what the model got"]} />
      <nav class="tabs" aria-label="Client and mode">
        {variants.map((variant) => (
          <a href={hrefWith({ variant })} aria-current={variant === chosen ? "page" : undefined}>
            {variant}{" "}
            {losing?.some((passage) => passage.variant === variant) && <span class="badge removed">loses</span>}
          </a>
        ))}
      </nav>
      <Await reply={reply}>
        {(passages) =>
          passages
            .filter((passage) => passage.variant === chosen)
            .map((passage) => <PassageCard key={`${chosen} ${passage.title}`} passage={passage} />)
        }
      </Await>
    </>
  );
}

function PassageCard({ passage }: { passage: Passage }) {
  const { title, sent, sent_bytes, arrived, arrived_tokens, losses, has_text } = passage;
  const length = Math.max(sent.map(({ text }) => text).join("").length, arrived?.length ?? 0);
  const [isWhole, setWhole] = useState(length < LONG_TEXT);
  const toggle = length >= LONG_TEXT && (
    <button type="button" class="quiet" aria-expanded={isWhole} onClick={() => setWhole(!isWhole)}>
      {isWhole ? "Shorten the long stretches" : "Show all the text"}
    </button>
  );
  const missing = (words: string) => <p class="left-out">{has_text ? words : "The text is not in this file."}</p>;
  return (
    <Card title={title} actions={toggle}>
      {losses.length > 0 && (
        <ul class="bullets">
          {losses.map(({ sentence, unavoidable }) => (
            <li class={unavoidable ? "muted" : "bad"}>
              <Sentence text={sentence} />
            </li>
          ))}
        </ul>
      )}
      <div class="sides">
        <div>
          <h3>
            The server sent <span class="muted">{whole(sent_bytes)} B</span>
            {sent.some(({ mark }) => mark === "lost") && <del>marked where lost</del>}
          </h3>
          {sent.length ? <Stretches stretches={sent} isWhole={isWhole} /> : missing("The client never asked for it.")}
        </div>
        <div>
          <h3>
            The model got{" "}
            <span class="muted">{arrived_tokens === null ? "nothing" : `~${whole(arrived_tokens)} tokens`}</span>
          </h3>
          {arrived ? (
            <Stretches stretches={[{ text: arrived, mark: "kept" }]} isWhole={isWhole} />
          ) : (
            missing("Nothing.")
          )}
        </div>
      </div>
    </Card>
  );
}

function Stretches({ stretches, isWhole }: { stretches: Stretch[]; isWhole: boolean }) {
  return (
    <pre class="text">
      {stretches.map(({ text, mark }) => {
        if (mark === "heading") return <span class="stretch-heading">{text}</span>;
        if (mark === "lost")
          return <del>{isWhole ? text : <Shortened text={text} what="more lost character" kept={400} />}</del>;
        return isWhole ? text : <Shortened text={text} what="more character" kept={400} />;
      })}
    </pre>
  );
}
