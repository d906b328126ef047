// Arithmetic that several parts share.

export const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

/** The values in rising order, without NaN. */
export const sorted = (values) => Float64Array.from(values).filter((value) => !Number.isNaN(value)).sort();

export const median = (rising) => (rising[(rising.length - 1) >> 1] + rising[rising.length >> 1]) / 2;

/** How often each code from 0 to `count` − 1 occurs: in all rows, or in those given. */
export function tally(codes, count, rows) {
  const counts = new Int32Array(count);
  if (rows) for (let i = 0; i < rows.length; i++) counts[codes[rows[i]]]++;
  else for (let row = 0; row < codes.length; row++) counts[codes[row]]++;
  return counts;
}

/** `table[code]` for each of the codes, in an array of that type. */
export function lookUp(table, codes, Type) {
  const values = new Type(codes.length);
  for (let i = 0; i < codes.length; i++) values[i] = table[codes[i]];
  return values;
}

export function upTo(count) {
  const numbers = new Int32Array(count);
  for (let i = 0; i < count; i++) numbers[i] = i;
  return numbers;
}

/** `compute`, which runs once for each object that it is given. */
export function remembered(compute) {
  const results = new WeakMap();
  return (key) => {
    if (!results.has(key)) results.set(key, compute(key));
    return results.get(key);
  };
}
