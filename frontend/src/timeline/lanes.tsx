// The lanes of the chart, which share its columns: the context, the cost and the cache.

import { scaleLinear } from "d3-scale";
import type { Point } from "../data/answers";
import { dollars, largest, short, sum } from "../format";
import { bars, type ChartColumn, steps, withMost } from "./columns";

/** What a request would have been under the changes that are being tried. */
export type Replayed = Map<number, { tokens: number | null; cost_usd: number | null }>;

interface LaneProps {
  columns: ChartColumn[];
  width: number;
  height: number;
  replayed?: Replayed;
}

export function ContextLane({ columns, width, height, replayed, categories }: LaneProps & { categories: string[] }) {
  const fullest = new Map(
    columns.map((each) => [each, withMost(each.points, (point) => point.reported ?? point.estimated)]),
  );
  const sizes = [...fullest.values()].flatMap((point) => [
    point.estimated,
    point.reported,
    replayed?.get(point.request)?.tokens,
  ]);
  const ticks = Math.max(Math.round(height / 50), 1);
  const y = scaleLinear([0, largest(sizes) || 1], [height, 0]).nice(ticks);
  const line = (figure: (point: Point) => number | null | undefined) =>
    steps(columns, (column) => {
      const point = fullest.get(column);
      const tokens = point && figure(point);
      return tokens == null ? null : y(tokens);
    });

  function layer(index: number) {
    return bars(columns, (column) => {
      const tokens = fullest.get(column)?.tokens;
      return tokens ? [y(sum(tokens.slice(0, index + 1))), y(sum(tokens.slice(0, index)))] : null;
    });
  }

  return (
    <>
      {y.ticks(ticks).map((tick) => (
        <Gridline y={y(tick)} width={width} label={short(tick)} />
      ))}
      <g class={replayed ? "faded" : ""}>
        {categories.map((category, index) => (
          <path d={layer(index)} fill={`var(--${category})`} />
        ))}
      </g>
      <path class="reported" d={line((point) => point.reported)} />
      {replayed && <path class="replayed" d={line((point) => replayed.get(point.request)?.tokens)} />}
      <path class="break" d={marks(columns, (point) => point.cache_break !== null, "m-4.5 -11h9l-4.5 7z")} />
      <path class="compaction" d={marks(columns, (point) => point.kind === "compaction", `v${height}`)} />
    </>
  );
}

export function CostLane({ columns, width, height, replayed }: LaneProps) {
  const costs = (column: ChartColumn) => largest(column.points.map((point) => point.cost_usd));
  const replayedCosts = (column: ChartColumn) =>
    largest(column.points.map((point) => replayed?.get(point.request)?.cost_usd));
  const most = largest([...columns.map(costs), ...columns.map(replayedCosts)]);
  const y = scaleLinear([0, most || 1], [height, 0]);
  return (
    <>
      <Gridline y={height} width={width} label="" />
      <LaneName name="Cost" scale={`up to ${dollars(most)} a request`} />
      <path class={replayed ? "cost faded" : "cost"} d={bars(columns, (column) => [y(costs(column)), height])} />
      {replayed && <path class="replayed" d={steps(columns, (column) => y(replayedCosts(column)))} />}
    </>
  );
}

export function CacheLane({ columns, height }: LaneProps) {
  /** The smallest share of an input that came from the cache. */
  function hits(column: ChartColumn): number | null {
    const shares = column.points.flatMap(({ cached, input }) => (cached !== null && input ? [cached / input] : []));
    return shares.length ? Math.min(...shares) : null;
  }
  return (
    <>
      <LaneName name="Cache" scale="share of the input that was served from it" />
      <path class="missed" d={bars(columns, (column) => (hits(column) === null ? null : [0, height]))} />
      <path class="cached" d={bars(columns, (column) => [height * (1 - (hits(column) ?? 0)), height])} />
    </>
  );
}

function Gridline({ y, width, label }: { y: number; width: number; label: string }) {
  return (
    <>
      <path class="grid" d={`M0 ${Math.round(y) + 0.5}h${width}`} />
      <text x={-8} y={y + 4} text-anchor="end">
        {label}
      </text>
    </>
  );
}

function LaneName({ name, scale }: { name: string; scale: string }) {
  return (
    <text y={-6}>
      <tspan class="lane-name">{name}</tspan> {scale}
    </text>
  );
}

function marks(columns: ChartColumn[], isMarked: (point: Point) => boolean, shape: string): string {
  const marked = columns.filter((column) => column.points.some(isMarked));
  return marked.map((column) => `M${column.x + column.width / 2} 0${shape}`).join("");
}
