// A probe's figures, with a column for each client and mode.

import type { ComponentChildren } from "preact";
import type { Probe, ProbeCell } from "../data/answers";
import { href } from "../route";
import { Card } from "../ui/card";

export function ProbeFigures({ probe }: { probe: Probe }) {
  return (
    <Card title="The model got" note={probe.price}>
      <Matrix probe={probe} label="Figures by client and mode">
        {probe.sections.map(({ title, remark, lines }) => (
          <tbody>
            <tr class="section">
              <th scope="rowgroup" colSpan={probe.variants.length + 1}>
                <span>
                  <strong>{title}</strong> <span class="muted">{remark}</span>
                </span>
              </th>
            </tr>
            {lines.map(([label, cells]) => (
              <tr>
                <th scope="row">{label}</th>
                <Cells cells={cells} />
              </tr>
            ))}
          </tbody>
        ))}
      </Matrix>
    </Card>
  );
}

export function ProbeTools({ probe, number }: { probe: Probe; number: number }) {
  return (
    <Card title="Tools" note="estimated tokens of each definition; open one to see what was sent beside what arrived">
      <Matrix probe={probe} label="Tools by client and mode">
        <tbody>
          {probe.tools.map(({ name, is_called, cells }) => (
            <tr>
              <th scope="row">
                <a href={href("probed", { probe: number, tool: name })}>{name}</a>{" "}
                {is_called && <span class="badge">called</span>}
              </th>
              <Cells cells={cells} />
            </tr>
          ))}
        </tbody>
      </Matrix>
    </Card>
  );
}

function Matrix({ probe, label, children }: { probe: Probe; label: string; children: ComponentChildren }) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard scrolls it
    <section class="matrix" tabIndex={0} aria-label={label}>
      <table class="plain">
        <thead>
          <tr>
            <td />
            {probe.variants.map(({ client, mode, conversation }) => {
              const name = (
                <>
                  <strong>{client}</strong> {mode}
                </>
              );
              return <th scope="col">{conversation ? <a href={href("", { conversation })}>{name}</a> : name}</th>;
            })}
          </tr>
        </thead>
        {children}
      </table>
    </section>
  );
}

function Cells({ cells }: { cells: ProbeCell[] }) {
  return (
    <>
      {cells.map(({ text, is_bad }) => (
        <td>{is_bad ? <span class="flagged">{text}</span> : text}</td>
      ))}
    </>
  );
}
