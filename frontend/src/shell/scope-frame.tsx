import type { ComponentChildren } from "preact";
import { findConversation, useCatalog } from "../data/catalog";
import { isServed } from "../data/source";
import { useAnswer } from "../data/use-answer";
import { href, useRoute } from "../route";
import { type Crumb, scopeCrumb, Title } from "./title";

export const TABS: Record<string, string> = {
  "": "Summary",
  requests: "Requests",
  calls: "Calls",
  tools: "Tools",
  instructions: "Instructions",
  ...(isServed && { whatif: "What if" }), // a saved file cannot replay anything
};

/** The heading and the tabs of all conversations, or of one. */
export function ScopeFrame({ conversation, children }: { conversation: string; children: ComponentChildren }) {
  const catalog = useCatalog();
  const { view } = useRoute();
  const about = useAnswer("overview", { conversation }).answer?.about ?? [];
  const [root, chosen] = findConversation(catalog, conversation);
  const role = chosen?.role !== "main" && chosen?.role;
  const trail: Crumb[] = catalog.probes ? [["Probe", href("")]] : [];
  if (root && root !== chosen) trail.push(scopeCrumb(root.name));
  return (
    <>
      <Title title={conversation || "All conversations"} trail={trail} about={[role, root?.project, ...about]} />
      <nav class="tabs" aria-label="Views">
        {Object.entries(TABS).map(([name, label]) => (
          <a href={href(name, { conversation })} aria-current={name === view ? "page" : undefined}>
            {label}
          </a>
        ))}
      </nav>
      {children}
    </>
  );
}
