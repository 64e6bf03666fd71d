import { useState } from "preact/hooks";

const SHOWN_MS = 1500;

export function CopyButton({ text }: { text: string }) {
  const [outcome, setOutcome] = useState<string | null>(null);

  async function copy() {
    try {
      await navigator.clipboard.writeText(text);
      setOutcome("Copied");
    } catch {
      setOutcome("Not allowed");
    }
    setTimeout(() => setOutcome(null), SHOWN_MS);
  }

  return (
    <button type="button" class="quiet" onClick={copy}>
      {outcome ?? "Copy"}
    </button>
  );
}
