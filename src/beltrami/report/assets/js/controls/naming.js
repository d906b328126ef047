// The reader's own names for selections, and the file that hands them to `beltrami label`.

import { $, make } from "../base/dom.js";
import { tally } from "../base/numbers.js";
import { change, state, watch } from "../base/state.js";
import { clipped, whole } from "../base/wording.js";
import { data, isOld } from "../data/report.js";
import { RowSet, commit, namedRows } from "../data/selection.js";
import { showOnMap } from "../map/view.js";
import { fileName, saveTable } from "./downloads.js";

const ENDING = "labels.csv";

/** The names as they were last downloaded. */
let saved = state.named;

function nameSelection() {
  const field = $("#name");
  const name = field.value.trim();
  const problem = name ? `In a file of labels, “${name}” means that there is none. Use another name.` : "Type a name.";
  field.setCustomValidity(data.gapWords.includes(name.toLowerCase()) ? problem : "");
  if (!field.reportValidity()) return;
  field.value = "";
  commit({ named: [...state.named, { name, set: state.selection }], selection: null, pinned: null });
}

function showNames() {
  $("#named").hidden = !state.named.length;
  const { names, codes } = namedRows();
  const counts = tally(codes, names.length + 1);
  const chips = names.map((name, at) => {
    const show = () => showOnMap(new RowSet((row) => codes[row] === at + 1, name));
    const remove = () => {
      commit({ named: state.named.filter((one) => one.name !== name) });
      $(state.named.length ? "#save-names" : "#undo").focus();
    };
    const count = make("span.count", {}, whole(counts[at + 1]));
    return make("li.joined", {},
      make("button", { onclick: show }, make("bdi", {}, clipped(name, 40)), count),
      make("button", { onclick: remove, ariaLabel: `Remove the name ${name}`, title: "Remove this name" }, "×"));
  });
  $("#named ul").replaceChildren(...chips);
}

function saveNames() {
  const { names, codes } = namedRows();
  const [rowColumn, labelColumn] = data.labelColumns;
  const columns = [
    { name: rowColumn, text: (row) => String(data.rowNumbers[row]) },
    { name: labelColumn, text: (row) => names[codes[row] - 1] },
  ];
  saveTable(columns, new RowSet((row) => codes[row] && !isOld(row)).rows, ENDING);
  saved = state.named;
}

export function startNaming() {
  // A form would be simpler, but a notebook's frame submits none.
  $("#name-it").onclick = nameSelection;
  $("#name").addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    nameSelection();
  });
  $("#name").oninput = () => $("#name").setCustomValidity("");
  $("#colour-names").onclick = () => change({ colour: "named" });
  $("#save-names").onclick = saveNames;
  $("#labels-file").textContent = fileName(ENDING);
  watch(["named"], showNames);
  // The names live only in this page, so the browser asks before it drops them.
  addEventListener("beforeunload", (event) => {
    if (state.named.length && state.named !== saved) event.preventDefault();
  });
}
