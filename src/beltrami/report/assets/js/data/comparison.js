// How one set of rows differs from another, in the form of a cluster's card.

import { median, sorted, tally } from "../base/numbers.js";
import { clipped, contrast, number, percent } from "../base/wording.js";
import { readableColumns } from "./report.js";

// The traits that fit in the panel.
const TRAITS = 9;
// A column is listed from this difference in share, or this far from an AUC of 0.5, doubled.
const NOTABLE = 0.2;
// It must also be this many standard errors from no difference.
const SURE = 2.5;
// About this many cells are sorted, which takes a tenth of a second. Beyond that, rows are sampled.
const SORTED_CELLS = 600_000;
// But never fewer rows than this on a side.
const FEWEST_ROWS = 300;
// The texts that are read on each side.
const TEXTS = 1500;
// The words that fit on two lines.
const WORDS = 8;

/** The chance that one of `ours` is higher than one of `theirs`, ties counting half. Both rise. */
function areaUnderCurve(ours, theirs) {
  let [below, upTo, wins] = [0, 0, 0];
  for (const value of ours) {
    while (below < theirs.length && theirs[below] < value) below++;
    while (upTo < theirs.length && theirs[upTo] <= value) upTo++;
    wins += (below + upTo) / 2;
  }
  return wins / ours.length / theirs.length;
}

function ofShares(subject, shares) {
  const strength = Math.abs(shares[0] - shares[1]);
  return { subject, shares, strength, figures: shares.map(percent), higher: shares[0] > shares[1] };
}

/** Equal medians, as of a column that is mostly 0, show nothing. The shares beyond them do. */
function beyondMedian(name, middle, sides) {
  const beyond = (word, test) =>
    ofShares(`${clipped(name)} ${word} ${number(middle)}`, sides.map((side) => side.filter(test).length / side.length));
  const [above, below] = [beyond("above", (value) => value > middle), beyond("below", (value) => value < middle)];
  return above.strength >= below.strength ? above : below;
}

function numberTrait(column, samples) {
  const { numbers, name } = column;
  const sides = samples.map((rows) => sorted(rows.map((row) => numbers[row])));
  const [ours, theirs] = sides.map((side) => side.length);
  const strength = Math.abs(2 * areaUnderCurve(...sides) - 1);
  // The standard error of Mann and Whitney's statistic. A side without values gives NaN.
  if (!(strength >= SURE * Math.sqrt((ours + theirs + 1) / (3 * ours * theirs)))) return null;
  const medians = sides.map(median);
  if (medians[0] === medians[1]) return beyondMedian(name, medians[0], sides);
  const cellAt = (value, side) => column.text(samples[side].find((row) => numbers[row] === value));
  const figures = column.dated
    ? sides.map((side, at) => cellAt(side[side.length >> 1], at).slice(0, 16))
    : contrast(...medians);
  return { subject: clipped(name), strength, figures, higher: medians[0] > medians[1] };
}

/** How many standard errors lie between the shares of two counts. */
function standardErrors([ours, theirs], [ourSize, theirSize]) {
  const pooled = (ours + theirs) / (ourSize + theirSize);
  return (ours / ourSize - theirs / theirSize) / Math.sqrt(pooled * (1 - pooled) * (1 / ourSize + 1 / theirSize));
}

/** The value that the first set has most in excess, among the rows that have one. */
function categoryTrait(column, sets) {
  const { names, codes } = column.categories;
  const counts = sets.map((set) => tally(codes, names.length, set.rows));
  const sizes = sets.map((set, side) => set.size - (counts[side][names.indexOf("")] ?? 0));
  const excess = (code) => (names[code] ? counts[0][code] / sizes[0] - counts[1][code] / sizes[1] : 0);
  let best = 0;
  for (let code = 1; code < names.length; code++) if (excess(code) > excess(best)) best = code;
  const pair = counts.map((side) => side[best]);
  if (!names[best] || !(standardErrors(pair, sizes) >= SURE)) return null;
  return ofShares(`${clipped(column.name)}: ${clipped(names[best])}`, pair.map((n, side) => n / sizes[side]));
}

/** For each word, how many of these rows' texts use it. */
function wordCounts(columns, rows) {
  const counts = new Map();
  for (const row of rows) {
    const text = columns.map((column) => column.text(row).slice(0, 1000)).join(" ").toLowerCase();
    for (const word of new Set(text.match(/\p{L}[\p{L}\p{M}]{2,}/gu))) counts.set(word, (counts.get(word) ?? 0) + 1);
  }
  return counts;
}

/** For each set, the words of its free text that are surely, and at least twice, as common as in the other's. */
function markedWords(sets) {
  const columns = readableColumns().filter((column) => column.role === "prose");
  if (!columns.length) return [[], []];
  const sides = sets
    .map((set) => set.some(TEXTS))
    .map((rows) => ({ size: rows.length, counts: wordCounts(columns, rows) }));
  return [sides, [sides[1], sides[0]]].map(([ours, theirs]) => {
    const marked = [];
    for (const [word, count] of ours.counts) {
      const pair = [count, theirs.counts.get(word) ?? 0];
      const shares = [pair[0] / ours.size, pair[1] / theirs.size];
      const isSure = count >= 3 && standardErrors(pair, [ours.size, theirs.size]) >= SURE;
      if (isSure && shares[0] >= 2 * shares[1]) marked.push(ofShares(word, shares));
    }
    return marked.sort((a, b) => b.strength - a.strength).slice(0, WORDS);
  });
}

/** The `traits` and `words` of the first of two sets, the second's `otherWords`, and whether medians are `rough`. */
export function compare(sets) {
  const columns = readableColumns().filter((column) => !column.isDistinct);
  const graded = columns.filter((column) => column.graded);
  const most = Math.max(FEWEST_ROWS, SORTED_CELLS / 2 / graded.length);
  const samples = graded.length ? sets.map((set) => set.some(most)) : [];
  const traits = columns
    .map((column) => (column.graded ? numberTrait(column, samples) : categoryTrait(column, sets)))
    .filter((trait) => trait?.strength >= NOTABLE)
    .sort((a, b) => b.strength - a.strength);
  const rough = samples.some((rows, side) => rows.length < sets[side].size) || graded.some(({ rounded }) => rounded);
  const [words, otherWords] = markedWords(sets);
  return { traits: traits.slice(0, TRAITS), words, otherWords, rough };
}
