// The map as the reader sees it, as a picture on white with its legend.

import { make } from "../base/dom.js";
import { upTo } from "../base/numbers.js";
import { state } from "../base/state.js";
import { css, onPaper } from "../base/theme.js";
import { clipped } from "../base/wording.js";
import { data } from "../data/report.js";
import { Lens, roomFor } from "../map/camera.js";
import { drawScene } from "../map/scene.js";
import { view } from "../map/view.js";
import { legendOf } from "./legend.js";

// A picture's width in CSS pixels, and its pixels to each of those.
const [WIDTH, UNIT] = [1000, 2];
// The height of a line of the legend, and the space at its sides.
const [LINE, MARGIN] = [26, 16];
// The width of a colour scale.
const RAMP = 420;

/** Draw the large map's view on a canvas, at the same proportions and another width. */
export function drawSharply(canvas, width, unit) {
  const lens = new Lens(state.map, view.camera, width, Math.round((width * view.size.height) / view.size.width));
  drawScene(canvas, lens, lens.place(upTo(data.n), roomFor(data.n)), unit);
}

function drawRamp(context, { colours, ticks }, x, y) {
  for (const [share, label] of ticks) {
    context.fillText(label, x + share * (RAMP - context.measureText(label).width), y + 7);
  }
  colours.forEach((colour, grade) => {
    context.fillStyle = css(colour);
    context.fillRect(x + (grade * RAMP) / colours.length, y - 11, RAMP / colours.length + 0.5, 9);
  });
}

/** The legend's parts as { width, draw(x, y) }, to be set in lines under the map. */
function legendParts(context) {
  const { title, entries, scale } = legendOf();
  const words = (text) =>
    ({ width: context.measureText(text).width + 14, draw: (x, y) => context.fillText(text, x, y) });
  const parts = [words(`${clipped(state.map.title, 40)}, coloured by ${clipped(title)}:`)];
  if (scale) parts.push({ width: RAMP + 14, draw: (x, y) => drawRamp(context, scale, x, y) });
  for (const { label, colour } of entries) {
    const text = words(clipped(label));
    const draw = (x, y) => {
      text.draw(x + 15, y);
      context.beginPath();
      context.arc(x + 5, y, 5, 0, 2 * Math.PI);
      Object.assign(context, { fillStyle: css(colour) }).fill();
    };
    parts.push({ width: text.width + 15, draw });
  }
  return parts;
}

export function drawFigure() {
  const [scene, canvas] = [make("canvas"), make("canvas")];
  const context = canvas.getContext("2d");
  onPaper(() => {
    drawSharply(scene, WIDTH, UNIT);
    const font = (context.font = `13px ${state.theme.font}`);
    let [x, y] = [MARGIN, scene.height / UNIT + LINE / 2];
    const placed = legendParts(context).map(({ width, draw }) => {
      if (x + width > WIDTH) [x, y] = [MARGIN, y + LINE];
      x += width;
      return { draw, left: x - width, top: y };
    });
    Object.assign(canvas, { width: scene.width, height: (y + LINE) * UNIT });
    Object.assign(context, { fillStyle: state.theme.card }).fillRect(0, 0, canvas.width, canvas.height);
    context.drawImage(scene, 0, 0);
    context.scale(UNIT, UNIT);
    for (const { draw, left, top } of placed) {
      Object.assign(context, { font, fillStyle: state.theme.ink, textBaseline: "middle" });
      draw(left, top);
    }
  });
  return canvas;
}
