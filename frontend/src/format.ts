// How figures are written. They follow `phrases.py`, so that the page reads like the terminal.

type Figure = number | null | undefined;

export const UNKNOWN = "–";

const WHOLE = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const SIGNED = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0, signDisplay: "exceptZero" });
const SHORT = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });
const CENTS = new Intl.NumberFormat("en-US", { minimumFractionDigits: 2, maximumFractionDigits: 2 });
const TIME = new Intl.DateTimeFormat("en-US", {
  month: "short",
  day: "2-digit",
  hour: "2-digit",
  minute: "2-digit",
  hourCycle: "h23",
});

export const whole = (value: Figure) => (value == null ? UNKNOWN : WHOLE.format(value));
export const signed = (value: Figure) => (value == null ? UNKNOWN : SIGNED.format(value));
export const short = (value: Figure) => (value == null ? UNKNOWN : SHORT.format(value));
export const counted = (count: number, noun: string) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
export const words = (name: string) => name.replaceAll("_", " ");

export function dollars(value: Figure): string {
  if (value == null) return UNKNOWN;
  if (value < 0) return `-${dollars(-value)}`;
  if (value >= 1 || value === 0) return `$${CENTS.format(value)}`;
  return `$${value.toFixed(Math.max(4, 1 - Math.floor(Math.log10(value))))}`;
}

export function share(part: Figure, total: Figure): string {
  if (part == null || !total) return UNKNOWN;
  const percent = Math.round((100 * part) / total);
  return percent === 0 && part > 0 ? "<1%" : `${percent}%`;
}

/** From a time in ISO form, or in seconds. */
export function time(moment: string | number | null): string {
  if (moment == null) return UNKNOWN;
  return TIME.format(new Date(typeof moment === "number" ? moment * 1000 : moment)).replace(",", "");
}

/** The local day, as `--by day` writes it. */
export function day(moment: string): string {
  const at = new Date(moment);
  return [at.getFullYear(), at.getMonth() + 1, at.getDate()].map((part) => String(part).padStart(2, "0")).join("-");
}

export const sum = (values: Figure[]) => values.reduce<number>((total, value) => total + (value ?? 0), 0);
export const largest = (values: Figure[]) => values.reduce<number>((most, value) => Math.max(most, value ?? 0), 0);
