// Finds text in the cells and in the columns' names, whatever its case and accents.

import { remembered, tally } from "../base/numbers.js";
import { data, readableColumns } from "./report.js";

/** How well a text matches, best first: all of it, a whole word, a word's start, inside a word, not. */
export const [EXACT, WORD, START, INSIDE, NONE] = [0, 1, 2, 3, 4];
// The best values that are kept: more than a list shows.
const KEPT = 12;
// Letters that Unicode does not take apart into a plain letter and an accent.
const PLAIN = { ø: "o", ł: "l", đ: "d", ð: "d", ħ: "h", ı: "i", ß: "ss", æ: "ae", œ: "oe", þ: "th", ς: "σ", "’": "'" };
const NOT_PLAIN = new RegExp(`[${Object.keys(PLAIN).join("")}]`, "g");
const LETTER = /[\p{L}\p{M}\p{N}]/u;
// It stands between the cells of a column, which are searched as one text.
const END = "\0";

export function folded(text) {
  const bare = text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "");
  return bare.toLowerCase().replace(NOT_PLAIN, (letter) => PLAIN[letter]);
}

const joined = (texts) => folded(END + texts.map((text) => text.replaceAll(END, " ").trim()).join(END) + END);

/** How well each of `count` texts, which are `joined`, matches a folded query. */
function matchesIn(text, count, query) {
  const matches = new Uint8Array(count).fill(NONE);
  let [place, end] = [-1, 0];
  for (let at = text.indexOf(query); at >= 0; at = text.indexOf(query, at + 1)) {
    for (; end < at; place++) end = text.indexOf(END, end + 1);
    const [before, after] = [text[at - 1], text[at + query.length]];
    let match = INSIDE;
    if (before === END && after === END) match = EXACT;
    else if (before === END || !LETTER.test(before)) match = LETTER.test(after) ? START : WORD;
    matches[place] = Math.min(matches[place], match);
  }
  return matches;
}

const indexOf = remembered(({ levels, codes }) => ({ text: joined(levels), counts: tally(codes, levels.length) }));
const betterFirst = (a, b) => a.match - b.match || b.count - a.count;

/**
 * `ofRow` is each row's best match in any column of text or dates. `values` are the best cells,
 * as { column, code, match, count }.
 */
export function findCells(query) {
  const ofRow = new Uint8Array(data.n).fill(NONE);
  const values = [];
  for (const column of data.columns.filter(({ graded, dated, levels }) => levels && (dated || !graded))) {
    const { text, counts } = indexOf(column);
    if (!text.includes(query)) continue;
    const matches = matchesIn(text, counts.length, query);
    const { codes } = column;
    for (let row = 0; row < data.n; row++) ofRow[row] = Math.min(ofRow[row], matches[codes[row]]);
    for (let code = 0; code < matches.length; code++) {
      if (matches[code] === NONE) continue;
      const value = { column, code, match: matches[code], count: counts[code] };
      if (values.length === KEPT && betterFirst(value, values[KEPT - 1]) >= 0) continue;
      values.push(value);
      values.sort(betterFirst).splice(KEPT);
    }
  }
  return { ofRow, values };
}

/** The `items` whose name matches, each with its `match`: the best first, and of those the shortest. */
export function findNamed(items, query) {
  const matches = matchesIn(joined(items.map(({ name }) => name)), items.length, query);
  const found = items.map((item, at) => ({ item, match: matches[at] })).filter(({ match }) => match < NONE);
  return found.sort((a, b) => a.match - b.match || a.item.name.length - b.item.name.length);
}

export const findColumns = (query) => findNamed(readableColumns(), query);

/** The row that "12", "row 12" or "line 12" means, or −1. */
export function findNumbered(query) {
  const digits = query.match(/^(?:row|line)? *(0|[1-9]\d*)$/)?.[1];
  return digits ? data.rowNumbers.indexOf(Number(digits)) : -1;
}
