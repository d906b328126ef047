// What the reader has chosen, and who is told when it changes.

/** The report's data; main.js fills it. `order` is the rows shuffled, so that no class is drawn last. */
const data = {};

const state = {
  map: null,
  colouring: null,
  /** The selected rows, ascending, and a flag for each row; both null without a selection. */
  selected: null,
  lit: null,
  tool: matchMedia("(pointer: coarse)").matches ? "move" : "lasso",
  pictures: true,
};

const watchers = [];
const watch = (keys, react) => watchers.push({ keys, react });

function change(changes) {
  Object.assign(state, changes);
  for (const { keys, react } of watchers) if (keys.some((key) => key in changes)) react();
}

function rowsWhere(test) {
  const rows = [];
  for (let row = 0; row < data.n; row++) if (test(row)) rows.push(row);
  return rows;
}

function select(rows) {
  if (!rows.length) return change({ selected: null, lit: null });
  const lit = new Uint8Array(data.n);
  for (const row of rows) lit[row] = 1;
  change({ selected: rows, lit });
}

/** The same shuffle on every visit. */
function shuffled(n) {
  const order = Int32Array.from({ length: n }, (_, i) => i);
  for (let i = n - 1, seed = 1; i > 0; i--) {
    seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
    const j = Math.floor((seed / 2 ** 32) * (i + 1));
    [order[i], order[j]] = [order[j], order[i]];
  }
  return order;
}

/** Up to `most` rows that pass `test`, as if drawn at random. */
function someRows(most, test = () => true) {
  const rows = [];
  for (let i = 0; i < data.n && rows.length < most; i++) if (test(data.order[i])) rows.push(data.order[i]);
  return rows;
}

const rowName = (row) => `${data.rowWord === "line" ? "Line" : "Row"} ${data.rowNumbers[row]}`;
