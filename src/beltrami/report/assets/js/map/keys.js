// The keyboard on the large map. Arrows move a cross, which does what a mouse does.

import { $ } from "../base/dom.js";
import { clamp } from "../base/numbers.js";
import { state } from "../base/state.js";
import { pick, pickWithin, rowAt, showOutline, showTip } from "./picking.js";
import { lens, moveCamera, view, zoomBy, zoomHome } from "./view.js";

// How far an arrow moves the cross, in CSS pixels.
const STEP = 20;
// How much a key zooms.
export const ZOOM = 1.6;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/** The cross's pixel, or null until an arrow is pressed; and the first corner of a box, or null. */
let cross = null;
let corner = null;

const box = () => [corner, [corner[0], cross[1]], cross, [cross[0], corner[1]]];
const middle = () => [lens().width / 2, lens().height / 2];

function show() {
  $("#cross").setAttribute("d", cross ? `M${cross}m-9 0h18m-9 -9v18` : "");
  showOutline(corner ? box() : []);
  // The dots have their new places after the next frame.
  requestAnimationFrame(() => showTip(cross && !corner ? rowAt(cross, Infinity) : -1));
}

function putAway() {
  cross = corner = null;
  show();
}

/** Move the cross, and at the frame's edge the map. With Shift, move or turn only the map. */
function steer([right, down], shifted) {
  const now = lens();
  const [x, y] = cross ?? middle();
  const wanted = [x + STEP * right, y + STEP * down];
  if (!shifted) cross = [clamp(wanted[0], 0, now.width), clamp(wanted[1], 0, now.height)];
  if (!corner && (shifted || !now.shows(wanted))) {
    moveCamera(now.dragged(-2 * STEP * right, -2 * STEP * down, shifted && state.map.solid));
  }
}

/** Start a box, or select what it holds. */
function markCorner(adding) {
  cross ??= middle();
  if (corner) pickWithin(box(), adding);
  corner = corner ? null : cross;
}

function zoom(factor) {
  if (cross) moveCamera(lens().zoomed(factor, cross));
  else zoomBy(factor);
}

/** Returns whether the key means something here. Tab never does, so it always leaves the map. */
function act({ key, shiftKey }) {
  if (key in ARROWS) steer(ARROWS[key], shiftKey);
  else if (key === " " || (key === "Enter" && corner)) markCorner(shiftKey);
  else if (key === "Enter") pick(rowAt(cross ?? middle(), Infinity), shiftKey);
  else if (key === "+" || key === "=") zoom(ZOOM);
  else if (key === "-") zoom(1 / ZOOM);
  else if (key === "0") zoomHome();
  else if (key === "Escape" && corner) corner = null;
  else return false;
  return true;
}

export function startKeys() {
  view.canvas.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !act(event)) return;
    event.preventDefault();
    show();
  });
  view.canvas.addEventListener("blur", putAway);
  view.canvas.addEventListener("pointerdown", putAway);
}
