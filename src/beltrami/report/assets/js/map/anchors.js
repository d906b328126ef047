// Where on a map each group is at home, and so where its name belongs.

import { remembered, sorted, tally } from "../base/numbers.js";
import { groupsAt } from "../data/groups.js";
import { data } from "../data/report.js";
import { namedRows } from "../data/selection.js";
import { placeOf } from "./camera.js";

// The rows of each group among which the place for its name is sought.
const MEMBERS = 80;
// The name goes to the middle of the tightest such share of them.
const CORE = 0.4;
// The rows of all groups that tell what else lies there.
const POOL = 3000;
// A group is named only if at least this share of the rows there are its own.
const OWN_GROUND = 0.4;

export const pool = () => data.order.subarray(0, POOL);

const squared = (a, b) => a.reduce((sum, value, axis) => sum + (value - b[axis]) ** 2, 0);

/** The middle of the densest part of some places, and that part's squared radius and share of them. */
function densest(places) {
  const count = Math.ceil(CORE * places.length);
  const reaches = places.map((place) => sorted(places.map((other) => squared(place, other)))[count - 1]);
  const reach = Math.min(...reaches);
  const centre = places[reaches.indexOf(reach)];
  const core = places.filter((place) => squared(place, centre) <= reach);
  const middle = centre.map((_, axis) => core.reduce((sum, place) => sum + place[axis], 0) / core.length);
  return { centre, middle, reach, share: core.length / places.length };
}

/**
 * A function from a map to its anchors, the largest group first. Each has a `name`, a `place`, the
 * group's `size`, some of its `members`, and `owns(row)`. With `anywhere`, no group is left out.
 */
function anchorsFor(names, groups, anywhere = false) {
  const sizes = tally(groups, names.length);
  const members = names.map(() => []);
  let wanted = sizes.reduce((sum, size) => sum + Math.min(size, MEMBERS), 0);
  for (let i = 0; wanted > 0; i++) {
    const own = members[groups[data.order[i]]];
    if (own.length === MEMBERS) continue;
    own.push(data.order[i]);
    wanted--;
  }
  const named = [...names.keys()].filter((group) => names[group] && sizes[group]).sort((a, b) => sizes[b] - sizes[a]);
  return remembered((map) => {
    const others = Array.from(pool(), (row) => placeOf(map, row));
    return named.flatMap((group) => {
      const { centre, middle, reach, share } = densest(members[group].map((row) => placeOf(map, row)));
      // The pool's count of all rows there is rough, so the group gets the benefit of the doubt.
      const there = others.filter((place) => squared(place, centre) <= reach).length;
      const crowd = ((there - Math.sqrt(there)) * data.n) / others.length;
      if (!anywhere && share * sizes[group] < OWN_GROUND * crowd) return [];
      const owns = (row) => groups[row] === group;
      return { name: names[group], place: middle, size: sizes[group], members: members[group], owns };
    });
  });
}

export const anchorsOfLevel = remembered((level) => anchorsFor(level.names, groupsAt(level)));

export const anchorsOfColouring = remembered(({ palette, entries, shades }) => {
  const names = palette.map((_, shade) => entries.find((entry) => entry.named && entry.shade === shade)?.label);
  return anchorsFor(names, shades);
});

/** It takes `state.named`, which is a new list after each change. */
export const anchorsOfOwnNames = remembered((named) => {
  if (!named.length) return () => [];
  const { names, codes } = namedRows();
  return anchorsFor(["", ...names], codes, true);
});
