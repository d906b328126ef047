// Each row's nearest rows in the data. map_packing.py says how they are stored.

import { clamp, remembered, tally } from "../base/numbers.js";
import { data } from "./report.js";

/** The rows in the order of Morton's curve through a map, and each row's rank in that order. */
const alongCurve = remembered(({ steps: [across, up], bits }) => {
  const { curveBits } = data.neighbors;
  const side = 2 ** curveBits;
  const spread = new Int32Array(side);
  for (let cell = 1; cell < side; cell++) spread[cell] = (spread[cell >> 1] << 2) | (cell & 1);
  const part = (step) => spread[clamp(step >> (bits - curveBits), 0, side - 1)];
  const keys = across.map((step, row) => 2 * part(step) + part(up[row]));
  const next = tally(keys, side * side);
  for (let key = 0, start = 0; key < next.length; key++) {
    const count = next[key];
    next[key] = start;
    start += count;
  }
  const [ranks, rows] = [new Int32Array(data.n), new Int32Array(data.n)];
  for (let row = 0; row < data.n; row++) {
    ranks[row] = next[keys[row]]++;
    rows[ranks[row]] = row;
  }
  return { ranks, rows };
});

/** Nearest first. */
export function neighborsOf(row) {
  const { ranks, rows } = alongCurve(data.maps[0]);
  const codes = data.neighbors.offsets.map((offsets) => offsets[row]).filter(Boolean);
  return codes.map((code) => rows[ranks[row] + (code % 2 ? -(code + 1) / 2 : code / 2)]);
}

/** For each of the `others`, 1 + how many rows a map puts nearer to `row`. Those on top of it do not count. */
export function ranksOnMap({ axes: [xs, ys, zs] }, row, others) {
  const squared = (other) =>
    (xs[other] - xs[row]) ** 2 + (ys[other] - ys[row]) ** 2 + (zs ? (zs[other] - zs[row]) ** 2 : 0);
  const limits = others.map(squared);
  const farthest = Math.max(...limits);
  const ranks = others.map(() => 1);
  for (let other = 0; other < data.n; other++) {
    const distance = squared(other);
    if (distance === 0 || distance >= farthest) continue;
    for (let at = 0; at < limits.length; at++) if (distance < limits[at]) ranks[at]++;
  }
  return ranks;
}
