// Mouse, pen and fingers on the large map: hover, pick, lasso, move, turn and pinch.

import { $, oncePerFrame, reveal } from "../base/dom.js";
import { clamp } from "../base/numbers.js";
import { state } from "../base/state.js";
import { pick, pickWithin, rowAt, showOutline, showTip } from "./picking.js";
import { lens, moveCamera, view } from "./view.js";

// How far the pointer may slip during a click, in CSS pixels.
const SLIP = 5;

/** Where each pointer that is down now is. */
const pressed = new Map();
/** The way that a single pointer has gone since it went down; empty while two are. */
let track = [];
let lassoing = false;
let hovered = null;

function pixelOf(event) {
  const { left, top } = view.canvas.getBoundingClientRect();
  return [event.clientX - left, event.clientY - top];
}

const gap = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
const showHovered = oncePerFrame(() => showTip(hovered ? rowAt(hovered) : -1));

function hover(pixel) {
  hovered = pixel;
  showHovered();
}

function press(event) {
  if (event.button > 1) return;
  view.canvas.setPointerCapture(event.pointerId);
  pressed.set(event.pointerId, pixelOf(event));
  track = pressed.size === 1 ? [pixelOf(event)] : [];
  lassoing = state.tool === "lasso" && !event.altKey && event.button === 0;
  hover(null);
}

function move(event) {
  const [pixel, last] = [pixelOf(event), pressed.get(event.pointerId)];
  if (!last) {
    hover(pixel);
    return;
  }
  const other = [...pressed.values()].find((one) => one !== last);
  pressed.set(event.pointerId, pixel);
  if (track.length) track.push(pixel);
  if (other) moveCamera(lens().zoomed((gap(pixel, other) || 1) / (gap(last, other) || 1), other));
  else if (lassoing) showOutline(track);
  else moveCamera(lens().dragged(pixel[0] - last[0], pixel[1] - last[1], state.map.solid && !event.shiftKey));
}

function cancel(event) {
  pressed.delete(event.pointerId);
  track = [];
  showOutline(track);
}

function release(event) {
  const travelled = track.some((pixel) => gap(pixel, track[0]) > SLIP);
  if (travelled && lassoing) pickWithin(track, event.shiftKey);
  else if (track.length && !travelled) pick(rowAt(track[0]), event.shiftKey);
  // On a phone the panel lies under the map, and its top should show.
  if (track.length && (lassoing || !travelled) && state.selection && event.pointerType === "touch") reveal($("#frame"));
  cancel(event);
}

export function startPointer() {
  const { canvas } = view;
  Object.assign(canvas, { onpointerdown: press, onpointermove: move, onpointerup: release, onpointercancel: cancel });
  canvas.onpointerleave = () => hover(null);
  // One finger scrolls the page, unless there is something else for it to do.
  canvas.addEventListener("touchmove", (event) => {
    const busy = event.touches.length > 1 || state.tool === "lasso" || state.map.solid || view.camera.zoom > 1;
    if (busy && event.cancelable) event.preventDefault();
  }, { passive: false });
  canvas.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    hover(null);
    moveCamera(lens().zoomed(Math.exp(-clamp(event.deltaY, -30, 30) / 100), pixelOf(event)));
  }, { passive: false });
}
