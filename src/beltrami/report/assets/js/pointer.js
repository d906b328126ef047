// Mouse, pen and fingers on the large map: hover, pick, lasso, move, turn and pinch.

// In CSS pixels: how near a row the pointer must be, and how far it may slip during a click.
const NEAR = 14;
const SLIP = 5;

function pointOf(event) {
  const { left, top } = view.canvas.getBoundingClientRect();
  return [event.clientX - left, event.clientY - top];
}

/** The row under a point: a thumbnail's, or else the nearest dot's; −1 if there is none. */
function rowAt([left, top]) {
  const pointer = { x: left * view.unit, y: top * view.unit, width: 0, height: 0 };
  const box = view.boxes.find((box) => overlaps(box, pointer));
  if (box) return box.row;
  let [best, least] = [-1, (NEAR * view.unit) ** 2];
  for (let row = 0; view.at && row < data.n; row++) {
    const distance = (view.at.x[row] - pointer.x) ** 2 + (view.at.y[row] - pointer.y) ** 2;
    if (distance < least) [best, least] = [row, distance];
  }
  return best;
}

/** Fill the outline on a hidden canvas and look each row up in it, whatever its length. */
function enclosedBy(outline) {
  const { clientWidth: width, clientHeight: height } = view.canvas;
  const context = make("canvas", { width, height }).getContext("2d");
  for (const [x, y] of outline) context.lineTo(x, y);
  context.fill();
  const mask = context.getImageData(0, 0, width, height).data;
  const visible = inView(view.at, view.canvas);
  const pixel = (row) => Math.floor(view.at.y[row] / view.unit) * width + Math.floor(view.at.x[row] / view.unit);
  return (row) => visible(row) && mask[4 * pixel(row) + 3] > 127;
}

function zoomAt(factor, [x, y]) {
  const { clientWidth: width, clientHeight: height } = view.canvas;
  zoomBy(factor, x / width - 0.5, (y - height / 2) / width);
}

function drag(right, down, turning) {
  const { yaw, pitch, panX, panY } = view.camera;
  const width = view.canvas.clientWidth;
  if (turning) moveCamera({ yaw: yaw - right / 120, pitch: clamp(pitch + down / 120, -Math.PI / 2, Math.PI / 2) });
  else moveCamera({ panX: panX + right / width, panY: panY + down / width });
}

function startTools() {
  const flatTool = state.tool;
  let solid = false;
  for (const button of $$("[data-tool]")) button.onclick = () => change({ tool: button.dataset.tool });
  watch(["map"], () => {
    const changed = solid !== isSolid(state.map);
    solid = isSolid(state.map);
    change({ tool: !changed ? state.tool : solid ? "move" : flatTool });
  });
  watch(["tool"], () => {
    for (const button of $$("[data-tool]")) button.setAttribute("aria-pressed", button.dataset.tool === state.tool);
    $("[data-tool=move]").textContent = solid ? "Turn" : "Move";
    view.canvas.classList.toggle("lassoing", state.tool === "lasso");
  });
}

function startPointer() {
  const { canvas } = view;
  const pressed = new Map();
  let outline = null;
  const showOutline = () => $("#lasso polygon").setAttribute("points", outline?.join(" ") ?? "");
  const release = (event) => {
    pressed.delete(event.pointerId);
    outline = null;
    showOutline();
  };
  const travelled = () => outline.some(([x, y]) => Math.hypot(x - outline[0][0], y - outline[0][1]) > SLIP);

  canvas.onpointerdown = (event) => {
    if (event.button) return;
    canvas.setPointerCapture(event.pointerId);
    pressed.set(event.pointerId, pointOf(event));
    outline = pressed.size === 1 ? [pointOf(event)] : null;
    showTip(-1);
  };
  canvas.onpointermove = (event) => {
    const [point, last] = [pointOf(event), pressed.get(event.pointerId)];
    if (!last) return showTip(rowAt(point));
    const other = [...pressed.values()].find((place) => place !== last);
    pressed.set(event.pointerId, point);
    outline?.push(point);
    if (other) {
      const gap = ([x, y]) => Math.hypot(x - other[0], y - other[1]) || 1;
      zoomAt(gap(point) / gap(last), other);
    } else if (state.tool === "lasso") showOutline();
    else drag(point[0] - last[0], point[1] - last[1], isSolid(state.map) && !event.shiftKey);
  };
  canvas.onpointerup = (event) => {
    if (outline && (state.tool === "lasso" || !travelled())) {
      const picked = rowAt(outline[0]);
      const chosen = travelled() ? enclosedBy(outline) : (row) => row === picked;
      select(rowsWhere((row) => chosen(row) || (event.shiftKey && state.lit?.[row])));
      if (state.selected && event.pointerType === "touch") reveal($("#frame"));
    }
    release(event);
  };
  canvas.onpointercancel = release;
  canvas.onpointerleave = () => showTip(-1);
  // One finger scrolls the page, unless there is something else for it to do.
  canvas.addEventListener("touchmove", (event) => {
    const busy = event.touches.length > 1 || state.tool === "lasso" || isSolid(state.map) || view.camera.zoom > 1;
    if (busy && event.cancelable) event.preventDefault();
  }, { passive: false });
  canvas.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoomAt(Math.exp(-clamp(event.deltaY, -30, 30) / 100), pointOf(event));
  }, { passive: false });
  startTools();
}
