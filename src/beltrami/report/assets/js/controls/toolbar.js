// The controls around the large map, and the line of advice under it.

import { $, $$, make } from "../base/dom.js";
import { change, state, watch } from "../base/state.js";
import { clipped, counted } from "../base/wording.js";
import { grains } from "../data/groups.js";
import { data, sampleNote } from "../data/report.js";
import { canRedo, canUndo, clear, loneRow, redo, undo } from "../data/selection.js";
import { keyOf, measures } from "../map/colourings.js";
import { ZOOM } from "../map/keys.js";
import { stepNow } from "../map/marks.js";
import { zoomBy, zoomHome } from "../map/view.js";

function startColourMenu() {
  const menu = $("#colour");
  const own = new Option("Your names", "named");
  const columns = (feature) => data.columns
    .filter((column) => column.feature === feature)
    .map((column) => new Option(clipped(column.name), keyOf(column)));
  const clusters = data.groups ? [new Option("Cluster", "cluster")] : [];
  const groups = {
    "Measured here": [...clusters, own, ...measures().map(({ name, key }) => new Option(name, key))],
    "Columns carried along": columns(false),
    "Measurements": columns(true),
  };
  for (const [label, options] of Object.entries(groups)) {
    if (options.length) menu.append(make("optgroup", { label }, ...options));
  }
  menu.onchange = () => change({ colour: menu.value });
  watch(["colouring", "named"], () => {
    menu.value = state.colour;
    own.hidden = own.disabled = !state.named.length && state.colour !== "named";
  });
}

function startTools() {
  const flatTool = state.tool;
  let solid = false;
  for (const button of $$("[data-tool]")) button.onclick = () => change({ tool: button.dataset.tool });
  watch(["map"], () => {
    let { tool } = state;
    if (solid !== state.map.solid) tool = state.map.solid ? "move" : flatTool;
    solid = state.map.solid;
    change({ tool });
  });
  watch(["tool"], () => {
    for (const button of $$("[data-tool]")) button.ariaPressed = button.dataset.tool === state.tool;
    $("[data-tool=move]").textContent = solid ? "Turn" : "Move";
    $("#map").classList.toggle("lassoing", state.tool === "lasso");
  });
}

function startHistory() {
  $("#undo").onclick = undo;
  $("#redo").onclick = redo;
  // A button that became disabled would lose the keyboard's focus.
  watch(["selection", "pinned", "named"], () => {
    $("#undo").ariaDisabled = !canUndo();
    $("#redo").ariaDisabled = !canRedo();
  });
  document.addEventListener("keydown", (event) => {
    const typing = event.target.matches("#name, #search[aria-expanded=true]") && event.target.value;
    if (event.defaultPrevented || typing) return;
    if (event.key === "Escape") clear();
    if ((event.ctrlKey || event.metaKey) && event.key.toLowerCase() === "z") {
      event.preventDefault();
      (event.shiftKey ? redo : undo)();
    }
  });
}

/** Where no clusters were found, the slider starts at none. */
function startGrain() {
  const choices = data.groups?.chosen < 0 ? [null, ...grains()] : grains();
  const slider = $("#grain");
  slider.closest("label").hidden = choices.length < 2;
  slider.max = choices.length - 1;
  slider.oninput = () => change({ grain: choices[slider.value] });
  watch(["grain"], () => {
    slider.value = choices.indexOf(state.grain);
    slider.ariaValueText = state.grain ? counted(state.grain.names.length, "group") : "No groups";
    $("#grain-count").textContent = slider.ariaValueText;
  });
}

function startLayers() {
  const names = $("#show-names");
  if (!data.groups) $("[value=groups]", names).remove();
  if (!(data.groups?.chosen >= 0)) state.names = "colours";
  names.onchange = () => change({ names: names.value });
  watch(["names", "map"], () => (names.value = state.names));
  $("#grain").addEventListener("input", () => change({ names: "groups" }));
  for (const button of $$("[data-layer]")) {
    const { layer } = button.dataset;
    button.onclick = () => change({ [layer]: !state[layer] });
    watch([layer], () => (button.ariaPressed = state[layer]));
  }
}

function startMoment() {
  const slider = $("#moment");
  const column = data.columns.find(({ name }) => name === data.time.column);
  slider.oninput = () => change({ moment: slider.value / slider.max, path: true });
  watch(["moment", "map"], () => (slider.ariaValueText = column?.brief(data.time.order[stepNow()])));
}

function advice() {
  const { map, tool, selection, pinned } = state;
  if (pinned && !selection) return "Select the rows to compare with.";
  if (loneRow() >= 0) return "Lines join the row to its nearest rows in the data.";
  if (map.beyond) {
    return `${counted(map.beyond, "row")} far outside the frame: zoom out to see ${map.beyond > 1 ? "them" : "it"}.`;
  }
  if (selection) return "";
  if (tool === "lasso") return "Click a row, or draw around several.";
  return map.solid ? "Drag to turn the map." : "Press a row to see its neighbours.";
}

export function startToolbar() {
  for (const start of [startColourMenu, startTools, startHistory, startGrain, startLayers]) start();
  if (data.time) startMoment();
  $("#zoom-in").onclick = () => zoomBy(ZOOM);
  $("#zoom-out").onclick = () => zoomBy(1 / ZOOM);
  $("#zoom-fit").onclick = zoomHome;
  watch(["tool", "selection", "pinned"], () => {
    $("#map-title").textContent = state.map.title;
    $("#status").textContent = `${sampleNote()} ${advice()}`;
  });
}
