import type { Probe } from "../data/answers";
import { useCatalog } from "../data/catalog";
import { useAnswer } from "../data/use-answer";
import { FindingLists } from "../findings/finding-list";
import { href } from "../route";
import { Title } from "../shell/title";
import { Await } from "../ui/await";
import { Card } from "../ui/card";
import { Sentence } from "../ui/sentence";
import { ProbeFigures, ProbeTools } from "./probe-tables";

export function ProbeScreen() {
  const { probes, conversations } = useCatalog();
  const overview = useAnswer("overview", {}).answer;
  return (
    <>
      <Title
        title="Probe"
        about={["The client was real and the model was scripted. Bytes are measured; ~ marks an estimate."]}
      >
        {conversations.length > 0 && (
          <a class="button" href={href("requests")}>
            All requests
          </a>
        )}
      </Title>
      {Array.from({ length: probes }, (_, number) => (
        <OneProbe number={number} />
      ))}
      {overview && <FindingLists conversation="" groups={overview.finding_groups} />}
    </>
  );
}

function OneProbe({ number }: { number: number }) {
  const reply = useAnswer("probe", { probe: number });
  return (
    <Await reply={reply}>
      {(probe: Probe) => (
        <>
          <p class={probe.status === "PASS" ? "verdict good" : "verdict bad"}>
            <strong>{probe.status}</strong> {probe.summary}
          </p>
          {probe.lists.length > 0 && (
            <div class="pair even">
              {probe.lists.map(({ title, tone, lines }) => (
                <Card title={title}>
                  <ul class={`bullets ${tone}`}>
                    {lines.map((line) => (
                      <li>
                        <Sentence text={line} />
                      </li>
                    ))}
                  </ul>
                </Card>
              ))}
            </div>
          )}
          <div class="pair matrices" style={{ "--columns": probe.variants.length }}>
            {probe.variants.length > 0 && <ProbeFigures probe={probe} />}
            {probe.tools.length > 0 && <ProbeTools probe={probe} number={number} />}
          </div>
        </>
      )}
    </Await>
  );
}
