// Paints dots straight into pixels. That needs no WebGL, and 100,000 of them take one frame.

const INSIDE = {
  circle: (x, y) => x * x + y * y <= 1,
  "triangle-up": (x, y) => y <= 0.8 && Math.abs(x) <= (y + 1.35) * 0.58,
  square: (x, y) => Math.max(Math.abs(x), Math.abs(y)) <= 0.86,
  diamond: (x, y) => Math.abs(x) + Math.abs(y) <= 1.28,
};
// With more rows than this, dots are fainter, and a map in motion is drawn at a lower resolution.
const MANY_ROWS = 20_000;
const UNLIT = { rgb: [214, 218, 224], mark: "circle" };

/** The pixels that a mark covers, as offsets in an image of this width, and their opacity. */
function stamp(mark, radius, opacity, width) {
  const reach = Math.ceil(1.35 * radius);
  const [offsets, cover] = [[], []];
  for (let y = -reach; y <= reach; y++) {
    for (let x = -reach; x <= reach; x++) {
      let hits = 0;
      for (let s = 0; s < 16; s++) hits += INSIDE[mark]((x + ((s & 3) - 1.5) / 4) / radius, (y + ((s >> 2) - 1.5) / 4) / radius);
      if (!hits) continue;
      offsets.push(y * width + x);
      cover.push(Math.round(16 * hits * opacity));
    }
  }
  return { offsets: Int32Array.from(offsets), cover: Int32Array.from(cover), reach };
}

/** Paint `rows`, in that order, at pixel positions `x` and `y`. */
function paintDots(image, x, y, rows, styles, styleOf, radius, opacity) {
  const { width, height } = image;
  const pixels = new Uint32Array(image.data.buffer);
  const stamps = {};
  const brushes = styles.map(({ rgb: [red, green, blue], mark }) => {
    stamps[mark] ??= stamp(mark, radius, opacity, width);
    return { ...stamps[mark], outer: red | (blue << 16), green };
  });
  for (let i = 0; i < rows.length; i++) {
    const row = rows[i];
    const { offsets, cover, reach, outer, green } = brushes[styleOf ? styleOf[row] : 0];
    const [across, down] = [x[row], y[row]];
    if (!(across >= reach && down >= reach && across < width - reach && down < height - reach)) continue;
    const centre = (down | 0) * width + (across | 0);
    for (let s = 0; s < offsets.length; s++) {
      // Red and blue lie a byte apart, so one multiplication blends both.
      const at = centre + offsets[s], share = cover[s], under = pixels[at];
      const blended = (Math.imul(under & 0xff00ff, 256 - share) + Math.imul(outer, share)) >>> 8;
      pixels[at] = 0xff000000 | (blended & 0xff00ff) | ((((under >> 8) & 255) * (256 - share) + green * share) & 0xff00);
    }
  }
}

/** Paint a whole map on white. With a selection, its rows keep their colour, on top of the rest. */
function paintMap(image, { x, y }, rows, { styles, styleOf }, radius) {
  image.data.fill(255);
  const opacity = rows.length > MANY_ROWS ? 0.6 : 0.85;
  const lit = state.lit;
  if (!lit) return paintDots(image, x, y, rows, styles, styleOf, radius, opacity);
  paintDots(image, x, y, rows.filter((row) => !lit[row]), [UNLIT], null, radius, opacity);
  const larger = state.selected.length <= 30 ? Math.max(radius * 1.3, image.width / 300, 3) : radius;
  paintDots(image, x, y, rows.filter((row) => lit[row]), styles, styleOf, larger, 0.95);
}

function paintSwatch(style, canvas = make("canvas", { className: "swatch" })) {
  canvas.width = canvas.height = 42;
  const image = new ImageData(42, 42);
  const { offsets, cover } = stamp(style.mark, 14, 1, 42);
  offsets.forEach((offset, s) => image.data.set([...style.rgb, cover[s]], 4 * (21 * 42 + 21 + offset)));
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}
