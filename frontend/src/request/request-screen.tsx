import { useEffect, useState } from "preact/hooks";
import type { ModelRequest, Timeline } from "../data/answers";
import { useCatalog } from "../data/catalog";
import { isServed } from "../data/source";
import { useAnswer, useLastReply } from "../data/use-answer";
import { time, whole } from "../format";
import { go, href, hrefWith } from "../route";
import { scopeCrumb, Title } from "../shell/title";
import { Chart } from "../timeline/chart";
import { Figures } from "../timeline/readout";
import { useTimeline } from "../timeline/use-timeline";
import { Await } from "../ui/await";
import { ContextCard } from "./context-card";
import { DifferenceCard } from "./difference-card";

/** `ordinal` may be "latest", which follows the conversation as it grows. */
export function RequestScreen({ conversation, ordinal }: { conversation: string; ordinal: string }) {
  const { has_text } = useCatalog();
  const timeline = useTimeline(conversation);
  const points = timeline.answer?.points ?? [];
  const isLatest = ordinal === "latest";
  const request = isLatest ? points.at(-1)?.request : Number(ordinal);
  const reply = useLastReply(useAnswer("request", request === undefined ? null : { conversation, request }));
  const at = points.findIndex((point) => point.request === request);
  const shown = reply.answer;

  return (
    <>
      <Title
        title={`Request ${shown?.request ?? request ?? ""}`}
        trail={[scopeCrumb(conversation), ["Requests", href("requests", { conversation })]]}
        about={
          shown && [shown.kind, shown.outcome !== "completed" && shown.outcome, shown.model, time(shown.started_at)]
        }
      >
        <nav class="stepper" aria-label="Other requests">
          <Step label="← Earlier" shortcut="[" to={at > 0 ? points[at - 1]?.request : undefined} />
          <Step label="Later →" shortcut="]" to={points[at + 1]?.request} />
          {isServed && (
            <a class="button" href={otherRequest(isLatest ? request : "latest")} aria-current={isLatest}>
              {isLatest ? "Following the latest" : "Follow the latest"}
            </a>
          )}
        </nav>
      </Title>
      <Await reply={timeline.error ? { error: timeline.error } : reply}>
        {(answer: ModelRequest) => (
          <>
            <section class="card position" aria-label="The request in figures">
              <p class="facts">
                <Figures point={answer} />
                {answer.output !== null && (
                  <span>
                    <strong>{whole(answer.output)}</strong> output
                  </span>
                )}
              </p>
              {timeline.answer && <Position {...timeline.answer} request={answer.request} />}
            </section>
            <div class={has_text ? "pair request" : "pair"}>
              <ContextCard conversation={conversation} request={answer} />
              <DifferenceCard conversation={conversation} request={answer} />
            </div>
          </>
        )}
      </Await>
    </>
  );
}

const otherRequest = (request: number | string | undefined) => hrefWith({ request, part: null });

/** At either end it stays a link, to this same request, so that the keyboard does not lose its place. */
function Step({ label, shortcut, to }: { label: string; shortcut: string; to: number | undefined }) {
  const target = to === undefined ? hrefWith({}) : otherRequest(to);
  return (
    <a
      class="button"
      href={target}
      aria-disabled={to === undefined}
      aria-keyshortcuts={shortcut}
      title={`Key: ${shortcut}`}
    >
      {label}
    </a>
  );
}

function Position({ points, categories, request }: Timeline & { request: number }) {
  const [pointedAt, setPointedAt] = useState(request);
  useEffect(() => setPointedAt(request), [request]);
  const cursor = points.find((point) => point.request === pointedAt);
  if (!cursor) return null;
  return (
    <div onPointerLeave={() => setPointedAt(request)}>
      <Chart
        isCompact
        points={points}
        categories={categories}
        cursor={cursor}
        onCursor={setPointedAt}
        onOpen={(other) => go(otherRequest(other))}
      />
    </div>
  );
}
