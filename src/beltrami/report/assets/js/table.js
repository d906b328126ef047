// The user's columns, as text, numbers and categories, and how a selection differs from the rest.

const PLAIN_NUMBER = /^-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?$/;
const naturally = new Intl.Collator("en", { numeric: true }).compare;

class Column {
  #numbers;
  #categories;

  constructor({ numbers, ...given }) {
    Object.assign(this, given);
    this.#numbers = numbers;
    this.numeric ??= true;
  }

  /** The cell as it came. */
  text(row) {
    if (this.levels) return this.levels[this.codes[row]];
    const value = this.#numbers[row];
    if (Number.isNaN(value)) return "";
    for (let digits = 6; digits < 10 && this.#numbers instanceof Float32Array; digits++) {
      const short = Number(value.toPrecision(digits));
      if (Math.fround(short) === value) return String(short);
    }
    return String(value);
  }

  /** The cell for reading: a computed number loses its tail of digits. */
  brief(row) {
    const text = this.text(row);
    const computed = this.graded && text.length > (this.levels ? 9 : 6) && PLAIN_NUMBER.test(text);
    return computed ? number(Number(text), 5) : text;
  }

  get numbers() {
    if (!this.#numbers) {
      const values = this.values ?? this.levels.map((text) => (PLAIN_NUMBER.test(text) ? Number(text) : NaN));
      this.#numbers = Float64Array.from(this.codes, (code) => values[code]);
    }
    return this.#numbers;
  }

  /** The distinct values without their padding, how often each occurs, and each row's. */
  get categories() {
    if (!this.#categories) {
      const seen = new Map();
      const counts = [];
      const codeOf = (text) => {
        const name = text.trim().normalize();
        if (!seen.has(name)) seen.set(name, counts.push(0) - 1);
        return seen.get(name);
      };
      const merged = this.levels?.map(codeOf);
      const codes = Int32Array.from(this.codes ?? this.#numbers, (code, row) => merged?.[code] ?? codeOf(this.text(row)));
      for (const code of codes) counts[code]++;
      this.#categories = { names: [...seen.keys()], counts, codes };
    }
    return this.#categories;
  }
}

function sortedValues(numbers, rows) {
  const values = new Float64Array(rows.length);
  let n = 0;
  for (const row of rows) if (!Number.isNaN(numbers[row])) values[n++] = numbers[row];
  return values.subarray(0, n).sort();
}

const median = (sorted) => (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;

/** The chance that a row inside has a higher value than one outside, ties counting half. */
function separation(column, inside, outside) {
  const ours = sortedValues(column.numbers, inside);
  const theirs = sortedValues(column.numbers, outside);
  let [below, upTo, wins] = [0, 0, 0];
  for (const value of ours) {
    while (below < theirs.length && theirs[below] < value) below++;
    while (upTo < theirs.length && theirs[upTo] <= value) upTo++;
    wins += (below + upTo) / 2;
  }
  const auc = ours.length && theirs.length ? wins / ours.length / theirs.length : 0.5;
  return { column, auc, inside: median(ours), outside: median(theirs), strength: Math.abs(2 * auc - 1) };
}

/** The values that occur more than once inside, with their shares on each side. */
function coincidences(column, inside, nRows) {
  const { names, counts, codes } = column.categories;
  const here = new Map();
  for (const row of inside) here.set(codes[row], (here.get(codes[row]) ?? 0) + 1);
  return [...here].filter(([code, count]) => names[code] && count > 1).map(([code, count]) => {
    const shares = { inside: count / inside.length, outside: (counts[code] - count) / (nRows - inside.length) };
    return { column, value: names[code], ...shares, strength: shares.inside - shares.outside };
  });
}
