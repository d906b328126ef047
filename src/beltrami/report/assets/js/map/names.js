// Names on the map: of broad groups, then of finer ones as the reader zooms in, and at last of rows.

import { clamp, median, remembered, sorted } from "../base/numbers.js";
import { state } from "../base/state.js";
import { clipped } from "../base/wording.js";
import { groupsAt } from "../data/groups.js";
import { neighborsOf } from "../data/neighbors.js";
import { data } from "../data/report.js";
import { loneRow } from "../data/selection.js";
import { placeOf } from "./camera.js";

// The rows that tell the groups' sizes and members.
const COUNTED = 100_000;
// The rows of each group among which the place for its name is sought.
const MEMBERS = 80;
// The name goes to the middle of the tightest such share of them.
const CORE = 0.4;
// The rows of all groups that tell whether a group has that ground to itself.
const POOL = 3000;
// It has, if at least this share of the rows there are its own.
const OWN_GROUND = 0.4;
// Groups multiply with this power of the zoom. At 2, as many would stay in view.
const REFINEMENT = 1.8;
// Where the report chose more groups than this, the whole map still has the names of about so many.
const AT_A_GLANCE = 12;
// The share of the frame that groups' names may cover.
const COVERED = 0.07;
// Rows are named once the map is zoomed and no more than this many are in view.
const FEW_ROWS = 1500;
// Or this many, if their names are ids or long texts.
const VERY_FEW_ROWS = 80;
// The characters in a line of a name.
const LINE = 26;
// The sizes of type in CSS pixels: for the reader's grain, for finer groups, and for rows.
const [BROAD, FINE, ROW] = [13, 11.5, 11.5];
// The space around a group's name.
const PAD = 5;
// The height of the frame's foot, where the line of advice and the zoom buttons are.
const FOOT = 44;

export const overlaps = (a, b, gap = 0) =>
  Math.abs(a.x - b.x) < (a.width + b.width) / 2 + gap && Math.abs(a.y - b.y) < (a.height + b.height) / 2 + gap;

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

/** A function from a map to where these groups are named on it, the largest first. */
function anchorsFor(names, groups) {
  const members = names.map(() => []);
  const sizes = names.map(() => 0);
  const counted = data.order.subarray(0, COUNTED);
  for (const row of counted) {
    if (sizes[groups[row]]++ < MEMBERS) members[groups[row]].push(row);
  }
  const named = [...names.keys()].filter((group) => names[group] && sizes[group]).sort((a, b) => sizes[b] - sizes[a]);
  return remembered((map) => {
    const pool = Array.from(data.order.subarray(0, POOL), (row) => placeOf(map, row));
    return named.flatMap((group) => {
      const { centre, middle, reach, share } = densest(members[group].map((row) => placeOf(map, row)));
      // The pool's count of all rows there is rough, so the group gets the benefit of the doubt.
      const there = pool.filter((place) => squared(place, centre) <= reach).length;
      const crowd = ((there - Math.sqrt(there)) * counted.length) / pool.length;
      const anchor = { name: names[group], place: middle, radius: Math.sqrt(reach), members: members[group] };
      return share * sizes[group] >= OWN_GROUND * crowd ? [anchor] : [];
    });
  });
}

const anchorsOfLevel = remembered((level) => anchorsFor(level.names, groupsAt(level)));
const anchorsOfColouring = remembered(({ palette, entries, shades }) => {
  const names = palette.map((_, shade) => entries.find((entry) => entry.named && entry.shade === shade)?.label);
  return anchorsFor(names, shades);
});

/** The finest level that the zoom has room for. */
function levelAt(zoom) {
  const { levels, chosen } = data.groups;
  const count = state.grain.names.length;
  const broadest = state.grain === levels[chosen] && count > 2 * AT_A_GLANCE ? AT_A_GLANCE : count;
  return levels.findLast((level) => level.names.length <= broadest * Math.max(1, zoom) ** REFINEMENT) ?? state.grain;
}

/** A group's own place if that is in view; or else the middle of what is in view of it. */
function pixelFor(lens, { place, members }) {
  const pixel = lens.pixel(place);
  if (lens.shows(pixel)) return pixel;
  const shown = members.map((row) => lens.ofRow(row)).filter((one) => lens.shows(one));
  if (shown.length < MEMBERS / 8) return null;
  return [0, 1].map((axis) => median(sorted(shown.map((one) => one[axis]))));
}

function boxFor(context, name, size, weight) {
  // A group's place tells it from its namesakes, so the number that does so in lists can go.
  const short = name.replace(name.length > LINE ? /(?<=\S) \([^)]*\)/g : /(?<=\S) \(\d+\)$/, "");
  const parts = short.length > LINE ? short.split(", ") : [short];
  const lines = parts.slice(0, 3).map((part) => clipped(part, LINE + 6));
  const font = (context.font = `${weight} ${size}px ${state.theme.font}`);
  const width = Math.max(...lines.map((line) => context.measureText(line).width));
  return { name, lines, font, width, height: 1.2 * size * lines.length };
}

function placeGroups(context, lens, lit) {
  const level = state.names === "groups" && state.grain ? levelAt(lens.camera.zoom) : null;
  if (!level && state.names !== "colours") return [];
  const anchors = (level ? anchorsOfLevel(level) : anchorsOfColouring(state.colouring))(lens.map);
  const size = anchors.length <= AT_A_GLANCE && lens.width > 500 ? BROAD : FINE;
  const boxes = [];
  let room = COVERED * lens.width * lens.height;
  for (const anchor of anchors) {
    const pixel = room > 0 && pixelFor(lens, anchor);
    if (!pixel) continue;
    const box = { ...boxFor(context, anchor.name, size, 600), isGroup: true };
    box.faint = lit.length > 0 && !anchor.members.some((row) => lit.some(({ set }) => set.has[row]));
    box.x = clamp(pixel[0], box.width / 2 + PAD, lens.width - box.width / 2 - PAD);
    // A name would hide a group that is no taller than itself, so it goes above or below.
    const reach = 1.5 * anchor.radius * lens.scale;
    const aside = Math.min(reach + box.height / 2 + 2 * PAD, box.height + 2 * PAD);
    const shifts = reach < 0.7 * box.height ? [-aside, aside] : [0, -aside / 2, aside / 2];
    const free = shifts
      .map((shift) => ({ ...box, y: clamp(pixel[1] + shift, box.height / 2 + 2, lens.height - box.height / 2 - 2) }))
      .find((tried) => !boxes.some((other) => overlaps(tried, other, 2 * PAD)));
    if (!free) continue;
    boxes.push(free);
    room -= free.width * free.height;
  }
  return boxes;
}

/** Rows' own names, beside their dots: only the lit ones, and first those high on the colour scale. */
function placeRows(context, lens, placed, lit, taken) {
  const { scale, shades } = state.colouring;
  const isLit = (row) => lit.some(({ set }) => set.has[row]);
  const close = lens.camera.zoom >= 2 && placed.count <= (data.naming?.role === "text" ? FEW_ROWS : VERY_FEW_ROWS);
  if (!data.naming || data.pictures || state.names === "none" || !close) return [];
  // A lone row comes before all, and then its neighbours.
  const foremost = loneRow() < 0 ? [] : [...neighborsOf(loneRow()), loneRow()];
  const grade = (row) => (scale && shades[row] < scale.colours.length ? shades[row] / scale.colours.length : 0);
  const height = (i) => foremost.indexOf(placed.rows[i]) + grade(placed.rows[i]);
  const dots = [...Array(placed.count).keys()].filter((i) => !lit.length || isLit(placed.rows[i]));
  const boxes = [];
  for (const i of dots.sort((a, b) => height(b) - height(a))) {
    const name = clipped(data.naming.text(placed.rows[i]).trim(), LINE);
    const box = { ...boxFor(context, name, ROW, 400), y: placed.y[i] };
    box.x = placed.x[i] + box.width / 2 + (placed.rows[i] === loneRow() ? 15 : 9);
    const fits = name && lens.shows([box.x + box.width / 2, box.y], 8) && box.y < lens.height - FOOT;
    if (fits && ![taken, boxes].some((some) => some.some((other) => overlaps(box, other, 14)))) boxes.push(box);
  }
  return boxes;
}

/** The boxes of the names that fit, each with its `lines`, for `drawNames`. */
export function placeNames(context, lens, placed, lit) {
  const groups = placeGroups(context, lens, lit);
  return [...groups, ...placeRows(context, lens, placed, lit, groups)];
}

/** Text with a rim of the ground's colour, so that it can be read over dots. */
export function drawText(context, text, x, y, colour = state.theme.ink) {
  Object.assign(context, { lineWidth: 4, lineJoin: "round", strokeStyle: `${state.theme.card}d9`, fillStyle: colour });
  context.strokeText(text, x, y);
  context.fillText(text, x, y);
}

/** A group's name lies on a translucent plate; a row's, which is beside its dot, needs only a rim. */
export function drawNames(context, boxes) {
  const { card, ink, soft } = state.theme;
  Object.assign(context, { textAlign: "center", textBaseline: "middle" });
  for (const { lines, font, x, y, width, height, isGroup, faint } of boxes) {
    Object.assign(context, { font, globalAlpha: faint ? 0.5 : 1 });
    if (isGroup) {
      context.beginPath();
      context.roundRect(x - width / 2 - PAD, y - height / 2 - PAD / 2, width + 2 * PAD, height + PAD, 6);
      Object.assign(context, { fillStyle: `${card}cc` }).fill();
      context.fillStyle = ink;
    }
    lines.forEach((line, at) => {
      const down = y + height * ((at + 0.5) / lines.length - 0.5) + 0.5;
      if (isGroup) context.fillText(line, x, down);
      else drawText(context, line, x, down, soft);
    });
  }
  context.globalAlpha = 1;
}
