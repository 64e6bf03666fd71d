import { useLayoutEffect, useRef } from "preact/hooks";
import type { MapNode } from "../data/answers";
import { useAnswer } from "../data/use-answer";
import { share, whole, words } from "../format";
import { href, hrefWith, useRoute } from "../route";
import { Await } from "../ui/await";
import { Card } from "../ui/card";
import { colourOf, Swatch } from "../ui/swatch";
import { Treemap } from "./treemap";

const SEPARATOR = "\n"; // no name holds one

export function TokenMap({ conversation }: { conversation: string }) {
  const map = useAnswer("map", { conversation });
  return (
    <Card title="Where the tokens went" note="estimated, over all requests" class="token-map">
      <Await reply={map}>{(root) => <Zoomed root={root} conversation={conversation} />}</Await>
    </Card>
  );
}

function Zoomed({ root, conversation }: { root: MapNode; conversation: string }) {
  const opened = useRoute().values.map ?? "";
  const trail = trailTo(root, opened.split(SEPARATOR));
  const node = trail.at(-1) ?? root;
  const category = trail[0]?.name;
  const zoomTo = (path: MapNode[]) => hrefWith({ map: path.map(({ name }) => name).join(SEPARATOR) });

  // The link that was followed is gone after a zoom, so the keyboard goes on from the name of the new level.
  const here = useRef<HTMLElement>(null);
  const shown = useRef(opened);
  useLayoutEffect(() => {
    if (shown.current !== opened) here.current?.focus({ preventScroll: true });
    shown.current = opened;
  }, [opened]);

  function targetOf(path: MapNode[]): string | undefined {
    const last = path.at(-1);
    if (last?.children.length) return zoomTo([...trail, ...path]);
    if (!last?.link) return undefined;
    return "tool" in last.link ? href("tool", { conversation, ...last.link }) : href("call", { ...last.link });
  }

  const names = ["All tokens", ...trail.map(({ name }, depth) => (depth ? name : words(name)))];
  return (
    <>
      <nav class="trail" aria-label="Level of the map">
        {names.slice(0, -1).map((name, depth) => (
          <a href={zoomTo(trail.slice(0, depth))}>{name}</a>
        ))}
        <strong ref={here} tabIndex={-1}>
          {names.at(-1)} <span class="muted">~{whole(node.tokens)}</span>
        </strong>
      </nav>
      <Treemap node={node} category={category} targetOf={targetOf} />
      <ul class="map-rows">
        {node.children.map((child) => {
          const target = targetOf([child]);
          const name = category ? child.name : words(child.name);
          return (
            <li key={child.name} style={colourOf(category ?? child.name)}>
              <Swatch of={category ?? child.name} />
              {target ? (
                <a class="clipped" href={target}>
                  {name}
                </a>
              ) : (
                <span class="clipped">{name}</span>
              )}
              <span class="figure">{whole(child.tokens)}</span>
              <span class="figure muted">{share(child.tokens, node.tokens)}</span>
            </li>
          );
        })}
      </ul>
    </>
  );
}

/** The nodes under the root with those names, as far as they exist. */
function trailTo(root: MapNode, names: string[]): MapNode[] {
  const trail: MapNode[] = [];
  for (const name of names) {
    const child = (trail.at(-1) ?? root).children.find((each) => each.name === name && each.children.length);
    if (!child) break;
    trail.push(child);
  }
  return trail;
}
