import type { ComponentChildren } from "preact";

interface Props {
  title: string;
  note?: ComponentChildren;
  actions?: ComponentChildren;
  class?: string;
  children: ComponentChildren;
}

export function Card({ title, note, actions, class: kind = "", children }: Props) {
  return (
    <section class={`card ${kind}`} aria-label={title}>
      <div class="card-head">
        <h2>{title}</h2>
        {note && <p class="muted">{note}</p>}
        {actions && <div class="card-actions">{actions}</div>}
      </div>
      {children}
    </section>
  );
}
