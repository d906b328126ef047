// One whole picture of the chosen map, for the screen, a file or paper.

import { state } from "../base/state.js";
import { neighborsOf } from "../data/neighbors.js";
import { data } from "../data/report.js";
import { loneRow } from "../data/selection.js";
import { litSets, paintRows, radiusFor } from "./layers.js";
import { drawAxes, drawGuides, drawMoment, drawNeighbors, drawPath, drawRings, drawThumbnails } from "./marks.js";
import { drawNames, placeNames } from "./names.js";

// Up to this many lit rows are ringed.
const RINGED = 40;
// A marked dot has at least this radius, in CSS pixels.
const MARKED = 3.2;

/** Size a canvas to the lens, with `unit` pixels to a CSS pixel, and put just the dots on it. */
export function drawDots(canvas, lens, placed, unit) {
  const image = paintRows(lens, placed, unit, state.colouring, litSets());
  if (canvas.width !== image.width || canvas.height !== image.height) {
    Object.assign(canvas, { width: image.width, height: image.height });
  }
  const context = canvas.getContext("2d");
  context.putImageData(image, 0, 0);
  context.setTransform(unit, 0, 0, unit, 0, 0);
  return context;
}

/** The dots with all their marks, on a clear ground. Returns the boxes of the `names` and `thumbnails`. */
export function drawScene(canvas, lens, placed, unit) {
  const context = drawDots(canvas, lens, placed, unit);
  const [lit, lone, path] = [litSets(), state.found ? -1 : loneRow(), data.time && state.path];
  context.globalCompositeOperation = "destination-over";
  if (path) drawPath(context, lens);
  drawGuides(context, lens);
  context.globalCompositeOperation = "source-over";
  if (lens.map.solid && !lens.map.globe) drawAxes(context, lens);

  const names = placeNames(context, lens, placed, lit, lone < 0 ? [] : [...neighborsOf(lone), lone]);
  const hasPictures = data.pictures && state.pictures && lone < 0;
  const thumbnails = hasPictures ? drawThumbnails(context, lens, placed, lit, names) : [];
  if (lone >= 0) {
    // A veil lets the row and its neighbours stand out, and leaves the others their colours.
    Object.assign(context, { globalCompositeOperation: "destination-out", fillStyle: "#00000073" });
    context.fillRect(0, 0, lens.width, lens.height);
    context.globalCompositeOperation = "source-over";
  }
  if (lone >= 0) drawNeighbors(context, lens, lone, Math.max(MARKED, radiusFor(lens, placed.count)));
  drawNames(context, names);
  if (path && lone < 0) drawMoment(context, lens);
  for (const { set } of lit) {
    if (set.size <= RINGED && !thumbnails.length) drawRings(context, lens, set.rows, radiusFor(lens, set.size) + 1.5);
  }
  return { names, thumbnails };
}
