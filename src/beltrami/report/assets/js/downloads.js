// What leaves the page: the selection as CSV, the map as an image, and copied code.

const IMAGE = { width: 1000, unit: 2 };

function save(href, ending) {
  const stem = data.title.replace(/(\.\w{1,7})+$/, "").replace(/[^\p{L}\p{N}]+/gu, "-");
  make("a", { href, download: `${stem}-${ending}` }).click();
}

const saveBlob = (blob, ending) => save(URL.createObjectURL(blob), ending);

/** A function from text to its cell in a CSV, guarded by the rule of formats/formulas.py. */
function csvCells() {
  const number = new RegExp(data.formulas.number, "u");
  const places = data.formulas.places.map((place) => new RegExp(place, "gu"));
  return (text) => {
    const safe = number.test(text) ? text : places.reduce((cell, place) => cell.replace(place, "$1'$2"), text);
    return /[",;\t\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
  };
}

function saveSelection() {
  const csvCell = csvCells();
  const free = (name) => (data.columns.some((column) => column.name === name) ? free(`${name}_beltrami`) : name);
  const columns = [{ name: free(data.rowWord), text: (row) => String(data.rowNumbers[row]) }, ...data.columns];
  if (data.clusters) columns.push({ name: free("cluster"), text: (row) => String(data.clusters[row]) });
  for (const [name, degrees] of [["angle", data.loopAngle], ["angle_2", data.secondLoopAngle], ["phase", data.phase]]) {
    if (degrees) columns.push({ name: free(`${name}_degrees`), text: (row) => (Number.isNaN(degrees[row]) ? "" : String(degrees[row])) });
  }
  const line = (cell) => `${columns.map((column) => csvCell(cell(column))).join(",")}\r\n`;
  const lines = state.selected.map((row) => line((column) => column.text(row)));
  // The byte-order mark tells Excel that the file is UTF-8.
  saveBlob(new Blob(["\ufeff", line((column) => column.name), ...lines], { type: "text/csv" }), "selection.csv");
}

/** The legend's parts as [width, draw], to be set in lines under the map. */
function legendParts(context) {
  const { name, styles, scale } = state.colouring;
  const words = (text) => [context.measureText(text).width + 8, (x, y) => context.fillText(text, x, y)];
  const parts = [words(`${clipped(state.map.title, 40)}, coloured by ${clipped(name, 60)}:`)];
  if (scale) {
    const ramp = (x, y) => styles.slice(0, GRADES).forEach((style, grade) => {
      context.fillStyle = `rgb(${style.rgb})`;
      context.fillRect(x + 2 * grade, y - 5, 2, 10);
    });
    parts.push(words(scale.ends[0]), [2 * GRADES + 8, ramp], words(scale.ends[1]));
  }
  for (const style of styles.filter(({ label }) => label !== undefined)) {
    const [width, draw] = words(clipped(style.label, 48));
    parts.push([width + 24, (x, y) => (context.drawImage(paintSwatch(style), x, y - 7, 14, 14), draw(x + 18, y))]);
  }
  return parts;
}

function saveMap() {
  const { width, unit } = IMAGE;
  const scene = make("canvas", { width: width * unit, height: Math.round((width * unit * view.canvas.height) / view.canvas.width) });
  drawScene(scene, project(state.map, view.camera, scene.width, scene.height, data.order), unit, true);
  const canvas = make("canvas");
  const context = canvas.getContext("2d");
  const font = (context.font = `14px ${FONT}`);
  let [x, y] = [16, scene.height / unit + 16];
  const placed = legendParts(context).map(([room, draw]) => {
    if (x + room > width) [x, y] = [16, y + 22];
    return [(x += room) - room, y, draw];
  });
  Object.assign(canvas, { width: scene.width, height: (y + 22) * unit });
  context.fillStyle = "#fff";
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.drawImage(scene, 0, 0);
  context.scale(unit, unit);
  for (const [left, top, draw] of placed) {
    Object.assign(context, { font, fillStyle: INK, textBaseline: "middle" });
    draw(left, top);
  }
  canvas.toBlob((blob) => saveBlob(blob, `${state.map.name.replace(/\W+/g, "-")}.png`));
}

function startDownloads() {
  $("#download").onclick = saveSelection;
  $("#save-map").onclick = saveMap;
  for (const button of $$("[data-copy]")) {
    button.onclick = () => {
      // Unlike the clipboard's own interface, this also works inside a notebook's frame.
      getSelection().selectAllChildren($("pre", button.closest(".recipe")));
      button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
      setTimeout(() => (button.textContent = "Copy"), 1500);
    };
  }
}
