import { useMemo, useState } from "preact/hooks";
import type { Point, Timeline } from "../data/answers";
import { counted, signed, words } from "../format";
import { go, href, hrefWith, useRoute } from "../route";
import { Await } from "../ui/await";
import { Card } from "../ui/card";
import { Swatch } from "../ui/swatch";
import { Chart } from "./chart";
import type { Replayed } from "./lanes";
import { Readout } from "./readout";
import { useTimeline } from "./use-timeline";

const JUMPS = 3;
const FEWEST_TO_ZOOM = 30;

export function TimelineCard({ conversation, replayed }: { conversation: string; replayed?: Replayed }) {
  const timeline = useTimeline(conversation);
  const latest = (
    <a class="button" href={href("request", { conversation, request: "latest" })}>
      Open the latest request
    </a>
  );
  return (
    <Card title="Context per request" note="estimated tokens" actions={latest} class="timeline">
      <Await reply={timeline}>
        {(answer) => <Zoomed conversation={conversation} replayed={replayed} {...answer} />}
      </Await>
    </Card>
  );
}

function Zoomed({
  conversation,
  points: all,
  categories,
  replayed,
}: Timeline & { conversation: string; replayed?: Replayed }) {
  const { range } = useRoute().values;
  const points = useMemo(() => within(all, range), [all, range]);
  const [pointedAt, setPointedAt] = useState<number | null>(null);
  const cursor = points.find((point) => point.request === pointedAt) ?? points.at(-1);
  const isReplayed = replayed !== undefined;
  const legend = useMemo(
    () => <Legend points={points} categories={categories} isReplayed={isReplayed} />,
    [points, categories, isReplayed],
  );
  const jumps = useMemo(() => largestJumps(points), [points]);
  if (!cursor) return null;

  const zoomTo = (first: number, last: number) => hrefWith({ range: `${Math.max(first, 1)}-${last}` });
  const reach = Math.ceil(points.length / 6);
  return (
    <>
      <div class="chart-key">
        {legend}
        {points.length >= FEWEST_TO_ZOOM && (
          <button
            type="button"
            class="quiet"
            onClick={() => go(zoomTo(cursor.request - reach, cursor.request + reach))}
          >
            Zoom in
          </button>
        )}
        {range && <a href={hrefWith({ range: null })}>Show all {counted(all.length, "request")}</a>}
      </div>
      <Chart
        points={points}
        categories={categories}
        cursor={cursor}
        replayed={replayed}
        onCursor={setPointedAt}
        onOpen={(request) => go(href("request", { conversation, request }))}
        onZoom={(first, last) => go(zoomTo(first, last))}
      />
      <Readout conversation={conversation} point={cursor} replayed={replayed} />
      {jumps.length > 0 && !isReplayed && (
        <div class="jumps">
          <h3>Largest jumps</h3>
          {jumps.map(({ request, growth, grew_by }) => (
            <a
              key={request}
              href={href("request", { conversation, request })}
              onPointerEnter={() => setPointedAt(request)}
              onFocus={() => setPointedAt(request)}
            >
              <strong>{signed(growth)}</strong> at request {request}
              <span class="clipped muted">{grew_by}</span>
            </a>
          ))}
        </div>
      )}
    </>
  );
}

function Legend({ points, categories, isReplayed }: Timeline & { isReplayed: boolean }) {
  const breaks = points.filter((point) => point.cache_break).length;
  const compactions = points.filter((point) => point.kind === "compaction").length;
  const keys = [
    [points.some((point) => point.reported !== null), "reported", "reported"],
    [isReplayed, "replayed", "with the changes"],
    [breaks > 0, "break", counted(breaks, "cache break")],
    [compactions > 0, "compaction", counted(compactions, "compaction")],
  ] as const;
  return (
    <ul class="legend">
      {categories
        .filter((_, index) => points.some((point) => point.tokens?.[index]))
        .map((category) => (
          <li>
            <Swatch of={category} /> {words(category)}
          </li>
        ))}
      {keys
        .filter(([isUsed]) => isUsed)
        .map(([, kind, label]) => (
          <li>
            <span class={`key ${kind}`} /> {label}
          </li>
        ))}
    </ul>
  );
}

/** All of them where `range` holds none. */
function within(points: Point[], range = ""): Point[] {
  const [first = 0, last = 0] = range.split("-").map(Number);
  const found = points.filter(({ request }) => request >= first && request <= last);
  return found.length ? found : points;
}

function largestJumps(points: Point[]): Point[] {
  const grown = points.filter((point) => (point.growth ?? 0) > 0);
  return grown.sort((one, other) => (other.growth ?? 0) - (one.growth ?? 0)).slice(0, JUMPS);
}
