// Small tools for building the page. The user's text enters it only as text nodes.

const $ = (selector, within = document) => within.querySelector(selector);
const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
const clipped = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

function percent(share) {
  if (share > 0 && share < 0.005) return "under 1%";
  return share < 1 && share >= 0.995 ? "over 99%" : `${Math.round(100 * share)}%`;
}

function number(value, digits = 3) {
  if (Number.isNaN(value)) return "none";
  const size = Math.abs(value);
  const whole = Math.floor(Math.log10(size || 1)) + 1;
  const text = size && (size < 1e-4 || size >= 1e15)
    ? value.toExponential(digits - 1)
    : value.toLocaleString("en", { maximumSignificantDigits: Math.max(digits, whole) });
  return text.replace(/^-/, "−");
}

/** Two numbers, with the digits that it takes to tell them apart. */
function contrast(first, second) {
  let digits = 3;
  while (digits < 12 && first !== second && number(first, digits) === number(second, digits)) digits++;
  return [number(first, digits), number(second, digits)];
}

/** A function that runs `work` before the next frame, however often it is called. */
function oncePerFrame(work) {
  let waiting = false;
  return () => {
    if (waiting) return;
    waiting = true;
    requestAnimationFrame(() => {
      waiting = false;
      work();
    });
  };
}

const calm = matchMedia("(prefers-reduced-motion: reduce)").matches;
const reveal = (element, block = "start") => element.scrollIntoView({ behavior: calm ? "auto" : "smooth", block });
