import type { Point } from "../data/answers";
import { dollars, share, signed, time, whole } from "../format";
import { href } from "../route";
import type { Replayed } from "./lanes";

/** The figures of the request under the cursor. It has a place of its own, so it hides nothing and works by touch. */
export function Readout({
  conversation,
  point,
  replayed,
}: {
  conversation: string;
  point: Point;
  replayed?: Replayed;
}) {
  const after = replayed?.get(point.request);
  const about = [point.kind !== "turn" && point.kind, point.outcome !== "completed" && point.outcome];
  return (
    <div class="readout">
      <p>
        <a class="open" href={href("request", { conversation, request: point.request })}>
          Request {point.request}
        </a>
        <span class="muted">{[time(point.started_at), ...about].filter(Boolean).join(" · ")}</span>
        <Figures point={point} />
        {after && (
          <span class="changed">
            with the changes ~{whole(after.tokens)} tokens{after.cost_usd !== null && `, ${dollars(after.cost_usd)}`}
          </span>
        )}
      </p>
      <p class="clipped">
        {point.cache_break && <span class="bad">Cache break: {point.cache_break}. </span>}
        {point.grew_by && (
          <span class="muted">
            Largest new part: {point.grew_by}, ~{whole(point.grew_by_tokens)} tokens
          </span>
        )}
      </p>
    </div>
  );
}

export function Figures({ point }: { point: Point }) {
  const figures = [
    [point.estimated, `~${whole(point.estimated)}`, "tokens"],
    [point.growth, signed(point.growth), "growth"],
    [point.reported, whole(point.reported), "reported"],
    [point.cached, share(point.cached, point.input), "cached"],
    [point.cost_usd, dollars(point.cost_usd), ""],
  ] as const;
  return (
    <>
      {figures
        .filter(([value]) => value !== null)
        .map(([, shown, unit]) => (
          <span>
            <strong>{shown}</strong> {unit}
          </span>
        ))}
    </>
  );
}
