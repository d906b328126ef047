// What is drawn with the dots: the graticule, the path through time, thumbnails, and a row's neighbours.

import { remembered } from "../base/numbers.js";
import { state } from "../base/state.js";
import { css } from "../base/theme.js";
import { neighborsOf } from "../data/neighbors.js";
import { picture } from "../data/pictures.js";
import { data } from "../data/report.js";
import { drawText, overlaps } from "./names.js";

// The most steps of a path that are drawn; of a longer one, every so many rows.
const STEPS = 6000;
// The share of the path that trails its marker in a stronger line.
const TRAIL = 0.03;
// The rows that are tried as places for a thumbnail.
const CANDIDATES = 3000;
// The gap between thumbnails, in CSS pixels.
const SPACING = 40;
// The degrees between the globe's meridians, and between its parallels.
const GRATICULE = 30;

const colourOf = (row) => css(state.colouring.palette[state.colouring.shades[row]]);

/** A line through the pixels, which breaks where they are NaN. */
function drawLine(context, pixels, style) {
  context.beginPath();
  pixels.forEach(([x, y], at) => {
    if (at && !Number.isNaN(pixels[at - 1][0])) context.lineTo(x, y);
    else context.moveTo(x, y);
  });
  Object.assign(context, { lineJoin: "round" }, style).stroke();
  context.globalAlpha = 1;
}

function drawDisc(context, [x, y], radius, fillStyle, strokeStyle, lineWidth = 1.5) {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
  if (fillStyle) Object.assign(context, { fillStyle }).fill();
  Object.assign(context, { strokeStyle, lineWidth }).stroke();
}

const globeLines = remembered(() => {
  const radians = (degrees) => (degrees * Math.PI) / 180;
  const place = (lat, lon) => [Math.cos(lat) * Math.sin(lon), Math.sin(lat), Math.cos(lat) * Math.cos(lon)];
  const around = Array.from({ length: 181 }, (_, step) => radians(2 * step));
  return Array.from({ length: 180 / GRATICULE }, (_, step) => radians(GRATICULE * step)).flatMap((angle) => [
    around.map((lat) => place(lat, angle)),
    around.map((lon) => place(angle - Math.PI / 2, lon)),
  ]);
});

export function drawGuides(context, lens) {
  const { map } = lens;
  for (const line of map.globe ? globeLines(map) : map.guides) {
    drawLine(context, line.map((place) => lens.pixel(place)), { strokeStyle: state.theme.line, lineWidth: 1 });
  }
  if (map.globe) drawDisc(context, lens.middle, lens.scale, null, state.theme.unlit, 1);
}

export function drawAxes(context, { right, up, width }) {
  const [x, y, length] = [width - 46, 46, 26];
  Object.assign(context, { font: `11px ${state.theme.font}`, textAlign: "center", textBaseline: "middle" });
  for (let axis = 0; axis < 3; axis++) {
    const end = (times) => [x + times * length * right[axis], y - times * length * up[axis]];
    drawLine(context, [[x, y], end(1)], { strokeStyle: state.theme.quiet, lineWidth: 1 });
    drawText(context, axis + 1, ...end(1.3), state.theme.quiet);
  }
}

/** The place in the order of time at which the path's marker is. */
export const stepNow = () => Math.round(state.moment * (data.time.order.length - 1));

function pathPixels(lens, from, to) {
  const every = Math.ceil((to - from + 1) / STEPS);
  const pixels = [];
  for (let step = to; step >= from; step -= every) pixels.push(lens.ofRow(data.time.order[step]));
  return pixels;
}

/** The whole path, faintly. The longer it is on the screen, the fainter, or it would hide the map. */
export function drawPath(context, lens) {
  const pixels = pathPixels(lens, 0, data.time.order.length - 1);
  const steps = pixels.slice(1).map(([x, y], at) => Math.hypot(x - pixels[at][0], y - pixels[at][1]) || 0);
  const laps = steps.reduce((sum, step) => sum + step, 0) / lens.camera.zoom / (lens.width + lens.height);
  const globalAlpha = Math.min(0.8, 3 / Math.sqrt(laps));
  drawLine(context, pixels, { strokeStyle: state.theme.quiet, lineWidth: 0.7, globalAlpha });
}

/** Where the path starts, and its marker with the stretch that leads to it. */
export function drawMoment(context, lens) {
  const { ink, card, font } = state.theme;
  const { order } = data.time;
  const step = stepNow();
  const trail = pathPixels(lens, Math.max(0, step - Math.ceil(TRAIL * order.length)), step);
  drawLine(context, trail, { strokeStyle: ink, lineWidth: 1.4, globalAlpha: 0.85 });
  const column = data.columns.find(({ name }) => name === data.time.column);
  const now = step === order.length - 1 ? "End" : column?.brief(order[step]) ?? "";
  Object.assign(context, { font: `600 12px ${font}`, textBaseline: "middle" });
  for (const [row, label, fill] of [[order[0], step ? "Start" : "", card], [order[step], now, ink]]) {
    const [x, y] = lens.ofRow(row);
    drawDisc(context, [x, y], 5, fill, fill === ink ? card : ink, 2);
    context.textAlign = x < lens.width / 2 ? "left" : "right";
    drawText(context, label, x + (x < lens.width / 2 ? 10 : -10), y);
  }
}

/** Thumbnails where there is room among the `taken` boxes. Returns their boxes, each with its `row`. */
export function drawThumbnails(context, lens, placed, lit, taken) {
  const { width, height } = data.pictures;
  const scale = (lens.width < 500 || Math.max(width, height) < 12 ? 20 : 26) / Math.max(width, height);
  const rows = placed.count <= CANDIDATES ? placed.rows.subarray(0, placed.count) : data.order;
  const boxes = [];
  let tried = 0;
  for (const row of rows) {
    if (lit.length && !lit.some(({ set }) => set.has[row])) continue;
    const [x, y] = lens.ofRow(row);
    const box = { row, x, y, width: scale * width, height: scale * height };
    if (!lens.shows([x, y], box.width / 2 + 2)) continue;
    if (++tried > CANDIDATES) break;
    if (boxes.some((other) => overlaps(box, other, SPACING))) continue;
    if (taken.some((other) => overlaps(box, other, 3))) continue;
    boxes.push(box);
    const [left, top] = [Math.round(x - box.width / 2), Math.round(y - box.height / 2)];
    context.beginPath();
    context.roundRect(left - 2, top - 2, box.width + 4, box.height + 4, 3);
    Object.assign(context, { fillStyle: colourOf(row) }).fill();
    context.drawImage(picture([row], 0), left, top, box.width, box.height);
  }
  return boxes;
}

/** A row, joined to its nearest rows in the data. A long line is a tear in the map. */
export function drawNeighbors(context, lens, row, radius) {
  const { ink, card } = state.theme;
  const [own, others] = [lens.ofRow(row), neighborsOf(row)];
  for (const other of others) {
    drawLine(context, [own, lens.ofRow(other)], { strokeStyle: ink, lineWidth: 1.1, globalAlpha: 0.75 });
  }
  for (const other of others) drawDisc(context, lens.ofRow(other), radius, colourOf(other), ink, 1.2);
  drawDisc(context, own, radius + 5, card, ink, 2);
  drawDisc(context, own, radius + 1.5, colourOf(row), card, 0.5);
}

/** A ring around each of a few rows, which might be missed as plain dots. */
export function drawRings(context, lens, rows, radius) {
  for (const row of rows) drawDisc(context, lens.ofRow(row), radius, null, state.theme.ink, 1.2);
}
