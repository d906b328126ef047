// What the reader has chosen, and who is told when it changes.

export const state = {
  map: null,
  /** The key of what the rows are coloured by, and the colouring that follows from it. */
  colour: null,
  colouring: null,
  /** The level of groups, or null for none. */
  grain: null,
  /** The selected rows, those that they are compared with, and those that a search finds. */
  selection: null,
  pinned: null,
  found: null,
  /** The selections that have names, as { name, set }, oldest first. */
  named: [],
  /** What dragging does. A finger must be able to scroll the page. */
  tool: matchMedia("(pointer: coarse)").matches ? "move" : "lasso",
  /** Whose names are on the map: "groups", "colours" or "none". */
  names: "groups",
  pictures: true,
  path: true,
  /** How far along the path through time its marker is, from 0 to 1. */
  moment: 1,
  theme: null,
};

const watchers = [];

/** Call `react` after each change to one of the state's `keys`, in the order of registration. */
export function watch(keys, react) {
  watchers.push({ keys, react });
}

export function change(changes) {
  Object.assign(state, changes);
  for (const { keys, react } of watchers) {
    if (keys.some((key) => key in changes)) react();
  }
}
