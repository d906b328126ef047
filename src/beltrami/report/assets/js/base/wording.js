// Numbers and text as a reader wants them, by the rules of wording.py.

export const whole = (n) => n.toLocaleString("en");
export const counted = (n, noun) => `${whole(n)} ${noun}${n === 1 ? "" : "s"}`;
export const clipped = (text, most) => (text.length > most ? `${text.slice(0, most - 1).trimEnd()}…` : text);

export function percent(share) {
  if (share > 0 && share < 0.005) return "under 1%";
  return share < 1 && share >= 0.995 ? "over 99%" : `${Math.round(100 * share)}%`;
}

/** About `digits` significant digits, but never fewer than the whole part has. */
export function number(value, digits = 3) {
  if (Number.isNaN(value)) return "none";
  const size = Math.abs(value);
  const before = Math.floor(Math.log10(size || 1)) + 1;
  const text = size && (size < 1e-4 || size >= 1e15)
    ? value.toExponential(digits - 1)
    : (value + 0).toLocaleString("en", { maximumSignificantDigits: Math.max(digits, before) });
  return text.replace(/^-/, "−");
}

/** Two numbers, with the digits that it takes to tell them apart. */
export function contrast(first, second) {
  let digits = 3;
  while (digits < 12 && first !== second && number(first, digits) === number(second, digits)) digits++;
  return [number(first, digits), number(second, digits)];
}

const ORDINALS = new Intl.PluralRules("en", { type: "ordinal" });
export const ordinal = (n) => whole(n) + ({ one: "st", two: "nd", few: "rd" }[ORDINALS.select(n)] ?? "th");
