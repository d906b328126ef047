// From a map's coordinates to CSS pixels.

import { clamp, median, sorted } from "../base/numbers.js";
import { data } from "../data/report.js";

// The share of the frame that a map fills.
const MARGIN = 0.92;
// When the camera goes to some rows, it may miss this share of them at each edge.
const STRAYS = 0.02;
// A solid map is first seen from this many radians above, and a globe from no more.
const TILT = 0.4;

const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * (b[2] ?? 0);

export const placeOf = (map, row) => map.axes.map((axis) => axis[row]);

/** The turn that shows the side of the globe on which the rows lie. */
function facing(map, rows) {
  const [x, y, z] = map.axes.map((axis) => rows.reduce((sum, row) => sum + axis[row], 0));
  return { yaw: Math.atan2(x, z), pitch: Math.atan2(y, Math.hypot(x, z)) };
}

/** A camera looks at (`x`, `y`) in the plane of the screen, after a solid map has been turned. */
export function homeCamera(map) {
  const { yaw, pitch } = map.globe ? facing(map, data.order.subarray(0, 1000)) : { yaw: 0.5, pitch: TILT };
  return { zoom: 1, x: 0, y: 0, yaw, pitch: clamp(pitch, -TILT, TILT) };
}

/** The zoom at which a step of the stored coordinates is a few pixels. */
const mostZoom = (map) => 2 ** (map.bits - 8);

/** A camera's view of a map, in a frame of some size. */
export class Lens {
  constructor(map, camera, width, height) {
    Object.assign(this, { map, camera, width, height });
    const [cy, sy] = [Math.cos(camera.yaw), Math.sin(camera.yaw)];
    const [cp, sp] = [Math.cos(camera.pitch), Math.sin(camera.pitch)];
    // The directions of the map that point to the right, up, and towards the reader.
    this.right = map.solid ? [cy, 0, -sy] : [1, 0, 0];
    this.up = map.solid ? [-sp * sy, cp, -sp * cy] : [0, 1, 0];
    this.near = map.solid ? [cp * sy, sp, cp * cy] : [0, 0, 0];
    const reach = map.globe ? 1 : Math.max(1, 0.75 * Math.hypot(...map.frame));
    const [across, down] = map.solid ? [reach, reach] : map.frame;
    this.scale = (camera.zoom * MARGIN * Math.min(width / across, height / down, 1e6)) / 2;
    this.middle = [width / 2 - this.scale * camera.x, height / 2 + this.scale * camera.y];
  }

  /** The pixel of a place on the map; NaN on the far side of the globe. */
  pixel(place) {
    if (this.map.globe && dot(this.near, place) < 0) return [NaN, NaN];
    return [this.middle[0] + this.scale * dot(this.right, place), this.middle[1] - this.scale * dot(this.up, place)];
  }

  ofRow(row) {
    return this.pixel(placeOf(this.map, row));
  }

  shows([x, y], margin = 0) {
    return x >= margin && y >= margin && x < this.width - margin && y < this.height - margin;
  }

  /**
   * Those of `rows` that are in the frame, as `count` entries of { rows, x, y, depth }.
   * They are written into `placed`, which comes from `roomFor`.
   */
  place(rows, placed) {
    const { width, height, scale, map: { globe, axes: [xs, ys, zs] }, middle: [left, top] } = this;
    const [[r0, , r2], [u0, u1, u2], [n0, n1, n2]] = [this.right, this.up, this.near];
    const { rows: kept, x, y, depth } = placed;
    let count = 0;
    for (let i = 0; i < rows.length; i++) {
      const row = rows[i];
      const a = xs[row], b = ys[row], c = zs ? zs[row] : 0;
      const across = left + scale * (r0 * a + r2 * c);
      const down = top - scale * (u0 * a + u1 * b + u2 * c);
      const towards = n0 * a + n1 * b + n2 * c;
      if (!(across >= 0 && down >= 0 && across < width && down < height) || (globe && towards < 0)) continue;
      kept[count] = row;
      x[count] = across;
      y[count] = down;
      depth[count++] = towards;
    }
    return Object.assign(placed, { count });
  }

  /** The camera that zooms by `factor` and leaves what is at a pixel there. */
  zoomed(factor, [x, y]) {
    const { camera } = this;
    const zoom = clamp(camera.zoom * factor, 1e-3, mostZoom(this.map));
    const shift = (1 - camera.zoom / zoom) / this.scale;
    return { ...camera, zoom, x: camera.x + shift * (x - this.width / 2), y: camera.y - shift * (y - this.height / 2) };
  }

  /** The camera after a drag by so many pixels, which moves the map or turns it. */
  dragged(right, down, turning) {
    const { camera, scale } = this;
    if (!turning) return { ...camera, x: camera.x - right / scale, y: camera.y + down / scale };
    const perRadian = this.map.globe ? scale : 120;
    const pitch = clamp(camera.pitch + down / perRadian, -Math.PI / 2, Math.PI / 2);
    return { ...camera, yaw: camera.yaw - right / perRadian, pitch };
  }

  /** The camera that has `rows` in its middle, zoomed until they fill a `share` of the frame, or by `most`. */
  framing(rows, share, most) {
    const { map, width, height } = this;
    const camera = { ...this.camera, zoom: 1, ...(map.globe && facing(map, rows)) };
    const lens = new Lens(map, camera, width, height);
    const [across, down] = [lens.right, lens.up].map((direction) => {
      const values = sorted(rows.map((row) => dot(direction, placeOf(map, row))));
      const cut = Math.floor(STRAYS * values.length);
      return [values[cut], values.at(-1 - cut)];
    });
    const filling = Math.min(width / (across[1] - across[0]), height / (down[1] - down[0])) / lens.scale;
    // Rows that fill most of the map need the whole frame, and no more.
    const zoom = Math.min(Math.max(share * filling, Math.min(1, MARGIN * filling)), most, mostZoom(map));
    return { ...camera, zoom, x: median(across), y: median(down) };
  }
}

export function roomFor(n) {
  return { rows: new Int32Array(n), x: new Float32Array(n), y: new Float32Array(n), depth: new Float32Array(n) };
}

/** The place in `placed` of the dot that is nearest to a pixel, if it is within `reach`; or −1. */
export function nearestDot({ x, y, count }, [left, top], reach) {
  let [best, least] = [-1, reach ** 2];
  for (let i = 0; i < count; i++) {
    const distance = (x[i] - left) ** 2 + (y[i] - top) ** 2;
    if (distance >= least) continue;
    best = i;
    least = distance;
  }
  return best;
}
