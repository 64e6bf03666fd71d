import type { TargetedEvent } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { go, href } from "../route";
import { Card } from "../ui/card";
import { CHANGES } from "./changes";

const EXAMPLES = [
  ["Cap outputs at 2,000", { "cap-output": 2000 }],
  ["Hide outputs after 10", { "mask-after": 10 }],
  ["Compact at 100,000", { "compact-at": 100000 }],
  ["A cache of an hour", { "cache-lifetime": "1h" }],
] as const;

export function ChangeForm({ conversation, changes }: { conversation: string; changes: Record<string, string> }) {
  const set = (event: TargetedEvent<HTMLInputElement | HTMLSelectElement>) =>
    go(href("whatif", { conversation, ...changes, [event.currentTarget.name]: event.currentTarget.value.trim() }));
  const clear = Object.keys(changes).length > 0 && <a href={href("whatif", { conversation })}>Clear</a>;
  return (
    <Card title="Price the same work again" note="Enter applies a change" actions={clear}>
      <div class="changes">
        {CHANGES.map(({ name, label, unit, example, choices }) => (
          <div key={name}>
            <label for={name}>
              {label} {unit && <span class="muted">({unit})</span>}
            </label>
            {choices ? (
              <select id={name} name={name} value={changes[name] ?? ""} onChange={set}>
                <option value="">as it was</option>
                {choices.map((choice) => (
                  <option>{choice}</option>
                ))}
              </select>
            ) : (
              <Field
                name={name}
                applied={changes[name] ?? ""}
                example={example}
                isNumber={Boolean(unit)}
                onChange={set}
              />
            )}
          </div>
        ))}
      </div>
      <ul class="legend chips" aria-label="Examples">
        {EXAMPLES.map(([label, change]) => (
          <li>
            <a href={href("whatif", { conversation, ...changes, ...change })}>{label}</a>
          </li>
        ))}
      </ul>
    </Card>
  );
}

interface FieldProps {
  name: string;
  applied: string;
  example: string;
  isNumber: boolean;
  onChange: (event: TargetedEvent<HTMLInputElement>) => void;
}

/** What is half typed stays while the page updates around it. */
function Field({ name, applied, example, isNumber, onChange }: FieldProps) {
  const [typed, setTyped] = useState(applied);
  useLayoutEffect(() => setTyped(applied), [applied]);
  return (
    <input
      id={name}
      name={name}
      value={typed}
      placeholder={example}
      inputMode={isNumber ? "numeric" : "text"}
      autocomplete="off"
      spellcheck={false}
      onInput={(event) => setTyped(event.currentTarget.value)}
      onChange={onChange}
    />
  );
}
