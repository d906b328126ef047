// Paints dots straight into pixels, which needs no WebGL.
//
// Each dot adds its cover and its colour to the pixels under it. A pixel then gets the mean colour,
// and an opacity that grows with the logarithm of its cover. So no row is drawn over another, and
// where rows crowd the picture turns into their density. Dots shrink as their number grows, which
// keeps the work near the number of pixels.

import { clamp } from "../base/numbers.js";

// A dot may sit at this many places along each side of a pixel.
const PHASES = 3;
// A dot with a smaller radius, in pixels, is one pixel.
const SMALLEST = 0.62;
// What a pixel sums: cover, weight, and red, green and blue times the weight.
const SUMS = 5;
// A pixel is opaque if its cover is above that of this share of the covered pixels.
const CROWDED = 0.97;
// And if it has at least this cover.
const LEAST_CROWD = 3;
// Opacity rises with this power of the cover's logarithm, which leaves most of its range to crowds.
const CONTRAST = 1.6;
// In a solid map, a dot outweighs by e to this power one that is half a frame behind it.
const DEPTH = 6;
// The entries in the table of opacities for each unit of cover.
const FINENESS = 16;

/** The pixels that a dot covers, as offsets in lines of this width, and their shares; for each phase. */
function stamps(radius, width) {
  const reach = Math.ceil(radius + 0.5);
  return Array.from({ length: PHASES ** 2 }, (_, phase) => {
    const [across, down] = [phase % PHASES, Math.floor(phase / PHASES)].map((step) => (step + 0.5) / PHASES - 0.5);
    const [offsets, shares] = [[], []];
    for (let y = -reach; y <= reach; y++) {
      for (let x = -reach; x <= reach; x++) {
        const share = Math.min(1, radius + 0.5 - Math.hypot(x - across, y - down));
        if (share < 0.15) continue;
        offsets.push(y * width + x);
        shares.push(share);
      }
    }
    return { offsets: Int32Array.from(offsets), shares: Float32Array.from(shares) };
  });
}

// The sums are kept between pictures, since to allocate them takes longer than to clear them.
let spare = new Float32Array(0);

/** Sums for an image, with a margin for the dots at its edges. */
function emptySheet({ width, height }, radius) {
  const margin = Math.ceil(radius + 2);
  const size = SUMS * (width + 2 * margin) * (height + 2 * margin);
  if (spare.length < size) spare = new Float32Array(size);
  return { sums: spare.subarray(0, size).fill(0), margin, width: width + 2 * margin };
}

function add(sums, pixel, share, weight, colours, shade) {
  const at = SUMS * pixel, part = share * weight;
  sums[at] += share;
  sums[at + 1] += part;
  sums[at + 2] += part * colours[3 * shade];
  sums[at + 3] += part * colours[3 * shade + 1];
  sums[at + 4] += part * colours[3 * shade + 2];
}

function addDots({ sums, margin, width }, placed, unit, { palette, shades, has, wanted, radius, onTop, solid }) {
  const { rows, x, y, depth, count } = placed;
  const brushes = radius * unit < SMALLEST ? null : stamps(radius * unit, width);
  const colours = Float32Array.from(palette.flat());
  for (let i = 0; i < count; i++) {
    const row = rows[i];
    if (has && has[row] !== wanted) continue;
    const shade = shades ? shades[row] : 0;
    let weight = onTop ? onTop[shade] : 1;
    if (solid) weight *= Math.exp(DEPTH * clamp(depth[i], -3, 3));
    const across = x[i] * unit, down = y[i] * unit;
    const left = across | 0, top = down | 0;
    const centre = (top + margin) * width + left + margin;
    if (!brushes) {
      add(sums, centre, 1, weight, colours, shade);
      continue;
    }
    const { offsets, shares } = brushes[(((down - top) * PHASES) | 0) * PHASES + (((across - left) * PHASES) | 0)];
    for (let s = 0; s < offsets.length; s++) add(sums, centre + offsets[s], shares[s], weight, colours, shade);
  }
}

/** Opacity by cover: `lone` for one dot, and 1 from the cover of a crowded pixel. */
function opacities(sums, lone) {
  const covers = [];
  const stride = SUMS * (1 + 2 * Math.floor(sums.length / SUMS / 40_000));
  for (let at = 0; at < sums.length; at += stride) if (sums[at]) covers.push(sums[at]);
  const crowd = clamp(Float32Array.from(covers).sort()[Math.floor(CROWDED * covers.length)] ?? 0, LEAST_CROWD, 1000);
  return Float32Array.from({ length: FINENESS * crowd + 1 }, (_, entry) => {
    const cover = (entry + 0.5) / FINENESS;
    return cover < 1 ? lone * cover : Math.min(1, lone + (1 - lone) * (Math.log(cover) / Math.log(crowd)) ** CONTRAST);
  });
}

/** Lay a sheet's colours over what the image has. */
function develop(image, { sums, margin, width }, lone) {
  const table = opacities(sums, lone);
  const pixels = new Uint32Array(image.data.buffer);
  const [columns, lines, last] = [image.width, image.height, table.length - 1];
  for (let line = 0, pixel = 0; line < lines; line++) {
    let at = SUMS * ((line + margin) * width + margin);
    for (let column = 0; column < columns; column++, pixel++, at += SUMS) {
      if (sums[at] === 0) continue;
      const own = table[Math.min(last, (sums[at] * FINENESS) | 0)];
      const under = pixels[pixel];
      const through = ((1 - own) * (under >>> 24)) / 255;
      const opacity = own + through;
      const ours = own / opacity / sums[at + 1], theirs = through / opacity;
      const red = ours * sums[at + 2] + theirs * (under & 255);
      const green = ours * sums[at + 3] + theirs * ((under >> 8) & 255);
      const blue = ours * sums[at + 4] + theirs * ((under >> 16) & 255);
      pixels[pixel] = red | (green << 8) | (blue << 16) | ((255 * opacity) << 24);
    }
  }
}

/**
 * Paint a layer of the `placed` rows over an image that has `unit` pixels to a CSS pixel.
 *
 * The layer gives a `palette` of [red, green, blue], each row's place in it as `shades`, a `radius`
 * in CSS pixels, and the `opacity` of a lone dot. With `has`, it has only the rows whose entry is
 * `wanted`. `onTop` weighs each shade in the mean colour, and a `solid` map weighs near rows more.
 */
export function paintLayer(image, placed, unit, layer) {
  const sheet = emptySheet(image, layer.radius * unit);
  addDots(sheet, placed, unit, layer);
  develop(image, sheet, layer.opacity);
}
