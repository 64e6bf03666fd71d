// What there is to choose from, which every screen can read.

import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Catalog, Conversation, RootConversation } from "./answers";

export const CatalogContext = createContext<Catalog | null>(null);

export function useCatalog(): Catalog {
  const catalog = useContext(CatalogContext);
  if (!catalog) throw new Error("a screen was drawn before the catalog came");
  return catalog;
}

export function findConversation(catalog: Catalog, name: string): [RootConversation, Conversation] | [] {
  for (const root of catalog.conversations) {
    const found = [root, ...root.started].find((each) => each.name === name);
    if (found) return [root, found];
  }
  return [];
}

/** Whose timeline to draw: the chosen one's, or the only one's where all the rest are side requests. */
export function chartedConversation(catalog: Catalog, chosen: string): string | undefined {
  const mains = catalog.conversations.filter(({ role }) => role === "main");
  return chosen || (mains.length === 1 ? mains[0]?.name : undefined);
}

export function hasSeveralConversations(catalog: Catalog): boolean {
  return catalog.conversations.length > 1 || catalog.conversations.some((root) => root.started.length > 0);
}
