// The URL is the page's state: `#/VIEW?NAME=VALUE`. Links are plain links, so Back, reload and a new tab all work.

import { Store, useStore } from "./store";

export interface Route {
  view: string;
  values: Record<string, string>;
}

export type Values = Record<string, string | number | null | undefined>;

// How the list of conversations is arranged, which stays while the user moves about.
const STICKY = ["by", "find"];

export const route = new Store(parse(location.hash));
addEventListener("hashchange", readRoute);

/** A link changes the URL at once, but its event comes later. Whatever runs in between reads the route with this. */
export function readRoute(): Route {
  route.set(parse(location.hash));
  return route.value;
}

export const useRoute = () => useStore(route);

export function href(view: string, values: Values = {}): string {
  const sticky = Object.fromEntries(STICKY.map((name) => [name, route.value.values[name]]));
  const query = String(queryOf({ ...values, ...sticky, ...values }));
  return `#/${view}${query && `?${query}`}`;
}

/** The current view, with some values changed. */
export function hrefWith(changes: Values): string {
  return href(route.value.view, { ...route.value.values, ...changes });
}

export function go(target: string) {
  location.hash = target;
}

/** For a change that Back should skip, such as each letter of a search. */
export function replace(target: string) {
  history.replaceState(history.state, "", target);
  route.set(parse(target));
}

/** Without the values that are empty. */
export function queryOf(values: Values): URLSearchParams {
  const given = Object.entries(values).filter(([, value]) => value != null && value !== "");
  return new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
}

function parse(hash: string): Route {
  const [view = "", ...query] = hash.replace(/^#\/?/, "").split("?");
  return { view, values: Object.fromEntries(new URLSearchParams(query.join("?"))) };
}
