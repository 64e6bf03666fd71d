// The chart is a slider over the requests: arrows move along it, Enter opens one, and a drag zooms.

import { scaleLinear } from "d3-scale";
import type { TargetedKeyboardEvent, TargetedPointerEvent } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { Point, Timeline } from "../data/answers";
import { whole } from "../format";
import { useWidth } from "../ui/use-width";
import { type ChartColumn, columnAt, columnOf, columnsOf, mostNotable } from "./columns";
import { CacheLane, ContextLane, CostLane, type Replayed } from "./lanes";

interface Props extends Timeline {
  cursor: Point;
  isCompact?: boolean;
  replayed?: Replayed;
  onCursor: (request: number) => void;
  onOpen: (request: number) => void;
  onZoom?: (first: number, last: number) => void;
}

const LEFT = 44;
const TOP = 14;
const LANE_GAP = 28;
const AXIS = 22;
const SHORTEST_DRAG = 8;
const KEY_STEPS: Record<string, number> = {
  ArrowLeft: -1,
  ArrowDown: -1,
  ArrowRight: 1,
  ArrowUp: 1,
  PageDown: -10,
  PageUp: 10,
  Home: -Infinity,
  End: Infinity,
};

export function Chart({ points, categories, cursor, isCompact, replayed, onCursor, onOpen, onZoom }: Props) {
  const [frame, frameWidth] = useWidth();
  const width = Math.max(frameWidth - LEFT, 1);
  const [drag, setDrag] = useState<[from: number, to: number] | null>(null);
  const columns = useMemo(() => columnsOf(points, width), [points, width]);
  const { lanes, height } = useMemo(
    () => layOut(columns, categories, width, isCompact, replayed),
    [columns, categories, width, isCompact, replayed],
  );

  const xOf = (event: TargetedPointerEvent<HTMLElement>) =>
    event.clientX - event.currentTarget.getBoundingClientRect().left - LEFT;

  function onMove(event: TargetedPointerEvent<HTMLElement>) {
    const column = columnAt(columns, xOf(event));
    if (column) onCursor(mostNotable(column).request);
    if (drag) setDrag([drag[0], xOf(event)]);
  }

  function onDown(event: TargetedPointerEvent<HTMLElement>) {
    onMove(event);
    // A finger cannot hover, so in the large chart it only moves the cursor.
    if (event.button !== 0 || (event.pointerType === "touch" && !isCompact)) return;
    event.currentTarget.setPointerCapture(event.pointerId);
    setDrag([xOf(event), xOf(event)]);
  }

  function onUp() {
    if (!drag) return;
    setDrag(null);
    const [first, last] = [Math.min(...drag), Math.max(...drag)].map((x) => columnAt(columns, x));
    if (!first || !last) return;
    if (onZoom && first !== last && Math.abs(drag[1] - drag[0]) >= SHORTEST_DRAG) {
      onZoom(first.points[0]?.request ?? 0, last.points.at(-1)?.request ?? 0);
    } else {
      onOpen(mostNotable(columnAt(columns, drag[1]) ?? last).request);
    }
  }

  function onKey(event: TargetedKeyboardEvent<HTMLElement>) {
    const step = KEY_STEPS[event.key];
    if (event.key === "Enter") onOpen(cursor.request);
    if (step === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    const next = points[Math.min(Math.max(points.indexOf(cursor) + step, 0), points.length - 1)];
    if (next) onCursor(next.request);
  }

  const current = columnOf(columns, cursor.request);
  return (
    <div
      class="chart"
      ref={frame}
      role="slider"
      tabIndex={0}
      aria-label="Request on the timeline. Enter opens it."
      aria-valuemin={points[0]?.request}
      aria-valuemax={points.at(-1)?.request}
      aria-valuenow={cursor.request}
      aria-valuetext={`request ${cursor.request}, about ${whole(cursor.estimated)} tokens`}
      onPointerMove={onMove}
      onPointerDown={onDown}
      onPointerUp={onUp}
      onPointerCancel={() => setDrag(null)}
      onKeyDown={onKey}
    >
      <svg width={frameWidth} height={TOP + height + AXIS} aria-hidden="true">
        <g transform={`translate(${LEFT} ${TOP})`}>
          {frameWidth > 0 && lanes}
          {current && (
            <rect
              class="cursor"
              x={current.x - 1.5}
              y={-2}
              width={Math.max(current.width, 3)}
              height={height + 4}
              rx={2}
            />
          )}
          {drag && onZoom && (
            <rect class="drag" x={Math.min(...drag)} width={Math.abs(drag[1] - drag[0])} height={height} />
          )}
        </g>
      </svg>
    </div>
  );
}

/** The lanes for which there are figures, one under another, and the requests' numbers under them. */
function layOut(columns: ChartColumn[], categories: string[], width: number, isCompact = false, replayed?: Replayed) {
  const has = (figure: "cost_usd" | "cached") =>
    !isCompact && columns.some((column) => column.points.some((point) => point[figure] !== null));
  const shared = { columns, width, replayed };
  let height = isCompact ? 52 : 190;
  const lanes = [<ContextLane {...shared} height={height} categories={categories} />];
  for (const [figure, Lane, laneHeight] of [
    ["cost_usd", CostLane, 44],
    ["cached", CacheLane, 20],
  ] as const) {
    if (!has(figure)) continue;
    lanes.push(
      <g transform={`translate(0 ${height + LANE_GAP})`}>
        <Lane {...shared} height={laneHeight} />
      </g>,
    );
    height += LANE_GAP + laneHeight;
  }
  lanes.push(<RequestAxis columns={columns} y={height + AXIS - 5} width={width} />);
  return { lanes, height };
}

function RequestAxis({ columns, y, width }: { columns: ChartColumn[]; y: number; width: number }) {
  const ends = [columns[0]?.points[0]?.request ?? 0, columns.at(-1)?.points.at(-1)?.request ?? 0];
  const ticks = scaleLinear(ends, [0, 1]).ticks(Math.max(width / 70, 2));
  return (
    <>
      {ticks.map((tick) => {
        const column = columnOf(columns, tick);
        return (
          column && (
            <text x={Math.min(column.x + column.width / 2, width - 14)} y={y} text-anchor="middle">
              {whole(tick)}
            </text>
          )
        );
      })}
    </>
  );
}
