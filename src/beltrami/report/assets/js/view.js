// The large map.

// Dots glide between maps for this many milliseconds, so that the eye can follow a group.
const GLIDE = 450;
// Thumbnails and names come back when the map has been still this long.
const REST = 120;

/** `at` and `boxes` are where the dots and thumbnails now are, in the canvas's pixels. */
const view = { canvas: $("#map"), camera: homeCamera(), unit: 1, at: null, boxes: [], glide: null, moving: 0 };

/** Draw the chosen map at the positions `at`. `unit` is the canvas's pixels to a CSS pixel. */
function drawScene(canvas, at, unit, withOverlay) {
  const context = canvas.getContext("2d");
  const side = Math.sqrt(canvas.width * canvas.height) / unit;
  const radius = clamp((0.16 * side * Math.sqrt(view.camera.zoom)) / Math.sqrt(data.n), 0.9, 4);
  const image = new ImageData(canvas.width, canvas.height);
  paintMap(image, at, paintingOrder(at, state.colouring, data.order), state.colouring, radius * unit);
  context.putImageData(image, 0, 0);
  if (isSolid(state.map)) drawAxes(context, view.camera, unit);
  if (!withOverlay) return [];
  const boxes = data.pictures && state.pictures ? drawThumbnails(context, at, unit) : [];
  if (!boxes.length && !state.lit && !state.colouring.scale) drawNames(context, at, unit);
  if (state.selected?.length === 1) drawRing(context, at.x[state.selected[0]], at.y[state.selected[0]], unit);
  return boxes;
}

const redraw = oncePerFrame(() => {
  const { canvas, glide } = view;
  const done = glide ? (performance.now() - glide.start) / GLIDE : 1;
  const busy = done < 1 || view.moving > 0;
  view.unit = Math.min(devicePixelRatio, busy && data.n > MANY_ROWS ? 1 : 2);
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * view.unit));
  if (!width || !height) return;
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const at = project(state.map, view.camera, width, height, data.order);
  if (done < 1) {
    const left = (1 + Math.cos(Math.PI * done)) / 2;
    for (const axis of ["x", "y"]) {
      const [now, from] = [at[axis], glide.from[axis]];
      for (let row = 0; row < data.n; row++) now[row] += left * ((from[row] * view.unit) / glide.unit - now[row]);
    }
    redraw();
  }
  view.at = at;
  view.boxes = drawScene(canvas, at, view.unit, !busy);
  canvas.setAttribute("aria-busy", busy);
});

function moveCamera(changes) {
  Object.assign(view.camera, changes);
  view.canvas.setAttribute("aria-busy", true);
  clearTimeout(view.moving);
  view.moving = setTimeout(() => {
    view.moving = 0;
    redraw();
  }, REST);
  redraw();
}

/** Zoom about a point, given in shares of the width from the frame's middle. */
function zoomBy(factor, x = 0, y = 0) {
  const { zoom, panX, panY } = view.camera;
  const by = clamp(zoom * factor, 1e-3, 500) / zoom;
  moveCamera({ zoom: zoom * by, panX: x + (panX - x) * by, panY: y + (panY - y) * by });
}

/** Bring a row to the middle if it is out of sight. */
function bringIntoView(row) {
  const { width, height } = view.canvas;
  if (inView(view.at, view.canvas)(row)) return;
  const { panX, panY } = view.camera;
  moveCamera({ panX: panX + 0.5 - view.at.x[row] / width, panY: panY + (height / 2 - view.at.y[row]) / width });
}

function showStatus() {
  const { beyond, title } = state.map;
  $("#map-title").textContent = title;
  const hint = state.tool === "lasso" ? "Draw around rows to see what sets them apart." : isSolid(state.map) ? "Drag to turn the map." : "";
  const far = beyond ? `${counted(beyond, "row")} far outside the frame: zoom out to see ${beyond > 1 ? "them" : "it"}.` : "";
  $("#status").textContent = `${data.sampled ? `A sample of ${counted(data.n, "row")} is drawn.` : ""} ${far || (state.lit ? "" : hint)}`;
}

function startView() {
  watch(["map"], () => {
    view.glide = view.at && !calm ? { from: view.at, unit: view.unit, start: performance.now() } : null;
    view.camera = homeCamera();
  });
  watch(["colouring", "lit", "pictures"], () => {
    view.canvas.setAttribute("aria-busy", true);
    redraw();
  });
  watch(["map", "tool", "lit"], showStatus);
  new ResizeObserver(redraw).observe(view.canvas);
  $("#zoom-in").onclick = () => zoomBy(1.6);
  $("#zoom-out").onclick = () => zoomBy(1 / 1.6);
  $("#zoom-fit").onclick = () => moveCamera(homeCamera());
  $("#show-pictures")?.addEventListener("click", ({ target }) => {
    change({ pictures: !state.pictures });
    target.setAttribute("aria-pressed", state.pictures);
  });
}
