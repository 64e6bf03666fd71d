// Answers for components. An old answer stays on the screen until the new one has come, so nothing flickers.

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Values } from "../route";
import { type Store, useStore } from "../store";
import type { Answers } from "./answers";
import { connection, latestVersion, settledVersion } from "./live";
import { fetchReply, firstReply, isServed, questionOf, type Reply, STOPPED, savedReply } from "./source";

interface Entry {
  reply: Reply<unknown>;
  version: number; // of the inputs, when it was asked
  pending: Promise<void> | null;
  restsUntil: number;
}

const KEPT_ANSWERS = 200;
// The totals of many sessions take seconds. Asked for again at once, they would hold up clicks and slow the agent.
const REST_FOR_EACH_MS = 3;
const LONGEST_REST_MS = 20_000;
const entries = new Map<string, Entry>();

/** With null for `values`, nothing is asked. `pace` says how soon after a change it is asked again. */
export function useAnswer<Kind extends keyof Answers>(
  kind: Kind,
  values: Values | null,
  pace: Store<number> = settledVersion,
): Reply<Answers[Kind]> {
  const question = values && questionOf(kind, values);
  const version = useStore(pace);
  const [, setSeen] = useState<Reply<unknown>>();
  const held = useRef<[string, Entry] | null>(null); // so that what is on the screen is never forgotten
  if (isServed && question && held.current?.[0] !== question) held.current = [question, entryFor(question)];
  const entry = isServed && question ? held.current?.[1] : undefined;

  useLayoutEffect(() => {
    if (!entry || !question) return;
    let isWanted = true;
    const update = async () => {
      await entry.pending;
      if (isWanted) setSeen(entry.reply);
      const rest = pace === settledVersion ? entry.restsUntil - performance.now() : 0;
      if (rest > 0 && entry.version < version) await new Promise((resolve) => setTimeout(resolve, rest));
      if (isWanted && entry.version < version) refresh(question, entry);
      await entry.pending;
      if (isWanted) setSeen(entry.reply);
    };
    update();
    return () => {
      isWanted = false;
    };
  }, [question, entry, version, pace]);

  if (!question) return {};
  return (entry?.reply ?? savedReply(question)) as Reply<Answers[Kind]>;
}

/** While a new question is on its way, the reply to the last one. */
export function useLastReply<T>(reply: Reply<T>): Reply<T> {
  const last = useRef(reply);
  if (reply.answer !== undefined || reply.error) last.current = reply;
  return last.current;
}

function entryFor(question: string): Entry {
  const entry = entries.get(question) ?? { reply: firstReply(question), version: -1, pending: null, restsUntil: 0 };
  entries.delete(question);
  entries.set(question, entry);
  const [oldest] = entries.keys();
  if (oldest && entries.size > KEPT_ANSWERS) entries.delete(oldest);
  return entry;
}

function refresh(question: string, entry: Entry) {
  const started = performance.now();
  entry.version = latestVersion.value;
  const coming = connection.value.hasStopped ? Promise.resolve({ error: STOPPED }) : fetchReply(question);
  entry.pending = coming.then((reply) => {
    if (reply.error !== STOPPED || entry.reply.answer === undefined) entry.reply = reply;
    const now = performance.now();
    entry.restsUntil = now + Math.min(REST_FOR_EACH_MS * (now - started), LONGEST_REST_MS);
  });
}
