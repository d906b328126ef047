// The key to the colours. Pressing an entry adds its rows to the selection, or takes them out.

import { $, $$, make } from "../base/dom.js";
import { tally } from "../base/numbers.js";
import { state, watch } from "../base/state.js";
import { css } from "../base/theme.js";
import { clipped, counted, whole } from "../base/wording.js";
import { RowSet, select } from "../data/selection.js";
import { rivalColours } from "../map/layers.js";

export function swatch(colour) {
  const dot = make("span.swatch");
  dot.style.background = css(colour);
  return dot;
}

/** The legend's title, and its entries with their colours and counts. Two selections have their own. */
export function legendOf() {
  const { pinned, selection, colouring: { name, title, entries, palette, counts, scale, about } } = state;
  if (pinned && selection) {
    const entry = ({ title: own, size }, side) =>
      ({ label: "AB"[side] + (own && `: ${own}`), colour: rivalColours()[side], count: size });
    return { title: "Compared", entries: [pinned, selection].map(entry) };
  }
  const filled = entries.map((entry) => ({ ...entry, colour: palette[entry.shade], count: counts[entry.shade] }));
  return { title: title ?? name, entries: filled.filter(({ count }) => count), scale, about };
}

/** How many rows of each shade are selected. */
function selectedCounts() {
  const { shades, palette } = state.colouring;
  return tally(shades, palette.length, state.selection?.rows ?? []);
}

/** An entry joins a selection that is made of whole entries, or any with Shift; else it replaces it. */
function toggle(shade, adding) {
  const { shades, counts, entries, name } = state.colouring;
  const chosen = selectedCounts();
  const isOn = chosen[shade] === counts[shade];
  const ofEntries = chosen.every((count, at) => count === 0 || count === counts[at]);
  const kept = (adding || isOn || ofEntries) && state.selection;
  const set = new RowSet((row) => (shades[row] === shade ? !isOn : kept && kept.has[row]));
  const only = entries.find((entry) => entry.shade === shades[set.rows[0]]);
  if (only && set.rows.every((row) => shades[row] === only.shade) && set.size === counts[only.shade]) {
    set.title = ["cluster", "named"].includes(state.colour) ? only.label : `${clipped(name)}: ${only.label}`;
  }
  select(set);
}

function ramp({ colours, ticks }) {
  const bar = make("span.ramp");
  bar.style.background = `linear-gradient(to right, ${colours.map(css)})`;
  // Long labels, as of times, would run into each other.
  const crowded = ticks.length > 3 && ticks.some(([, label]) => label.length > 8);
  const labels = ticks.filter((_, at) => !crowded || at % 2 === 0).map(([, label]) => make("span", {}, label));
  const isWide = ticks.some(([, label]) => label.length > 12);
  return make(isWide ? "span.scale.wide" : "span.scale", {}, bar, make("span.ticks", {}, ...labels));
}

function entryFor({ label, colour, count, shade }) {
  const parts = [swatch(colour), make("bdi", {}, clipped(label)), make("span.count", {}, whole(count))];
  if (shade === undefined) return make("span.entry", {}, ...parts);
  const onclick = ({ shiftKey }) => toggle(shade, shiftKey);
  return make("button.entry", { value: shade, title: `${label}: ${counted(count, "row")}`, onclick }, ...parts);
}

function showLegend() {
  const { title, entries, scale, about } = legendOf();
  const parts = [make("bdi.title", {}, clipped(title)), scale && ramp(scale), ...entries.map(entryFor)];
  $("#legend").replaceChildren(...parts.filter(Boolean), about ? make("span.quiet", {}, about) : "");
}

function markSelected() {
  const chosen = selectedCounts();
  for (const button of $$("#legend button")) {
    button.ariaPressed = chosen[button.value] === state.colouring.counts[button.value];
    button.classList.toggle("unlit", state.selection?.size > 1 && !chosen[button.value]);
  }
}

export function startLegend() {
  watch(["colouring", "pinned", "theme"], showLegend);
  watch(["selection"], () => state.pinned && showLegend());
  watch(["colouring", "pinned", "theme", "selection"], markSelected);
}
