// A context can have thousands of parts, so only those near the screen are asked for, a page at a time.

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { ModelRequest } from "../data/answers";
import { useAnswer, useLastReply } from "../data/use-answer";
import { whole } from "../format";
import { useRoute } from "../route";
import { Await } from "../ui/await";
import { useVirtual } from "../ui/use-virtual";
import { PartCard, type PartQuestion } from "./part-card";

const PAGE_PARTS = 40; // the server has the same figure
const USUAL_HEIGHT = 130;

interface Props {
  question: PartQuestion;
  request: ModelRequest;
}

export function PartList({ question, request }: Props) {
  const isNarrowed = Boolean(question.search || question.category);
  const matches = useLastReply(useAnswer("parts", isNarrowed ? { ...question, page: 0 } : null));
  if (!isNarrowed) return <Parts question={question} request={request} count={request.parts} />;
  return (
    <Await reply={matches}>
      {({ count }) => (
        <>
          <p class="muted small" role="status">
            {whole(count)} of {whole(request.parts)} parts match
          </p>
          <Parts question={question} request={request} count={count} />
        </>
      )}
    </Await>
  );
}

function Parts({ question, request, count }: Props & { count: number }) {
  const { scroller, virtualizer, items, above, below } = useVirtual(count, () => USUAL_HEIGHT, 4);
  const [opened, setOpened] = useState<number[]>([]);
  const wanted = Number(useRoute().values.part ?? 0) - 1;
  const needsFocus = useRef(false);
  useLayoutEffect(() => {
    if (wanted < 0) return;
    needsFocus.current = true;
    virtualizer.scrollToIndex(wanted, { align: "start" });
    scroller.current?.scrollIntoView({ block: "nearest" });
  }, [virtualizer, scroller, wanted]);

  // The parts in view are on two pages at most. On a step to another request, they stay until its own have come.
  const [firstPage, lastPage] = [items[0], items.at(-1)].map((item) => item && Math.floor(item.index / PAGE_PARTS));
  const first = useLastReply(useAnswer("parts", firstPage === undefined ? null : { ...question, page: firstPage }));
  const last = useLastReply(useAnswer("parts", lastPage === undefined ? null : { ...question, page: lastPage }));
  const partAt = (index: number) =>
    [first, last].find(({ answer }) => answer?.page === Math.floor(index / PAGE_PARTS))?.answer?.parts[
      index % PAGE_PARTS
    ];

  useLayoutEffect(() => {
    const card = needsFocus.current && scroller.current?.querySelector<HTMLElement>(".part.wanted");
    if (!card) return;
    needsFocus.current = false;
    card.focus({ preventScroll: true });
    virtualizer.scrollToIndex(wanted, { align: "start" }); // again, now that the parts above have their heights
  });

  const toggle = (place: number) =>
    setOpened(opened.includes(place) ? opened.filter((each) => each !== place) : [...opened, place]);
  if (first.error) return <Await reply={first}>{() => null}</Await>;
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard scrolls it
    <section class="parts" ref={scroller} tabIndex={0} aria-label="Parts">
      <div style={{ paddingTop: above, paddingBottom: below }}>
        {items.map(({ index, size }) => {
          const part = partAt(index);
          if (!part) return <div key={`coming ${index}`} class="part-coming" style={{ height: `${size}px` }} />;
          const { broke_at } = request.difference ?? {};
          return (
            <div key={index} class="part-row" data-index={index} ref={virtualizer.measureElement}>
              {part.place === broke_at?.place && (
                <p class="break-line">{request.cache_break ? "The cache broke here" : "The first change is here"}</p>
              )}
              <PartCard
                part={part}
                question={question}
                isNew={part.since === request.request && request.difference !== null}
                isWanted={part.place === wanted}
                isOpen={opened.includes(part.place)}
                onToggle={() => toggle(part.place)}
              />
            </div>
          );
        })}
      </div>
    </section>
  );
}
