// What leaves the page: rows as CSV, the map and the charts as pictures, and copied code.

import { $, $$, make } from "../base/dom.js";
import { state } from "../base/state.js";
import { groupsAt } from "../data/groups.js";
import { data } from "../data/report.js";
import { namedRows } from "../data/selection.js";
import { drawFigure } from "./figure.js";

export function fileName(ending) {
  const words = data.title.replace(/(\.\w{1,7})+$/, "").match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
  return [...words, ending].join("-");
}

function save(blob, ending) {
  make("a", { href: URL.createObjectURL(blob), download: fileName(ending) }).click();
}

/** A function from text to its cell in a CSV, guarded by the rule of formats/formulas.py. */
function csvCells() {
  const number = new RegExp(data.formulas.number, "u");
  const places = data.formulas.places.map((place) => new RegExp(place, "gu"));
  return (text) => {
    const safe = number.test(text) ? text : places.reduce((cell, place) => cell.replace(place, "$1'$2"), text);
    return /[",;\t\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
  };
}

/** Each column has a `name` and a `text(row)`. */
export function saveTable(columns, rows, ending) {
  const csvCell = csvCells();
  const line = (cell) => `${columns.map((column) => csvCell(cell(column))).join(",")}\r\n`;
  const lines = Array.from(rows, (row) => line((column) => column.text(row)));
  // The byte-order mark tells Excel that the file is UTF-8.
  save(new Blob(["\ufeff", line((column) => column.name), lines.join("")], { type: "text/csv" }), ending);
}

function saveSelection() {
  const free = (name) => (data.columns.some((column) => column.name === name) ? free(`${name}_beltrami`) : name);
  const added = (name, values) =>
    ({ name: free(name), text: (row) => (Number.isNaN(values[row]) ? "" : String(values[row])) });
  const columns = [added(data.rowWord, data.rowNumbers), ...data.columns.filter((column) => !column.rounded)];
  if (state.grain) columns.push(added("cluster", groupsAt(state.grain)));
  for (const [name, degrees] of [["angle", data.loopAngle], ["angle_2", data.secondLoopAngle], ["phase", data.phase]]) {
    if (degrees) columns.push(added(`${name}_degrees`, degrees));
  }
  if (state.named.length) {
    const { names, codes } = namedRows();
    columns.push({ name: free("name"), text: (row) => names[codes[row] - 1] ?? "" });
  }
  saveTable(columns, state.selection.rows, "selection.csv");
}

function saveMap() {
  drawFigure().toBlob((blob) => save(blob, `${state.map.name.replace(/\W+/g, "-")}.png`));
}

export function startDownloads() {
  $("#download").onclick = saveSelection;
  $("#save-map").onclick = saveMap;
  for (const figure of $$("[data-chart]")) {
    $("button", figure).onclick = () => {
      const text = new XMLSerializer().serializeToString($("svg", figure));
      save(new Blob([text], { type: "image/svg+xml" }), `${figure.dataset.chart}.svg`);
    };
  }
  for (const button of $$("[data-copy]")) {
    button.onclick = () => {
      // Unlike the clipboard's own interface, this also works inside a notebook's frame.
      getSelection().selectAllChildren($("pre", button.closest(".recipe")));
      button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
      setTimeout(() => (button.textContent = "Copy"), 1500);
    };
  }
}
