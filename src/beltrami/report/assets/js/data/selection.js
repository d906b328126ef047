// Sets of rows, and the history of those that the reader has selected, compared and named.

import { change, state } from "../base/state.js";
import { data } from "./report.js";

// The steps that can be undone. Each may hold 5 MB.
const REMEMBERED = 30;

/** `rows` rise, and `has[row]` is 1 for each. `title` says how they were chosen, if that has a name. */
export class RowSet {
  constructor(test, title = "") {
    const rows = new Int32Array(data.n);
    this.has = new Uint8Array(data.n);
    this.size = 0;
    for (let row = 0; row < data.n; row++) {
      if (!test(row)) continue;
      this.has[row] = 1;
      rows[this.size++] = row;
    }
    this.rows = rows.slice(0, this.size);
    this.title = title;
  }

  static of(row) {
    return new RowSet((other) => other === row);
  }

  /** Up to `most` of its rows, as if drawn at random. */
  some(most) {
    const rows = [];
    for (let i = 0; rows.length < Math.min(most, this.size); i++) {
      if (this.has[data.order[i]]) rows.push(data.order[i]);
    }
    return rows;
  }
}

/** The row that is selected by itself, or −1. */
export const loneRow = () => (state.selection?.size === 1 && !state.pinned ? state.selection.rows[0] : -1);

const past = [];
const future = [];
const present = () => ({ selection: state.selection, pinned: state.pinned, named: state.named });

export const canUndo = () => past.length > 0;
export const canRedo = () => future.length > 0;

/** Change the selection, the pinned rows or the names, in a way that can be undone. */
export function commit(changes) {
  if (Object.entries(changes).every(([key, value]) => state[key] === value)) return;
  if (past.push(present()) > REMEMBERED) past.shift();
  future.length = 0;
  change(changes);
}

function travel(from, to) {
  if (!from.length) return;
  to.push(present());
  change(from.pop());
}

export const undo = () => travel(past, future);
export const redo = () => travel(future, past);
export const clear = () => commit({ selection: null, pinned: null });

/** Select a set; with `adding`, together with what is selected. */
export function select(set, adding = false) {
  const before = state.selection;
  const selection = adding && before ? new RowSet((row) => set.has[row] || before.has[row]) : set;
  commit({ selection: selection.size ? selection : null });
}

/** For each row, 1 + the place of its name among the `names`, or 0. The latest name wins. */
export function namedRows() {
  const names = [...new Set(state.named.map(({ name }) => name))];
  const codes = new Int32Array(data.n);
  for (const { name, set } of state.named) {
    const code = names.indexOf(name) + 1;
    for (const row of set.rows) codes[row] = code;
  }
  return { names, codes };
}
