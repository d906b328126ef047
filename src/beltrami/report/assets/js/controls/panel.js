// The panel beside the map: one row with its neighbours, a selection against the rest, or two selections.

import { $, make } from "../base/dom.js";
import { state, watch } from "../base/state.js";
import { clipped, counted, ordinal, percent, whole } from "../base/wording.js";
import { compare } from "../data/comparison.js";
import { cardOf, groupName, groupsAt } from "../data/groups.js";
import { neighborsOf, ranksOnMap } from "../data/neighbors.js";
import { picture } from "../data/pictures.js";
import { data, readableColumns, rowContext, rowName, rowTitle, sampleNote } from "../data/report.js";
import { RowSet, clear, commit, loneRow } from "../data/selection.js";
import { measures } from "../map/colourings.js";
import { rivalColours } from "../map/layers.js";
import { cellList, showRing } from "../map/picking.js";
import { showRow, view } from "../map/view.js";
import { swatch } from "./legend.js";
import { averagePicture, colourBar, portrait, wordList } from "./portrait.js";

// A neighbour is torn from its row if the map puts this many times the scored neighbours nearer.
const TORN = 10;
// And this share of all rows: a large map is crowded without being torn.
const TORN_SHARE = 0.02;
// The rows of a selection that are listed, or shown as pictures.
const LISTED = 21;

/** A line that leads to a row, and rings its dot while it is pointed at. */
function rowLine(row, note) {
  const [enter, leave] = [() => showRing(row), () => showRing(-1)];
  const onclick = () => {
    leave();
    showRow(row);
    $("#panel-title").focus({ preventScroll: true });
  };
  const words = make("span.row-words", {}, make("bdi", {}, rowTitle(row)), make("span.quiet", {}, rowContext(row)));
  const events = { onclick, onpointerenter: enter, onfocus: enter, onpointerleave: leave, onblur: leave };
  return make("li", {}, make("button", events, data.pictures && picture([row], 32), words, note));
}

function neighborList(row) {
  const others = neighborsOf(row);
  const ranks = ranksOnMap(state.map, row, others);
  const copies = data.neighbors.copies[row];
  const lines = others.map((other, at) => {
    const isTorn = ranks[at] > Math.max(TORN * data.scoredNeighbors, TORN_SHARE * data.n);
    const title = `On this map it is the ${ordinal(ranks[at])} nearest`;
    return rowLine(other, make(isTorn ? "span.rank.torn" : "span.rank", { title }, ordinal(ranks[at])));
  });
  const heading = make("h3", {}, `${whole(others.length)} nearest in the data`);
  return [
    make("div.heading.part", {}, heading, make("span.quiet", {}, "On the map")),
    copies > 0 && make("p.quiet", {}, `It is also equal to ${counted(copies, "other row")}, in the same place.`),
    make("ol.rows", { id: "neighbors" }, ...lines),
  ];
}

function describeRow(row) {
  const cells = readableColumns().map((column) => [column.name, column.brief(row)]);
  const measured = measures()
    .filter(({ isOfColumn }) => !isOfColumn)
    .map(({ name, text }) => [name, text(state.map, row)]);
  if (state.grain) measured.unshift(["Cluster", groupName(state.grain, groupsAt(state.grain)[row])]);
  const all = Object.assign(cellList([...cells, ...measured]), { tabIndex: 0, ariaLabel: "Its cells" });
  return { title: rowName(row), parts: [data.pictures && picture([row], 112), all, ...neighborList(row)] };
}

const roughly = ({ rough, traits }) => traits.length > 0 && make("p.quiet.small", {},
  `Medians${rough ? ", roughly," : ""} or shares of rows, the clearest difference first.`);

function describeSet(set) {
  const title = `${counted(set.size, "row")} selected (${percent(set.size / data.n)})`;
  if (set.size === data.n) {
    return { title, parts: [make("p", {}, "Every row is selected, so there is nothing to compare with.")] };
  }
  const rest = new RowSet((row) => !set.has[row]);
  // A cluster's own card is shown, so that the two never differ.
  const found = cardOf(set) ?? compare([set, rest]);
  const name = set.title || found.name;
  const parts = [name && make("p.name", {}, make("bdi", {}, clipped(name, 120))), colourBar(set.rows)];
  if (data.pictures) {
    parts.push(make("div.strip", {}, averagePicture(set, 84, "Their average"), averagePicture(rest, 84, "The rest")));
    parts.push(make("div.strip", {}, ...set.some(LISTED).map((row) => picture([row], 40))));
  }
  parts.push(...portrait(found, ["Selected", "The rest"]), roughly(found));
  if (!data.pictures) {
    const heading = set.size > LISTED ? `${LISTED} of them, at random` : "The rows";
    parts.push(make("h3.part", {}, heading), make("ol.rows", {}, ...set.some(LISTED).map((row) => rowLine(row))));
  }
  return { title, parts };
}

function describePair(sets) {
  const about = (set) => [clipped(set.title), counted(set.size, "row")].filter(Boolean).join(" · ");
  const line = (set, side) => make("p.side", {}, swatch(rivalColours()[side]), make("strong", {}, "AB"[side]),
    make("bdi", {}, set ? about(set) : "Select other rows"));
  const [title, parts] = ["Two selections", sets.map(line)];
  if (!sets[1]) {
    return { title, parts: [...parts, make("p.quiet", {}, "Use the lasso, the legend, the search or a card.")] };
  }
  const shared = sets[0].rows.filter((row) => sets[1].has[row]).length;
  if (shared) parts.push(make("p.quiet", {}, `${counted(shared, "row")} in both.`));
  if (data.pictures) parts.push(make("div.strip", {}, ...sets.map((set, side) => averagePicture(set, 84, "AB"[side]))));
  const found = compare(sets);
  parts.push(...portrait({ traits: found.traits, words: [] }, ["A", "B"]), roughly(found));
  [found.words, found.otherWords].forEach((words, side) => words.length && parts.push(wordList(words, "AB"[side])));
  return { title, parts };
}

function downloadNote() {
  const held = data.columns.filter((column) => !column.rounded).length;
  if (held === data.columnCount) return sampleNote();
  const absent = data.pictures
    ? "leaves out the pixels"
    : `has ${whole(held)} of the ${counted(data.columnCount, "column")}`;
  return `${sampleNote()} The file ${absent}.`;
}

function showPanel() {
  const { selection, pinned } = state;
  const panel = $("#panel");
  // The keyboard's focus must not vanish with the panel.
  if (!selection && !pinned && panel.contains(document.activeElement)) view.canvas.focus({ preventScroll: true });
  panel.hidden = !selection && !pinned;
  if (panel.hidden) return;
  let content;
  if (pinned) content = describePair([pinned, selection]);
  else content = loneRow() >= 0 ? describeRow(loneRow()) : describeSet(selection);
  $("#panel-title").textContent = content.title;
  $("#panel-body").replaceChildren(...content.parts.filter(Boolean));
  $("#compare").textContent = pinned ? "Stop comparing" : "Compare with…";
  $("#naming").hidden = $("#download").hidden = !selection;
  $("#download-note").textContent = downloadNote();
}

export function startPanel() {
  watch(["selection", "pinned"], () => {
    showPanel();
    $("#panel-body").scrollTop = 0;
  });
  watch(["map", "grain"], () => loneRow() >= 0 && showPanel());
  watch(["colouring", "theme"], () => $("#panel .mix")?.replaceWith(colourBar(state.selection?.rows ?? [])));
  $("#clear").onclick = clear;
  $("#compare").onclick = () => {
    const { selection, pinned } = state;
    commit(pinned ? { pinned: null, selection: selection ?? pinned } : { pinned: selection, selection: null });
  };
}
