import { useState } from "preact/hooks";
import type { Group } from "../data/answers";
import { useCatalog } from "../data/catalog";
import { counted, dollars, largest, share, short } from "../format";
import { Card } from "../ui/card";
import { colourOf, Swatch } from "../ui/swatch";

const SHOWN_AT_FIRST = 6;

/** What `report --by` prints. */
export function Groups() {
  const { days, projects, models, cost_labels } = useCatalog();
  const parts = Object.keys(cost_labels).filter((part) => models.some((group) => group.cost_parts[part]));
  const legend = (
    <ul class="legend">
      {parts.map((part) => (
        <li>
          <Swatch of={part} /> {cost_labels[part]}
        </li>
      ))}
    </ul>
  );
  const isPriced = parts.length > 0;
  return (
    <Card title={isPriced ? "Where the money went" : "Where the requests went"} actions={isPriced && legend}>
      <div class="groups">
        <GroupBars by="day" groups={days.toReversed()} isPriced={isPriced} />
        <GroupBars by="project" groups={projects} isPriced={isPriced} />
        <GroupBars by="model" groups={models} isPriced={isPriced} />
      </div>
    </Card>
  );
}

function GroupBars({ by, groups, isPriced }: { by: string; groups: Group[]; isPriced: boolean }) {
  const [showsAll, setShowsAll] = useState(false);
  const most = largest(groups.map((group) => (isPriced ? group.cost_usd : group.requests))) || 1;
  return (
    <div>
      <h3>By {by}</h3>
      <ul>
        {groups.slice(0, showsAll ? undefined : SHOWN_AT_FIRST).map((group) => (
          <li class="group" title={describe(group)}>
            <span class="clipped">{group.name ?? `(no ${by})`}</span>
            <span class="figure">{isPriced ? cost(group) : counted(group.requests, "request")}</span>
            <span class="bar">
              {Object.entries(isPriced ? group.cost_parts : { other: group.requests }).map(([part, value]) => (
                <span style={{ ...colourOf(part), width: `${(100 * (value ?? 0)) / most}%` }} />
              ))}
            </span>
          </li>
        ))}
      </ul>
      {groups.length > SHOWN_AT_FIRST && (
        <button type="button" class="quiet" aria-expanded={showsAll} onClick={() => setShowsAll(!showsAll)}>
          {showsAll ? "Show fewer" : `Show all ${counted(groups.length, by)}`}
        </button>
      )}
    </div>
  );
}

function cost({ cost_usd, requests, priced_requests }: Group): string {
  return dollars(cost_usd) + (priced_requests > 0 && priced_requests < requests ? "*" : "");
}

function describe({ requests, priced_requests, reported_input_tokens: input, cached_input_tokens }: Group): string {
  const facts = [counted(requests, "request")];
  if (input) facts.push(`${short(input)} input tokens reported`, `${share(cached_input_tokens, input)} cached`);
  if (priced_requests < requests) facts.push(`no cost for ${counted(requests - priced_requests, "request")}`);
  return facts.join(", ");
}
