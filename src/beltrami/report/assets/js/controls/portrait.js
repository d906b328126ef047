// What sets some rows apart, as a cluster's card and the panel both show it.

import { make } from "../base/dom.js";
import { tally } from "../base/numbers.js";
import { state } from "../base/state.js";
import { css } from "../base/theme.js";
import { percent } from "../base/wording.js";
import { picture } from "../data/pictures.js";
import { data, rowContext, rowTitle } from "../data/report.js";
import { showRow } from "../map/view.js";

// The rows behind an average picture.
const AVERAGED = 500;

const rowLink = (row) =>
  make("button.link", { title: rowContext(row), onclick: () => showRow(row) }, make("bdi", {}, rowTitle(row)));

export const averagePicture = (set, side, caption) => make("figure", {}, picture(set.some(AVERAGED), side), caption);

/** A bar of the colours that a set's rows have on the map, each as wide as its share. */
export function colourBar(rows) {
  const { shades, palette, entries, name } = state.colouring;
  const counts = tally(shades, palette.length, rows);
  const bar = make("div.mix", { role: "img", ariaLabel: `Its colours on the map, by ${name}` });
  counts.forEach((count, shade) => {
    if (!count) return;
    const label = entries.find((entry) => entry.shade === shade)?.label;
    const part = make("i", { title: label ? `${label}: ${percent(count / rows.length)}` : name });
    Object.assign(part.style, { flexGrow: count, background: css(palette[shade]) });
    bar.append(part);
  });
  return bar;
}

function traitLine({ subject, figures: [inside, outside], higher }) {
  const direction = { role: "img", ariaLabel: higher ? "higher" : "lower" };
  const arrow = inside === outside ? make("span.arrow") : make("span.arrow", direction, higher ? "↑" : "↓");
  const heading = make("th", { scope: "row" }, arrow, make("bdi", {}, subject));
  return make("tr", {}, heading, make("td", {}, inside), make("td.quiet", {}, outside));
}

function traitTable(traits, sides) {
  const head = make("tr", {}, make("td"), ...sides.map((side) => make("th", { scope: "col" }, side)));
  return make("table.traits", {}, make("thead", {}, head), make("tbody", {}, ...traits.map(traitLine)));
}

export function wordList(words, label) {
  const chips = words.map(({ subject, figures: [inside, outside] }) =>
    make("bdi", { title: `In ${inside} of these texts, and ${outside} of the others` }, subject));
  return make("p.words", {}, make("span.quiet", {}, label), ...chips);
}

/** The parts of a card of cluster_cards.py, or of a comparison. `sides` head the two columns of figures. */
export function portrait({ matches = [], traits, words, examples = [], typical = [] }, sides) {
  const parts = matches.map((sentence) => make("p", {}, sentence));
  if (traits.length) parts.push(traitTable(traits, sides));
  if (words.length) parts.push(wordList(words, "Words"));
  parts.push(...examples.map((text) => make("blockquote", { dir: "auto" }, text)));
  if (!parts.length && !data.pictures) parts.push(make("p.quiet", {}, "No single column sets these rows apart."));
  if (typical.length && !data.pictures) {
    parts.push(make("p.typical", {}, make("span.quiet", {}, "Typical"), ...typical.map((row) => rowLink(row))));
  }
  return parts;
}
