// From a map's coordinates to pixels.

const MARGIN = 0.9;
const DEPTHS = 256;

const homeCamera = () => ({ zoom: 1, panX: 0, panY: 0, yaw: 0.5, pitch: 0.35 });
const isSolid = (map) => map.frame.length === 3;

/** Where a direction of a 3-D map points: to the right, up, and towards the reader. */
function turned({ yaw, pitch }) {
  const [cy, sy, cp, sp] = [Math.cos(yaw), Math.sin(yaw), Math.cos(pitch), Math.sin(pitch)];
  return [[cy, 0, -sy], [-sp * sy, cp, -sp * cy], [cp * sy, sp, cp * cy]];
}

/** Pixel positions of `rows` in a frame of this size. Pans are in shares of its width. */
function project(map, camera, width, height, rows) {
  const { places, frame } = map;
  const n = data.n;
  const [x, y] = [new Float32Array(n), new Float32Array(n)];
  const [middleX, middleY] = [width * (0.5 + camera.panX), height / 2 + width * camera.panY];
  if (!isSolid(map)) {
    const scale = (camera.zoom * MARGIN * Math.min(width / frame[0], height / frame[1], 1e6)) / 2;
    for (const row of rows) {
      x[row] = middleX + scale * places[row];
      y[row] = middleY - scale * places[n + row];
    }
    return { x, y };
  }
  const scale = (camera.zoom * Math.min(width, height)) / 2 / Math.max(1, 0.8 * Math.hypot(...frame));
  const [right, up, near] = turned(camera);
  const depth = new Uint8ClampedArray(n);
  for (const row of rows) {
    const a = places[row], b = places[n + row], c = places[2 * n + row];
    x[row] = middleX + scale * (right[0] * a + right[2] * c);
    y[row] = middleY - scale * (up[0] * a + up[1] * b + up[2] * c);
    depth[row] = (DEPTHS / 3) * (1.5 + near[0] * a + near[1] * b + near[2] * c);
  }
  return { x, y, depth };
}

/** The rows in ascending order of a byte each, such as depth. Ties keep their order. */
function orderedBy(bytes, rows) {
  const starts = new Int32Array(257);
  for (const row of rows) starts[bytes[row] + 1]++;
  for (let i = 1; i < starts.length; i++) starts[i] += starts[i - 1];
  const ordered = new Int32Array(rows.length);
  for (const row of rows) ordered[starts[bytes[row]]++] = row;
  return ordered;
}

function paintingOrder({ depth }, colouring, rows) {
  const key = depth ?? (colouring.onTop && colouring.styleOf);
  return key ? orderedBy(key, rows) : rows;
}
