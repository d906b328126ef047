// The report's data, as payload.py wrote it, and the ways to speak of one row.

import { upTo } from "../base/numbers.js";
import { clipped, whole } from "../base/wording.js";
import { Column } from "./column.js";
import { unpack } from "./unpack.js";

// The cells that tell a row from others in a list: as many as fit on a line.
const TELLING = 4;

/**
 * `load` fills it, and adds: `n`, the rows in the page; `order`, those rows shuffled; and `naming`,
 * the column that gives each row a name, if there is one.
 */
export const data = {};

/** The same shuffle on every visit, by a linear congruential generator. */
function shuffled(n) {
  const order = upTo(n);
  for (let i = n - 1, seed = 1; i > 0; i--) {
    seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
    const j = Math.floor((seed / 2 ** 32) * (i + 1));
    const moved = order[i];
    order[i] = order[j];
    order[j] = moved;
  }
  return order;
}

/** Give a map its `axes`: each row's coordinates around the middle of the frame, in half frames. */
function scale(map) {
  const half = 2 ** (map.bits - 1);
  map.axes = map.steps.map((steps) => {
    const axis = new Float32Array(steps.length);
    for (let row = 0; row < steps.length; row++) axis[row] = steps[row] / half - 1;
    return axis;
  });
  map.solid = map.axes.length === 3;
  // The neighbours are stored by the first map's steps.
  if (map !== data.maps[0]) delete map.steps;
}

export async function load(element) {
  Object.assign(data, JSON.parse(element.textContent));
  element.remove();
  await unpack(data);
  data.n = data.rowNumbers.length;
  data.order = shuffled(data.n);
  data.columns = data.columns.map((column) => new Column(column));
  const distinct = data.columns.filter((column) => column.isDistinct);
  data.naming = distinct.find((column) => column.role === "text") ?? distinct[0];
  data.maps.forEach(scale);
}

/** The columns that mean something to a reader: all but pixels. */
export const readableColumns = () => data.columns.filter((column) => !(data.pictures && column.feature));

/** Whether a row is of the earlier file that this one was explored against. */
export const isOld = (row) => Boolean(data.isOld?.[row]);

export function rowName(row) {
  return `${data.rowWord === "line" ? "Line" : "Row"} ${data.rowNumbers[row]}${isOld(row) ? " of the old file" : ""}`;
}

/** What the data itself calls a row, or else its number. An id of digits alone says that it is one. */
export function rowTitle(row) {
  const own = clipped(data.naming?.text(row).trim() ?? "", 90);
  return /^\d+$/.test(own) ? `${clipped(data.naming.name, 20)} ${own}` : own || rowName(row);
}

/** A few of a row's cells that tell it from similar rows, carried ones first, on one line. */
export function rowContext(row, except) {
  const telling = readableColumns().filter((column) =>
    column !== except && column !== data.naming && column.levels?.length !== 1);
  const parts = [];
  for (const column of telling.sort((a, b) => a.feature - b.feature)) {
    const text = clipped(column.brief(row).trim(), 28);
    const speaks = !column.graded && /\p{L}{2}/u.test(text) && !/^(yes|no|true|false)$/i.test(text);
    if (text) parts.push(speaks || column.dated ? text : `${clipped(column.name, 20)} ${text}`);
    if (parts.length === TELLING) break;
  }
  return parts.join(" · ");
}

/** What every list of rows says if the page does not have them all; otherwise "". */
export function sampleNote() {
  return data.n < data.total ? `This covers a sample: ${whole(data.n)} of ${whole(data.total)} rows.` : "";
}
