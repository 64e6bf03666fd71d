/** Sets `--colour` to that of a category of tokens, or of a part of a cost. */
export const colourOf = (name: string | null) => ({ "--colour": `var(--${name ?? "other"}, var(--other))` });

export function Swatch({ of }: { of: string | null }) {
  return <span class="swatch" style={colourOf(of)} />;
}
