// Names on the map: of broad groups, then of finer ones as the reader zooms in, and at last of rows.

import { clamp, median, sorted } from "../base/numbers.js";
import { state } from "../base/state.js";
import { clipped } from "../base/wording.js";
import { data } from "../data/report.js";
import { anchorsOfColouring, anchorsOfLevel, anchorsOfOwnNames, pool } from "./anchors.js";

// Groups multiply with this power of the zoom. At 2, as many would stay in view.
const REFINEMENT = 1.8;
// Where the report chose more groups than this, the whole map still has the names of about so many.
const AT_A_GLANCE = 12;
// The share of the frame that groups' names may cover.
const COVERED = 0.07;
// A group whose middle is out of view is named if this share of it is in view.
const SEEN = 0.15;
// A name may move up or down from its group's middle by so many steps of this many CSS pixels.
const [STEPS, STEP] = [6, 10];
// Each step is worth as much as to uncover this share of the group's rows.
const STEP_COST = 0.035;
// To cover rows of other groups misleads, and counts this many times.
const MISLEADING = 2;
// A name is left out rather than put where it costs this much.
const MOST_COST = 1.2;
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
  if (shown.length < SEEN * members.length) return null;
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

/** The free spot above or below a group's middle that hides the fewest rows without straying; or null. */
function bestSpot(lens, box, [x, y], anchor, dots, taken) {
  const left = clamp(x, box.width / 2 + PAD, lens.width - box.width / 2 - PAD);
  const inColumn = ([across]) => Math.abs(across - left) < box.width / 2 + PAD;
  const own = anchor.members.map((row) => lens.ofRow(row)).filter(inColumn);
  const others = dots.filter(({ row, pixel }) => inColumn(pixel) && !anchor.owns(row)).map(({ pixel }) => pixel);
  const perOther = (MISLEADING * data.n) / dots.length / anchor.size;
  let best = null;
  for (let step = -STEPS; step <= STEPS; step++) {
    const top = clamp(y + step * STEP, box.height / 2 + PAD, lens.height - box.height / 2 - PAD);
    const tried = { ...box, x: left, y: top };
    if (taken.some((other) => overlaps(tried, other, 2 * PAD))) continue;
    const hidden = (pixels) => pixels.filter(([, down]) => Math.abs(down - tried.y) < box.height / 2 + PAD).length;
    // On its own group a name may lie among other rows. Away from it, it would seem to name them.
    const misled = Math.min(perOther * hidden(others), hidden(own) ? 1 : Infinity);
    tried.cost = hidden(own) / anchor.members.length + misled;
    tried.cost += STEP_COST * Math.abs(step);
    if (!best || tried.cost < best.cost) best = tried;
  }
  return best?.cost < MOST_COST ? best : null;
}

function groupAnchors({ map, camera }) {
  if (state.names === "groups" && state.grain) return anchorsOfLevel(levelAt(camera.zoom))(map);
  return state.names === "colours" && state.colour !== "named" ? anchorsOfColouring(state.colouring)(map) : [];
}

/** The reader's own names come first. */
function placeGroups(context, lens, lit, taken) {
  const own = state.names === "none" ? [] : anchorsOfOwnNames(state.named)(lens.map);
  const anchors = [...own, ...groupAnchors(lens)];
  const size = anchors.length <= AT_A_GLANCE && lens.width > 500 ? BROAD : FINE;
  const dots = anchors.length ? Array.from(pool(), (row) => ({ row, pixel: lens.ofRow(row) })) : [];
  const boxes = [];
  let room = COVERED * lens.width * lens.height;
  for (const anchor of anchors) {
    const pixel = room > 0 && pixelFor(lens, anchor);
    if (!pixel) continue;
    const box = bestSpot(lens, boxFor(context, anchor.name, size, 600), pixel, anchor, dots, [...taken, ...boxes]);
    if (!box) continue;
    const faint = lit.length > 0 && !anchor.members.some((row) => lit.some(({ set }) => set.has[row]));
    boxes.push({ ...box, faint, home: pixel, isGroup: true, isOwn: own.includes(anchor) });
    room -= box.width * box.height;
  }
  return boxes;
}

/** Rows' own names, beside their dots: only the lit ones, and first the marked and those high on the scale. */
function placeRows(context, lens, placed, lit, marked, taken) {
  const { scale, shades } = state.colouring;
  const isLit = (row) => lit.some(({ set }) => set.has[row]);
  const close = lens.camera.zoom >= 2 && placed.count <= (data.naming?.role === "text" ? FEW_ROWS : VERY_FEW_ROWS);
  if (!data.naming || data.pictures || state.names === "none" || !close) return [];
  const grade = (row) => (scale && shades[row] < scale.colours.length ? shades[row] / scale.colours.length : 0);
  const height = (i) => marked.indexOf(placed.rows[i]) + grade(placed.rows[i]);
  const dots = [...Array(placed.count).keys()].filter((i) => !lit.length || isLit(placed.rows[i]));
  const boxes = [];
  for (const i of dots.sort((a, b) => height(b) - height(a))) {
    const name = clipped(data.naming.text(placed.rows[i]).trim(), LINE);
    const box = { ...boxFor(context, name, ROW, 400), y: placed.y[i] };
    box.x = placed.x[i] + box.width / 2 + (placed.rows[i] === marked.at(-1) ? 15 : 9);
    const fits = name && lens.shows([box.x + box.width / 2, box.y], 8) && box.y < lens.height - FOOT;
    if (fits && ![taken, boxes].some((some) => some.some((other) => overlaps(box, other, 14)))) boxes.push(box);
  }
  return boxes;
}

/** The boxes of the names that fit, for `drawNames`. No group's hides a `marked` row; the last is the foremost. */
export function placeNames(context, lens, placed, lit, marked) {
  const spots = marked.map((row) => lens.ofRow(row)).map(([x, y]) => ({ x, y, width: 0, height: 0 }));
  const groups = placeGroups(context, lens, lit, spots);
  return [...groups, ...placeRows(context, lens, placed, lit, marked, groups)];
}

/** Text with a rim of the ground's colour, so that it can be read over dots. */
export function drawText(context, text, x, y, colour = state.theme.ink) {
  Object.assign(context, { lineWidth: 4, lineJoin: "round", strokeStyle: `${state.theme.card}d9`, fillStyle: colour });
  context.strokeText(text, x, y);
  context.fillText(text, x, y);
}

/** A name that has moved off its group points back at it. */
function pointHome(context, { x, y, height, home, faint }) {
  if (Math.abs(home[1] - y) <= height / 2 + 3 * PAD) return;
  context.globalAlpha = faint ? 0.5 : 1;
  context.beginPath();
  context.moveTo(x, y + (Math.sign(home[1] - y) * (height + PAD)) / 2);
  context.lineTo(...home);
  Object.assign(context, { strokeStyle: `${state.theme.card}99`, lineWidth: 3 }).stroke();
  Object.assign(context, { strokeStyle: state.theme.soft, lineWidth: 1 }).stroke();
}

/** A group's name lies on a translucent plate; a row's, which is beside its dot, needs only a rim. */
export function drawNames(context, boxes) {
  const { card, ink, soft, accent } = state.theme;
  Object.assign(context, { textAlign: "center", textBaseline: "middle" });
  for (const box of boxes) if (box.isGroup) pointHome(context, box);
  for (const { lines, font, x, y, width, height, isGroup, isOwn, faint } of boxes) {
    Object.assign(context, { font, globalAlpha: faint ? 0.5 : 1 });
    if (isGroup) {
      context.beginPath();
      context.roundRect(x - width / 2 - PAD, y - height / 2 - PAD / 2, width + 2 * PAD, height + PAD, 6);
      Object.assign(context, { fillStyle: isOwn ? accent : `${card}cc` }).fill();
      context.fillStyle = isOwn ? card : ink;
    }
    lines.forEach((line, at) => {
      const down = y + height * ((at + 0.5) / lines.length - 0.5) + 0.5;
      if (isGroup) context.fillText(line, x, down);
      else drawText(context, line, x, down, soft);
    });
  }
  context.globalAlpha = 1;
}
