// One of the user's columns, as text, numbers and categories.

import { lookUp, tally, upTo } from "../base/numbers.js";
import { number } from "../base/wording.js";

const PLAIN_NUMBER = /^-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?$/;

/**
 * It has `numbers`; or `codes` into its distinct texts, the `levels`, or into its `values`.
 * column_packing.py describes the other fields.
 */
export class Column {
  #numbers;
  #categories;

  constructor({ numbers, ...given }) {
    Object.assign(this, given);
    this.#numbers = numbers;
    if (this.levels) this.codes ??= upTo(this.levels.length);
  }

  /** The cell as it came. */
  text(row) {
    if (this.levels) return this.levels[this.codes[row]];
    const value = this.rounded ? this.values[this.codes[row]] : this.numbers[row];
    if (Number.isNaN(value)) return "";
    if (this.rounded) return `about ${number(value)}`;
    for (let digits = 6; digits < 10 && this.numbers instanceof Float32Array; digits++) {
      const short = Number(value.toPrecision(digits));
      if (Math.fround(short) === value) return String(short);
    }
    return String(value);
  }

  /** The cell for reading: a computed number loses its tail of digits, and a large one gets commas. */
  brief(row) {
    const text = this.text(row);
    const computed = this.graded && !this.dated && text.length > (this.levels ? 9 : 6) && PLAIN_NUMBER.test(text);
    return computed || (this.graded && !this.dated && /^\d{5,}$/.test(text)) ? number(Number(text), 5) : text;
  }

  get numbers() {
    if (!this.#numbers) {
      const values = this.values ?? this.levels.map((text) => (PLAIN_NUMBER.test(text) ? Number(text) : NaN));
      this.#numbers = lookUp(values, this.codes, this.rounded ? Float32Array : Float64Array);
    }
    return this.#numbers;
  }

  /** Whether most rows have a text of their own, as with names and ids. */
  get isDistinct() {
    return !this.graded && this.levels.length > this.codes.length / 2;
  }

  /** The distinct values without their padding, how often each occurs, and each row's. */
  get categories() {
    if (!this.#categories) {
      const seen = new Map();
      const merged = this.levels.map((text) => {
        const name = text.trim().normalize();
        if (!seen.has(name)) seen.set(name, seen.size);
        return seen.get(name);
      });
      const codes = lookUp(merged, this.codes, Int32Array);
      this.#categories = { names: [...seen.keys()], counts: tally(codes, seen.size), codes };
    }
    return this.#categories;
  }
}
