// The large map: when it is drawn, and where its camera looks.

import { $, calm, make, oncePerFrame, reveal } from "../base/dom.js";
import { median, sorted, upTo } from "../base/numbers.js";
import { state, watch } from "../base/state.js";
import { neighborsOf } from "../data/neighbors.js";
import { data } from "../data/report.js";
import { RowSet, loneRow, select } from "../data/selection.js";
import { Lens, homeCamera, nearestDot, roomFor } from "./camera.js";
import { drawDots, drawScene } from "./scene.js";

// Dots glide between maps for this many milliseconds, so that the eye can follow a group.
const GLIDE = 450;
// The map is drawn sharply once it has been still for this many milliseconds.
const REST = 120;
// With more rows than this in view, a map in motion is drawn with one pixel to a CSS pixel.
const MANY = 20_000;
// With more than this it always is, as its dots are no larger. Nor do they glide.
const CROWD = 300_000;
// The rows that stand for a selection when the camera goes to it.
const FRAMED = 2000;
// The share of the frame that a selection fills then, so that its surroundings show.
const CLOSE_UP = 0.6;
// The same for a row with its neighbours.
const AMONG_OTHERS = 0.3;
// The camera goes no closer than a zoom of one for each so many rows: a small map stays whole.
const ROWS_PER_ZOOM = 400;
// For less zoom than this, it shows the whole map.
const WORTH_ZOOMING = 1.6;

/** `placed` are the dots in view, and `thumbnails` the boxes of the pictures among them. */
export const view = {
  canvas: $("#map"), size: { width: 800, height: 500 }, camera: null, placed: null, thumbnails: [],
};

let allRows = null;
let drawnLens = null;
let glide = null;
let moving = 0;

export const lens = () => new Lens(state.map, view.camera, view.size.width, view.size.height);

/** The dots part of the way from where another lens showed them. */
function glidingDots(to, done) {
  const left = (1 + Math.cos(Math.PI * done)) / 2;
  const { rows, x, y, count } = to.place(allRows, view.placed);
  for (let i = 0; i < count; i++) {
    if (Number.isNaN(glide.x[rows[i]])) continue;
    x[i] += left * (glide.x[rows[i]] - x[i]);
    y[i] += left * (glide.y[rows[i]] - y[i]);
  }
  return view.placed;
}

function startGlide() {
  const [x, y] = [new Float32Array(data.n).fill(NaN), new Float32Array(data.n)];
  const { placed } = view;
  for (let i = 0; i < placed.count; i++) {
    x[placed.rows[i]] = placed.x[i];
    y[placed.rows[i]] = placed.y[i];
  }
  glide = { x, y, start: performance.now() };
}

const draw = oncePerFrame(() => {
  const now = lens();
  const resized = drawnLens && (drawnLens.width !== now.width || drawnLens.height !== now.height);
  const done = glide && !resized ? (performance.now() - glide.start) / GLIDE : 1;
  drawnLens = now;
  const placed = done < 1 ? glidingDots(now, done) : now.place(allRows, view.placed);
  const busy = done < 1 || moving > 0;
  const unit = placed.count > (busy ? MANY : CROWD) ? 1 : Math.min(Math.max(devicePixelRatio, 1), 2);
  if (done < 1) {
    drawDots(view.canvas, now, placed, unit);
    draw();
    return;
  }
  glide = null;
  const { names, thumbnails } = drawScene(view.canvas, now, placed, unit);
  view.thumbnails = thumbnails;
  // A screen reader finds the names here.
  $("#names").replaceChildren(...names.map(({ name }) => make("li", {}, name)));
  view.canvas.ariaBusy = busy;
});

function redraw() {
  view.canvas.ariaBusy = true;
  draw();
}

export function moveCamera(camera) {
  view.camera = camera;
  clearTimeout(moving);
  moving = setTimeout(() => {
    moving = 0;
    const isCoarse = view.canvas.width < view.size.width * Math.min(devicePixelRatio, 2) - 1;
    if (isCoarse && view.placed.count <= CROWD) draw();
    else requestAnimationFrame(() => (view.canvas.ariaBusy = moving > 0 || glide !== null));
  }, REST);
  redraw();
}

/** The rows that the camera should keep in view: the selected ones, and a lone row's neighbours. */
function targets() {
  const lone = loneRow();
  return lone >= 0 ? [lone, ...neighborsOf(lone)] : state.selection?.some(FRAMED) ?? [];
}

/** Zoom on the selection if it is in view, or else on the row nearest the middle, and draw that inwards. */
export function zoomBy(factor) {
  const now = lens();
  const middle = [now.width / 2, now.height / 2];
  const shown = (state.selection?.some(FRAMED) ?? []).map((row) => now.ofRow(row)).filter((pixel) => now.shows(pixel));
  const [x, y] = [0, 1].map((axis) => shown.map((pixel) => pixel[axis]));
  const dots = shown.length ? { x, y, count: shown.length } : now.place(allRows, view.placed);
  const at = nearestDot(dots, shown.length ? [x, y].map((axis) => median(sorted(axis))) : middle, Infinity);
  if (factor < 1 || at < 0) {
    moveCamera(now.zoomed(factor, middle));
    return;
  }
  const target = [dots.x[at], dots.y[at]];
  const zoomed = new Lens(now.map, now.zoomed(factor, target), now.width, now.height);
  moveCamera(zoomed.dragged((middle[0] - target[0]) / 2, (middle[1] - target[1]) / 2, false));
}

export const zoomHome = () => moveCamera(homeCamera(state.map));

/** Select a set, and bring it before the reader's eyes. */
export function showOnMap(set) {
  select(set);
  const rows = targets();
  if (rows.length) {
    const close = lens().framing(rows, loneRow() < 0 ? CLOSE_UP : AMONG_OTHERS, Math.max(1, data.n / ROWS_PER_ZOOM));
    const whole = new Lens(state.map, { ...close, zoom: 1, x: 0, y: 0 }, view.size.width, view.size.height);
    const isWorthIt = close.zoom >= WORTH_ZOOMING || !rows.every((row) => whole.shows(whole.ofRow(row)));
    moveCamera(isWorthIt ? close : whole.camera);
  }
  reveal($("#stage"), "nearest");
}

export const showRow = (row) => showOnMap(RowSet.of(row));

function changeMap() {
  if (drawnLens && !calm && data.n <= CROWD) startGlide();
  view.camera = homeCamera(state.map);
  const [home, rows] = [lens(), targets()];
  if (rows.length && !rows.some((row) => home.shows(home.ofRow(row)))) view.camera = home.framing(rows, CLOSE_UP, 1);
}

/** Note the canvas's size, and say if it is new. A hidden canvas, as on paper, keeps its last. */
function measure() {
  const { clientWidth: width, clientHeight: height } = view.canvas;
  if (!width || !height || (width === view.size.width && height === view.size.height)) return false;
  view.size = { width, height };
  return true;
}

export function startView() {
  measure();
  allRows = upTo(data.n);
  view.placed = roomFor(data.n);
  watch(["map"], changeMap);
  const shown = ["map", "colouring", "grain", "selection", "pinned", "found", "names", "pictures", "path", "moment"];
  watch([...shown, "named", "theme"], redraw);
  new ResizeObserver(() => measure() && redraw()).observe(view.canvas);
}
