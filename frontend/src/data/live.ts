// The server says when the inputs have changed, and the page then asks its questions again.

import { Store } from "../store";

// The totals of a long session take a while, so they wait until the new request itself is on the screen.
const SETTLE_MS = 600;

export const latestVersion = new Store(0);
export const settledVersion = new Store(0);
export const connection = new Store<{ hasStopped: boolean; trouble: string | null }>({
  hasStopped: false,
  trouble: null,
});

let changes: EventSource | null = null;
let isSettling = false;

export function followChanges() {
  // A browser keeps only six connections to a server, so a tab that is hidden gives its own up.
  document.addEventListener("visibilitychange", listenIfVisible);
  listenIfVisible();
}

function listenIfVisible() {
  changes?.close();
  if (document.hidden || connection.value.hasStopped) return;
  changes = new EventSource("changes");
  changes.onmessage = (message) => takeState(JSON.parse(message.data));
  changes.onerror = () => {
    changes?.close();
    connection.set({ hasStopped: true, trouble: null });
  };
}

function takeState({ version, trouble }: { version: number; trouble: string | null }) {
  if (trouble !== connection.value.trouble) connection.set({ hasStopped: false, trouble });
  if (version === latestVersion.value) return;
  latestVersion.set(version);
  if (isSettling) return;
  isSettling = true;
  setTimeout(() => {
    isSettling = false;
    settledVersion.set(latestVersion.value);
  }, SETTLE_MS);
}
