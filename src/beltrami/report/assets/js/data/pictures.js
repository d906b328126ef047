// Image rows as thumbnails. pictures.py stores each line of pixels as a difference from the last.

import { make } from "../base/dom.js";
import { data } from "./report.js";

function pixelsOf(row) {
  const { height, width, channels, shades, blocks } = data.pictures;
  const line = width * channels;
  const size = height * line;
  const perBlock = blocks[0].length / size;
  const start = (row % perBlock) * size;
  const pixels = blocks[Math.floor(row / perBlock)].slice(start, start + size);
  for (let i = line; i < size; i++) pixels[i] = (pixels[i] + pixels[i - line]) & (shades - 1);
  return pixels;
}

/** A canvas with the mean picture of `rows`, `side` CSS pixels along its longer side. */
export function picture(rows, side) {
  const { height, width, channels, shades } = data.pictures;
  const total = new Float32Array(height * width * channels);
  for (const row of rows) {
    const pixels = pixelsOf(row);
    for (let i = 0; i < total.length; i++) total[i] += pixels[i];
  }
  const image = new ImageData(width, height);
  const gain = 255 / (shades - 1) / rows.length;
  for (let i = 0; i < width * height; i++) {
    for (let c = 0; c < 3; c++) image.data[4 * i + c] = gain * total[i * channels + (c % channels)];
    image.data[4 * i + 3] = 255;
  }
  const canvas = make("canvas.picture", { width, height });
  canvas.getContext("2d").putImageData(image, 0, 0);
  canvas.style.width = `${(side * width) / Math.max(width, height)}px`;
  return canvas;
}
