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

export function followChanges() {
  const address = new URL("changes", location.href);
  address.protocol = "ws:";
  const socket = new WebSocket(address);
  let isSettling = false;
  socket.onmessage = (message) => {
    const { version, trouble } = JSON.parse(message.data);
    if (trouble !== connection.value.trouble) connection.set({ hasStopped: false, trouble });
    latestVersion.set(version);
    if (isSettling) return;
    isSettling = true;
    setTimeout(() => {
      isSettling = false;
      settledVersion.set(latestVersion.value);
    }, SETTLE_MS);
  };
  socket.onclose = () => connection.set({ hasStopped: true, trouble: null });
}
