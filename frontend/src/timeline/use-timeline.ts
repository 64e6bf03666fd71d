import { useMemo } from "preact/hooks";
import type { Timeline } from "../data/answers";
import { latestVersion } from "../data/live";
import { isServed, type Reply } from "../data/source";
import { useAnswer } from "../data/use-answer";

/** A new request is asked for at once and by itself, so a long conversation shows it as soon as a short one does. */
export function useTimeline(conversation: string): Reply<Timeline> {
  const whole = useAnswer("timeline", { conversation });
  const after = whole.answer?.points.at(-1)?.request;
  const newer = useAnswer("timeline", isServed && after ? { conversation, after } : null, latestVersion).answer?.points;
  return useMemo(() => {
    if (!whole.answer || !newer?.length) return whole;
    return { answer: { ...whole.answer, points: [...whole.answer.points, ...newer] } };
  }, [whole, newer]);
}
