// Which rows are lit, and how large and how strong their dots are, in any picture of a map.

import { clamp } from "../base/numbers.js";
import { state } from "../base/state.js";
import { rgb, themed } from "../base/theme.js";
import { data } from "../data/report.js";
import { loneRow } from "../data/selection.js";
import { Lens, homeCamera, roomFor } from "./camera.js";
import { paintLayer } from "./dots.js";

// A frame of 700 pixels a side gives this many rows dots of the largest radius.
const ROOMY = 300;
// That radius, in CSS pixels.
const LARGEST = 4;
// The radius falls with this power of the rows in view, to one pixel at half a million.
const SHRINKING = 0.27;
// Dots also grow with this power of the zoom, so that they do where the same rows stay in view.
const GROWTH = 0.12;
// Lit dots are as large as in a map of this many times their number, so that a few stand out.
const SPARSER = 3;
// The width of a lit dot's rim, in CSS pixels.
const RIM = 0.6;
// The rows in a small picture of a map, which could not show more.
const MINIATURE = 5000;

/** The radius of a dot, in CSS pixels, where `count` are in view. */
export function radiusFor({ width, height, camera }, count) {
  const side = Math.sqrt(width * height) / 700;
  const growth = clamp(camera.zoom, 1, 30) ** GROWTH;
  return LARGEST * side ** 0.6 * growth * (Math.max(count, ROOMY) / ROOMY) ** -SHRINKING;
}

/** The colours of two selections that are compared. */
export const rivalColours = () => data.palettes.few.slice(0, 2).map(rgb);

/** The sets that stand out from the rest, each with its colour if it is not that of its rows. */
export function litSets() {
  const { found, pinned, selection } = state;
  if (found) return [{ set: found }];
  if (pinned && selection) return [pinned, selection].map((set, side) => ({ set, colour: rivalColours()[side] }));
  return selection && loneRow() < 0 ? [{ set: selection }] : [];
}

/** An image of the `placed` rows on a clear ground. If any are `lit`, the rest are grey and under them. */
export function paintRows(lens, placed, unit, colouring, lit) {
  const image = new ImageData(Math.round(lens.width * unit), Math.round(lens.height * unit));
  const radius = radiusFor(lens, placed.count);
  const { shades, onTop } = colouring;
  const layer = { palette: colouring.palette.map(themed), shades, onTop, solid: lens.map.solid && !lens.map.globe };
  const plain = (colour) => ({ palette: [colour] });
  const opacity = clamp(0.24 + 0.38 * radius, 0.38, 0.84);
  if (!lit.length) paintLayer(image, placed, unit, { ...layer, radius, opacity });
  else {
    const rest = { ...plain(rgb(state.theme.unlit)), has: lit[0].set.has, wanted: 0 };
    paintLayer(image, placed, unit, { ...rest, radius, opacity: Math.max(0.5, opacity) });
  }
  // Lit rows that have no value get a stronger grey than the rest.
  const isGrey = (colour) => String(colour) === String(rgb(data.palettes.absent));
  const palette = colouring.palette.map((colour) => (isGrey(colour) ? rgb(state.theme.quiet) : themed(colour)));
  for (const { set, colour } of lit) {
    const own = Math.max(radius, radiusFor(lens, SPARSER * Math.min(set.size, placed.count)));
    const look = { ...(colour ? plain(themed(colour)) : { ...layer, palette }), has: set.has, wanted: 1 };
    // A rim makes even pale dots show against the rest.
    const rim = { ...plain(rgb(state.theme.ink)), has: set.has, wanted: 1, radius: own + RIM, opacity: 0.5 };
    if (own > 2 * RIM) paintLayer(image, placed, unit, rim);
    paintLayer(image, placed, unit, { ...look, radius: own, opacity: Math.min(0.4 + 0.45 * own, 1) });
  }
  return image;
}

/** Draw a small picture of a map on a canvas, from a sample of the rows and of those that are lit. */
export function drawMiniature(canvas, map, colouring, lit) {
  const { clientWidth: width, clientHeight: height } = canvas;
  if (!width) return;
  const extra = lit.flatMap(({ set }) => set.some(MINIATURE / 10));
  const rows = Int32Array.from(new Set([...data.order.subarray(0, MINIATURE), ...extra]));
  const lens = new Lens(map, homeCamera(map), width, height);
  const image = paintRows(lens, lens.place(rows, roomFor(rows.length)), 2, colouring, lit);
  Object.assign(canvas, { width: image.width, height: image.height });
  canvas.getContext("2d").putImageData(image, 0, 0);
}
