// What a browser does for whole pages: a new screen starts at its top, and Back returns to where the user was.

import { useLayoutEffect, useRef } from "preact/hooks";
import type { Route } from "../route";

const positions = new Map<string, number>(); // by screen
history.scrollRestoration = "manual";

export function usePlace({ view, values }: Route) {
  const screen = [view, values.conversation, values.call, values.tool, values.finding].join(" ");
  const shown = useRef(screen);

  useLayoutEffect(() => {
    const remember = () => positions.set(shown.current, scrollY);
    addEventListener("scroll", remember, { passive: true });
    return () => removeEventListener("scroll", remember);
  }, []);

  useLayoutEffect(() => {
    const isReturn = history.state !== null;
    if (!isReturn) history.replaceState("visited", "");
    if (screen === shown.current) return;
    shown.current = screen;
    scrollTo(0, isReturn ? (positions.get(screen) ?? 0) : 0);
    // The link that was followed is gone, and the keyboard would start again from the top of the page.
    if (document.activeElement === document.body) document.querySelector("main")?.focus({ preventScroll: true });
  });
}
