// What lies over the dots: thumbnails, the names of categories, and the axes of a 3-D map.

const FONT = getComputedStyle(document.body).fontFamily;
const INK = "#1c2330";
// Rows that are tried as places for a thumbnail or a name.
const CANDIDATES = 4000;
// A category is named on the map where at least this share of the rows nearby are its own.
const OWN_GROUND = 0.7;

const overlaps = (a, b) => Math.abs(a.x - b.x) < (a.width + b.width) / 2 && Math.abs(a.y - b.y) < (a.height + b.height) / 2;
const within = (box, { width, height }) => box.x > box.width / 2 && box.y > box.height / 2 && box.x < width - box.width / 2 && box.y < height - box.height / 2;
const inView = ({ x, y }, { width, height }) => (row) => x[row] >= 0 && y[row] >= 0 && x[row] < width && y[row] < height;

/** Returns the boxes of the thumbnails, each centred on its row. */
function drawThumbnails(context, at, unit) {
  const { width, height } = data.pictures;
  const small = context.canvas.width / unit < 500 || Math.max(width, height) < 12;
  const scale = (unit * (small ? 22 : 30)) / Math.max(width, height);
  const visible = inView(at, context.canvas);
  const boxes = [];
  for (const row of someRows(CANDIDATES, (row) => visible(row) && (!state.lit || state.lit[row]))) {
    const box = { row, x: at.x[row], y: at.y[row], width: scale * width, height: scale * height };
    const spaced = { ...box, width: box.width + 52 * unit, height: box.height + 52 * unit };
    if (!within(box, context.canvas) || boxes.some((other) => overlaps(spaced, other))) continue;
    boxes.push(box);
    const [left, top, edge] = [Math.round(box.x - box.width / 2), Math.round(box.y - box.height / 2), Math.round(1.5 * unit)];
    context.fillStyle = `rgb(${state.colouring.styles[state.colouring.styleOf[row]].rgb})`;
    context.fillRect(left - edge, top - edge, box.width + 2 * edge, box.height + 2 * edge);
    context.drawImage(picture([row], 0), left, top, box.width, box.height);
  }
  return boxes;
}

/** Each category's name goes where it is densest, if it has that ground to itself. */
function drawNames(context, at, unit) {
  const { styles, styleOf } = state.colouring;
  const rows = someRows(CANDIDATES, inView(at, context.canvas));
  const reach = (context.canvas.height / 12) ** 2;
  const boxes = [];
  Object.assign(context, { font: `600 ${13 * unit}px ${FONT}`, textAlign: "center", textBaseline: "middle", lineJoin: "round" });
  Object.assign(context, { lineWidth: 3.5 * unit, strokeStyle: "#ffffffe6", fillStyle: INK });
  styles.forEach(({ label, named }, style) => {
    const own = named ? rows.filter((row) => styleOf[row] === style) : [];
    const around = (row, others) => others.filter((other) => (at.x[row] - at.x[other]) ** 2 + (at.y[row] - at.y[other]) ** 2 < reach);
    const spots = own.slice(0, 24).map((row) => ({ row, near: around(row, own) }));
    const { row, near } = spots.sort((a, b) => b.near.length - a.near.length)[0] ?? { near: [] };
    if (near.length < 4 || near.length < OWN_GROUND * around(row, rows).length) return;
    const text = clipped(label.length > 28 ? label.replace(/(?<=\S) \(.*/, "") : label, 28);
    const middle = (axis) => near.reduce((sum, other) => sum + axis[other], 0) / near.length;
    const box = { x: middle(at.x), y: middle(at.y), width: context.measureText(text).width + 6 * unit, height: 17 * unit };
    // A name would hide a group that is no taller than itself, so it goes above.
    if (near.filter((other) => Math.abs(at.y[other] - box.y) < box.height / 2).length > 0.8 * near.length) box.y += box.height * (box.y > 2 * box.height ? -1 : 1);
    box.x = clamp(box.x, box.width / 2, context.canvas.width - box.width / 2);
    if (boxes.some((other) => overlaps(box, other))) return;
    boxes.push(box);
    context.strokeText(text, box.x, box.y);
    context.fillText(text, box.x, box.y);
  });
}

function drawAxes(context, camera, unit) {
  const [right, up] = turned(camera);
  const [x, y, length] = [context.canvas.width - 46 * unit, 46 * unit, 26 * unit];
  Object.assign(context, { font: `${11 * unit}px ${FONT}`, textAlign: "center", textBaseline: "middle" });
  Object.assign(context, { lineWidth: unit, strokeStyle: "#9aa1ad", fillStyle: "#646d7c" });
  for (let axis = 0; axis < 3; axis++) {
    context.beginPath();
    context.moveTo(x, y);
    context.lineTo(x + length * right[axis], y - length * up[axis]);
    context.stroke();
    context.fillText(axis + 1, x + 1.3 * length * right[axis], y - 1.3 * length * up[axis]);
  }
}

function drawRing(context, x, y, unit) {
  context.beginPath();
  context.arc(x, y, (data.pictures && state.pictures ? 26 : 10) * unit, 0, 2 * Math.PI);
  Object.assign(context, { lineWidth: 2 * unit, strokeStyle: INK });
  context.stroke();
}
