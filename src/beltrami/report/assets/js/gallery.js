// The small pictures of the maps, and all else that follows the choice of map.

// A small picture cannot show more rows than this.
const GALLERY_ROWS = 5000;

const drawGallery = oncePerFrame(() => {
  const rows = data.order.subarray(0, GALLERY_ROWS);
  const shown = state.selected?.length < GALLERY_ROWS / 10 ? Int32Array.from(new Set([...rows, ...state.selected])) : rows;
  const key = $("#colour").value;
  $$("#gallery canvas").forEach((canvas, at) => {
    const map = data.maps[at];
    const [width, height] = [2 * canvas.clientWidth, 2 * canvas.clientHeight];
    if (!width) return;
    Object.assign(canvas, { width, height });
    const colouring = ["trust", "magnification", "stretch"].includes(key) ? colouringOf(key, map) : state.colouring;
    const places = project(map, homeCamera(), width, height, shown);
    const image = new ImageData(width, height);
    paintMap(image, places, paintingOrder(places, colouring, shown), colouring, clamp(45 / Math.sqrt(rows.length), 0.8, 2.4));
    canvas.getContext("2d").putImageData(image, 0, 0);
  });
});

function startGallery() {
  for (const button of $$("[data-choose]")) {
    button.title = data.maps[button.dataset.choose].title;
    button.onclick = () => {
      change({ map: data.maps[button.dataset.choose] });
      if (button.closest("table")) reveal($(".stage"));
    };
  }
  watch(["map"], () => {
    const chosen = String(data.maps.indexOf(state.map));
    for (const button of $$("[data-choose]")) button.setAttribute("aria-pressed", button.dataset.choose === chosen);
    for (const element of $$("[data-map]")) element.hidden = element.dataset.map !== chosen;
  });
  watch(["colouring", "lit"], drawGallery);
  new ResizeObserver(drawGallery).observe($("#gallery"));
}
