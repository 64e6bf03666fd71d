// Where answers come from: the saved file holds its own, and the viewer asks its server.

import { queryOf, type Values } from "../route";

export interface Reply<T> {
  answer?: T;
  error?: string;
}

export const STOPPED = "The viewer has stopped. Start it again, and open the new URL that it prints.";
const NOT_SAVED =
  "This file has no page for that. It holds the costliest conversations, and a probe's tools if their captures were there.";

const embedded = document.getElementById("answers");
const saved: [kind: string, values: Values, answer: unknown][] = JSON.parse(embedded?.textContent ?? "[]");
const savedAnswers = new Map(saved.map(([kind, values, answer]) => [questionOf(kind, values), answer]));

export const isServed = embedded?.dataset.served === "true";

/** One spelling for each question, which is also its address on the server. */
export function questionOf(kind: string, values: Values): string {
  const query = queryOf(values);
  query.sort();
  return `${kind}?${query}`;
}

/** A served page may come with the answers for its first screen. */
export function firstReply(question: string): Reply<unknown> {
  return { answer: savedAnswers.get(question) };
}

export function savedReply(question: string): Reply<unknown> {
  return savedAnswers.has(question) ? { answer: savedAnswers.get(question) } : { error: NOT_SAVED };
}

export async function fetchReply(question: string): Promise<Reply<unknown>> {
  try {
    const response = await fetch(`answers/${question}`);
    if (!response.ok) return { error: `The viewer failed (${response.status}). Its terminal may say why.` };
    return await response.json();
  } catch {
    return { error: STOPPED };
  }
}
