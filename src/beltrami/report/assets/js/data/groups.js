// The levels of groups, coarse to fine, as group_levels.py wrote them.

import { lookUp, remembered } from "../base/numbers.js";
import { data } from "./report.js";
import { RowSet } from "./selection.js";

/** The levels that have cards and colours. Finer ones only give names to a zoomed map. */
export const grains = () => data.groups?.levels.filter((level) => level.cards) ?? [];

/** Each row's group at a level. */
export const groupsAt = remembered((level) => lookUp(level.ofCell, data.groups.cells, Int32Array));

export const groupName = (level, group) => level.names[group] || `Cluster ${group}`;

export function groupSet(level, group) {
  const groups = groupsAt(level);
  return new RowSet((row) => groups[row] === group, groupName(level, group));
}

/** The card of the group that has just these rows, if there is one. */
export function cardOf(set) {
  for (const level of grains()) {
    const groups = groupsAt(level);
    const group = groups[set.rows[0]];
    const card = level.cards[group];
    if (card?.drawn === set.size && set.rows.every((row) => groups[row] === group)) {
      return { ...card, name: groupName(level, group) };
    }
  }
  return null;
}

/**
 * The place of each group's colour in the palette. When a group divides, its largest part keeps
 * its colour, so that colours hold still as the grain changes.
 */
export const colourPlaces = remembered((level) => {
  const { levels, chosen } = data.groups;
  const [at, anchor] = [levels.indexOf(level), Math.max(chosen, 0)];
  if (at === anchor) return level.names.map((_, group) => group);
  const source = levels[at + Math.sign(anchor - at)];
  // Groups are numbered by size, so the lowest number is the largest.
  const largest = level.names.map(() => Infinity);
  level.ofCell.forEach((group, cell) => {
    largest[group] = Math.min(largest[group], source.ofCell[cell]);
  });
  const { few, many } = data.palettes;
  const room = largest.length <= few.length ? few.length : many.length;
  const inherited = largest.map((relative) => colourPlaces(source)[relative]);
  const kept = inherited.map((place, group) => (place < room && inherited.indexOf(place) === group ? place : -1));
  const free = [...Array(room + kept.length).keys()].filter((place) => !kept.includes(place));
  return kept.map((place) => (place < 0 ? free.shift() : place));
});
