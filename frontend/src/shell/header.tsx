import type { Catalog } from "../data/answers";
import { connection } from "../data/live";
import { isServed } from "../data/source";
import { href } from "../route";
import { useStore } from "../store";
import { ThemeButton } from "./theme-button";

export function Header({ catalog }: { catalog: Catalog | undefined }) {
  const { hasStopped } = useStore(connection);
  return (
    <header class="top">
      <button type="button" class="skip" onClick={() => document.querySelector("main")?.focus()}>
        Skip to the content
      </button>
      <a class="brand" href={href("")}>
        <svg viewBox="0 0 16 16" aria-hidden="true">
          <rect x="1" y="10" width="4" height="5" rx="1" fill="var(--instructions)" />
          <rect x="6" y="6" width="4" height="9" rx="1" fill="var(--tool_definitions)" />
          <rect x="11" y="1" width="4" height="14" rx="1" fill="var(--tool_outputs)" />
        </svg>
        footprint
      </a>
      <span class="input-name" title={catalog?.files.join("\n")}>
        {catalog?.title}
      </span>
      {isServed && <span class={hasStopped ? "status" : "status live"}>{hasStopped ? "stopped" : "live"}</span>}
      <ThemeButton />
    </header>
  );
}
