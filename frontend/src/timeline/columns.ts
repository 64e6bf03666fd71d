// The shapes of a timeline. Where requests outnumber the pixels, neighbours share a column, and its extremes are drawn.

import type { Point } from "../data/answers";

export interface ChartColumn {
  x: number;
  width: number; // with the gap to the next
  points: Point[];
}

const NARROWEST = 2;
const WIDEST = 56;

export function columnsOf(points: Point[], room: number): ChartColumn[] {
  const each = Math.max(Math.ceil((points.length * NARROWEST) / room), 1);
  const count = Math.ceil(points.length / each);
  const width = Math.min(room / count, WIDEST);
  return Array.from({ length: count }, (_, at) => ({
    x: at * width,
    width,
    points: points.slice(at * each, (at + 1) * each),
  }));
}

export function columnAt(columns: ChartColumn[], x: number): ChartColumn | undefined {
  return columns.findLast((column) => column.x <= x) ?? columns[0];
}

export function columnOf(columns: ChartColumn[], request: number): ChartColumn | undefined {
  return columns.find((column) => column.points.some((point) => point.request === request));
}

export function withMost(points: Point[], figure: (point: Point) => number | null | undefined): Point {
  return points.reduce((best, point) => ((figure(point) ?? -Infinity) > (figure(best) ?? -Infinity) ? point : best));
}

/** The request that someone who points at a column most likely means. */
export function mostNotable({ points }: ChartColumn): Point {
  return points.find((point) => point.cache_break) ?? withMost(points, (point) => point.growth);
}

/** One path with a bar in each column, between two heights in pixels. */
export function bars(columns: ChartColumn[], span: (column: ChartColumn) => [top: number, bottom: number] | null) {
  return columns
    .map((column) => {
      const [top, bottom] = span(column) ?? [0, 0];
      const [left, right] = [column.x, column.x + column.width - gapOf(column)].map(Math.round);
      return top < bottom ? `M${left} ${rounded(top)}H${right}V${rounded(bottom)}H${left}z` : "";
    })
    .join("");
}

/** A line in steps, which is broken where the height is unknown. */
export function steps(columns: ChartColumn[], height: (column: ChartColumn) => number | null): string {
  const heights = columns.map(height);
  return columns
    .map((column, at) => {
      const y = heights[at];
      if (y == null) return "";
      return `${heights[at - 1] == null ? "M" : "L"}${rounded(column.x)} ${rounded(y)}h${rounded(column.width)}`;
    })
    .join("");
}

function gapOf({ width }: ChartColumn): number {
  if (width > 14) return 3;
  return width > 5 ? 1 : 0;
}

const rounded = (pixels: number) => Math.round(pixels * 100) / 100;
