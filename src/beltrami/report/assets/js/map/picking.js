// What the mouse and the keyboard both do on the map: point at a row, pick it, and draw around rows.

import { $, make } from "../base/dom.js";
import { clamp } from "../base/numbers.js";
import { state } from "../base/state.js";
import { clipped } from "../base/wording.js";
import { groupName, groupsAt } from "../data/groups.js";
import { picture } from "../data/pictures.js";
import { data, readableColumns, rowName } from "../data/report.js";
import { RowSet, select } from "../data/selection.js";
import { nearestDot } from "./camera.js";
import { overlaps } from "./names.js";
import { lens, view } from "./view.js";

// How near a dot the pointer must be, in CSS pixels.
const NEAR = 14;
// The cells that a label holds.
const TIP_CELLS = 8;

/** The row under a pixel: a thumbnail's, or else the nearest dot's; −1 if there is none. */
export function rowAt([x, y], reach = NEAR) {
  const box = view.thumbnails.find((one) => overlaps(one, { x, y, width: 0, height: 0 }));
  if (box) return box.row;
  const at = nearestDot(view.placed, [x, y], reach);
  return at < 0 ? -1 : view.placed.rows[at];
}

/** Pairs of a name and a text, as a list. */
export function cellList(pairs) {
  const cells = pairs.flatMap(([name, text]) =>
    [make("dt", { dir: "auto" }, clipped(name)), make("dd", {}, make("bdi", {}, text || "–"))]);
  return make("dl.cells", {}, ...cells);
}

/** The colour's value and the group, then the first few carried columns and features. */
function tipCells(row) {
  const { name, text, column } = state.colouring;
  const others = readableColumns().filter((other) => other !== column && other.levels?.length !== 1);
  const features = others.filter((other) => other.feature).slice(0, TIP_CELLS);
  const carried = others.filter((other) => !other.feature && other.text(row));
  const shown = [...carried.slice(0, TIP_CELLS - Math.min(features.length, TIP_CELLS / 2)), ...features];
  const cells = shown.slice(0, TIP_CELLS).map((other) => [other.name, other.brief(row)]);
  if (state.grain && state.colour !== "cluster") {
    cells.push(["Cluster", groupName(state.grain, groupsAt(state.grain)[row])]);
  }
  return [[name, text(row)], ...cells].map(([title, cell]) => [title, clipped(cell, 160)]);
}

/** Ring a row's dot, or none for −1. */
export function showRing(row) {
  const [x, y] = row < 0 ? [NaN, NaN] : lens().ofRow(row);
  const ring = $("#ring");
  ring.setAttribute("r", Number.isNaN(x) ? 0 : 8);
  ring.setAttribute("cx", x || 0);
  ring.setAttribute("cy", y || 0);
}

/** Ring a row and show its label, or none for −1. */
export function showTip(row) {
  const tip = $("#tip");
  showRing(row);
  tip.hidden = row < 0;
  if (row < 0) return;
  const image = data.pictures ? make("div", {}, picture([row], 96)) : "";
  tip.replaceChildren(make("strong", {}, rowName(row)), image, cellList(tipCells(row)));
  const now = lens();
  const [x, y] = now.ofRow(row);
  const fits = x + 20 + tip.offsetWidth < now.width;
  tip.style.left = `${Math.max(0, fits ? x + 20 : x - 20 - tip.offsetWidth)}px`;
  tip.style.top = `${clamp(y - 24, 0, Math.max(0, now.height - tip.offsetHeight))}px`;
}

export function showOutline(outline) {
  $("#lasso").setAttribute("points", outline.join(" "));
}

export function pick(row, adding) {
  select(RowSet.of(row), adding);
}

/** Select the rows within an outline. It is filled on a hidden canvas, in which each dot is looked up. */
export function pickWithin(outline, adding) {
  const { width, height } = lens();
  const context = make("canvas", { width, height }).getContext("2d");
  for (const [x, y] of outline) context.lineTo(x, y);
  context.fill();
  const mask = context.getImageData(0, 0, width, height).data;
  const { rows, x, y, count } = view.placed;
  const inside = new Uint8Array(data.n);
  for (let i = 0; i < count; i++) inside[rows[i]] = mask[4 * ((y[i] | 0) * width + (x[i] | 0)) + 3] > 127;
  select(new RowSet((row) => inside[row]), adding);
}
