// The picture of the map, two levels deep. The list under it has the same links, for the keyboard and for small cells.

import { hierarchy, treemap } from "d3-hierarchy";
import { useMemo } from "preact/hooks";
import type { MapNode } from "../data/answers";
import { short, whole, words } from "../format";
import { colourOf } from "../ui/swatch";
import { useWidth } from "../ui/use-width";

interface Props {
  node: MapNode;
  category: string | undefined; // of the node, unless its children are the categories
  targetOf: (path: MapNode[]) => string | undefined;
}

const HEIGHT = 220;
const HEADING = 22;
const NARROWEST_LABEL = 46;

export function Treemap({ node, category, targetOf }: Props) {
  const [frame, width] = useWidth();
  const cells = useMemo(() => cellsOf(node, width), [node, width]);
  return (
    <div class="treemap" ref={frame} style={{ height: `${HEIGHT}px` }} aria-hidden="true">
      {cells.map((cell) => {
        const path = cell
          .ancestors()
          .reverse()
          .slice(1)
          .map((each) => each.data);
        const [cellWidth, cellHeight] = [cell.x1 - cell.x0, cell.y1 - cell.y0];
        const name = !category && cell.depth === 1 ? words(cell.data.name) : cell.data.name;
        const box = { left: `${cell.x0}px`, top: `${cell.y0}px`, width: `${cellWidth}px`, height: `${cellHeight}px` };
        return (
          <a
            class={cell.depth === 1 ? "cell" : "cell inner"}
            href={targetOf(path) ?? targetOf(path.slice(0, 1))}
            tabIndex={-1}
            title={`${name}: ~${whole(cell.data.tokens)} tokens`}
            style={{ ...box, ...colourOf(category ?? path[0]?.name ?? null) }}
          >
            {cellWidth >= NARROWEST_LABEL && cellHeight >= HEADING && (
              <span>
                <b>{name}</b> {short(cell.data.tokens)}
              </span>
            )}
          </a>
        );
      })}
    </div>
  );
}

function cellsOf(node: MapNode, width: number) {
  const root = hierarchy(node).sum((each) => (each.children.length ? 0 : each.tokens));
  const layout = treemap<MapNode>()
    .size([width, HEIGHT])
    .round(true)
    .paddingInner((each) => (each.depth ? 2 : 3))
    .paddingOuter((each) => (each.depth ? 3 : 0))
    .paddingTop((each) => (each.depth ? HEADING : 0));
  const isDrawn = (depth: number, area: number) => (depth === 1 || depth === 2) && area > 0;
  return layout(root)
    .descendants()
    .filter((cell) => isDrawn(cell.depth, (cell.x1 - cell.x0) * (cell.y1 - cell.y0)));
}
