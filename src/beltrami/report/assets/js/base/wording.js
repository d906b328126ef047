// Numbers and text as a reader wants them, by the rules of wording.py.

export const whole = (n) => n.toLocaleString("en");
export const counted = (n, noun) => `${whole(n)} ${noun}${n === 1 ? "" : "s"}`;

// The characters of a name or a value that a line has room for.
const LABEL = 60;
// Scripts that run from right to left, and marks that make text do so.
const TURNING = /[\u0590-\u08ff\u200f\u202b\u202e\u2067\ufb1d-\ufdff\ufe70-\ufefc]/;

/** The user's text, cut short. It is isolated if it could turn the words and numbers beside it round. */
export function clipped(text, most = LABEL) {
  const short = text.length > most ? `${text.slice(0, most - 1).replace(/\s+$|\p{Surrogate}$/u, "")}…` : text;
  return TURNING.test(short) ? `\u2068${short}\u2069` : short;
}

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
