import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import { href } from "../route";

export type Crumb = [label: string, target: string];

interface Props {
  title: string;
  trail?: Crumb[];
  about?: (string | null | undefined | false)[];
  children?: ComponentChildren;
}

/** A screen's heading, which also names the browser's tab. */
export function Title({ title, trail = [], about = [], children }: Props) {
  useEffect(() => {
    document.title = `${title} · footprint`;
  }, [title]);
  return (
    <div class="title">
      <div>
        {trail.length > 0 && (
          <nav class="trail" aria-label="Where you are">
            {trail.map(([label, target]) => (
              <a href={target}>{label}</a>
            ))}
          </nav>
        )}
        <h1>{title}</h1>
        <p class="muted">{about.filter(Boolean).join(" · ")}</p>
      </div>
      {children}
    </div>
  );
}

export function scopeCrumb(conversation: string): Crumb {
  return [conversation || "All conversations", href("", { conversation })];
}
