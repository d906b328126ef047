// The search box. All matches are lit as the reader types, and a list says what each choice selects.

import { $, make } from "../base/dom.js";
import { tally } from "../base/numbers.js";
import { change } from "../base/state.js";
import { clipped, counted } from "../base/wording.js";
import { grains, groupSet } from "../data/groups.js";
import { data, rowContext, rowName, rowTitle, sampleNote } from "../data/report.js";
import { EXACT, INSIDE, NONE, START, findCells, findColumns, findNamed, findNumbered, folded } from "../data/search.js";
import { RowSet } from "../data/selection.js";
import { keyOf } from "../map/colourings.js";
import { showOnMap } from "../map/view.js";

// The choices that the list holds, and of those the most that are columns, groups, or rows with one name.
const [LISTED, COLUMNS, GROUPS, NAMESAKES] = [9, 4, 2, 4];
// The characters of a long text that are shown before its match.
const LEAD_IN = 24;

/** Each has a `title`, a `detail` and perhaps an `aside`; and either `rows()` to select or a `column` to colour by. */
let choices = [];
let active = 0;

/** The part of a text around its match. */
function excerpt(text, query) {
  const at = folded(text).indexOf(query);
  if (at <= 1.5 * LEAD_IN) return clipped(text.trim(), 110);
  const space = text.indexOf(" ", at - LEAD_IN);
  return clipped(`…${text.slice(space >= 0 && space < at ? space + 1 : at - LEAD_IN)}`, 110);
}

function rowChoice(row, title, column) {
  const named = column && column !== data.naming && data.naming ? rowTitle(row) : "";
  const detail = [named, rowContext(row, column)].filter(Boolean).join(" · ");
  return { title, detail, aside: column && rowName(row).toLowerCase(), rows: () => RowSet.of(row) };
}

/** The rows that have one value. A name that a few rows share lists them too. */
function valueChoices({ column, code, count, match }, query) {
  const { codes, name, isDistinct } = column;
  const text = excerpt(column.levels[code], query);
  const title = `${clipped(name, 30)}: ${text}`;
  if (count === 1) return [rowChoice(codes.indexOf(code), isDistinct ? text : title, column)];
  const rows = () => new RowSet((row) => codes[row] === code, title);
  const all = { title, detail: counted(count, "row") + (match === INSIDE ? ", inside a word" : ""), rows };
  if (match > EXACT || !isDistinct) return [all];
  return [all, ...Array.from(rows().rows.subarray(0, NAMESAKES), (row) => rowChoice(row, text, column))];
}

function groupChoices(query) {
  // A group that does not divide is at several levels.
  const groups = new Map();
  for (const level of grains()) {
    level.cards.forEach(({ size }, group) => {
      groups.set(level.names[group], { level, group, size, name: level.names[group] });
    });
  }
  const found = findNamed([...groups.values()], query).filter(({ match }) => match < INSIDE).slice(0, GROUPS);
  return found.map(({ item: { level, group, size, name } }) =>
    ({ title: name, detail: `A cluster of ${counted(size, "row")}`, rows: () => groupSet(level, group) }));
}

/** The choices for a query, best first, and the rows to light. */
function search(typed, query) {
  const { ofRow, values } = findCells(query);
  const counts = tally(ofRow, NONE + 1);
  // A match inside a word, as "male" in "female", is lit only if there is no other.
  const worst = counts.subarray(0, INSIDE).some(Boolean) ? START : INSIDE;
  const found = new RowSet((row) => ofRow[row] <= worst, `“${typed}”`);
  const exact = values.filter(({ match }) => match === EXACT);
  const numbered = findNumbered(query);
  const columns = findColumns(query).slice(0, values.length ? COLUMNS : LISTED).map(({ item, match }) =>
    ({ title: item.name, detail: "Colour by this column", column: item, match }));
  const isMixed = found.size > (values[0]?.count ?? 0);
  const title = `All ${counted(found.size, "row")} that match`;
  const all = { title, detail: "They are lit on the map", rows: () => found };
  // A column that starts with the query goes before cells that only have it inside a word.
  const leads = ({ match }) => match === EXACT || (match < INSIDE && worst === INSIDE);
  const first = [
    ...exact.flatMap((value) => valueChoices(value, query)).slice(0, LISTED - 3),
    ...(numbered < 0 ? [] : [rowChoice(numbered, rowName(numbered))]),
    ...columns.filter(leads),
    ...(isMixed ? [all] : []),
  ];
  const last = [...columns.filter((column) => !leads(column)), ...groupChoices(query)];
  const room = Math.max(1, LISTED - first.length - last.length);
  const partial = values.slice(exact.length, exact.length + room).flatMap((value) => valueChoices(value, query));
  const lit = numbered >= 0 && !exact.length ? RowSet.of(numbered) : found;
  return { listed: [...first, ...partial, ...last], lit: lit.size ? lit : null };
}

function activate(at) {
  active = at;
  const options = $("#matches [role=listbox]").children;
  [...options].forEach((option, place) => (option.ariaSelected = place === at));
  $("#search").setAttribute("aria-activedescendant", options[at]?.id ?? "");
  options[at]?.scrollIntoView({ block: "nearest" });
}

function close() {
  if ($("#matches").hidden) return;
  $("#matches").hidden = true;
  $("#search").ariaExpanded = false;
  change({ found: null });
}

function choose({ rows, column }) {
  close();
  if (column) change({ colour: keyOf(column) });
  else showOnMap(rows());
}

function optionFor(choice, at) {
  const parts = [choice.aside, choice.detail].map((text) => make("span.quiet", {}, text));
  const properties = { id: `match-${at}`, role: "option", onclick: () => choose(choice) };
  return make("div", properties, make("bdi", {}, choice.title), ...parts);
}

function open() {
  const typed = $("#search").value.trim();
  const query = folded(typed).replaceAll("\0", " ");
  if (!query) {
    close();
    return;
  }
  const { listed, lit } = search(typed, query);
  choices = listed;
  $("#matches [role=listbox]").replaceChildren(...choices.map(optionFor));
  $("#matches p").textContent = `${choices.length ? "" : "Nothing matches."} ${sampleNote()}`.trim();
  $("#matches").hidden = false;
  $("#search").ariaExpanded = true;
  activate(0);
  change({ found: lit });
}

function onKey(event) {
  const isOpen = !$("#matches").hidden;
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.isComposing) return;
  if (!isOpen && (step || event.key === "Enter")) open();
  else if (!isOpen) return;
  else if (event.key === "Escape") close();
  else if (event.key === "Enter" && choices.length) choose(choices[active]);
  else if (step && choices.length) {
    activate((active + step + choices.length) % choices.length);
    change({ found: choices[active].rows?.() ?? null });
  } else return;
  event.preventDefault();
}

export function startFinder() {
  const box = $("#search");
  Object.assign(box, { oninput: open, onclick: open, onblur: close });
  box.addEventListener("keydown", onKey);
  // A press on the list must not take the focus from the box, which would close the list.
  $("#matches").onmousedown = (event) => event.preventDefault();
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input, select")) return;
    event.preventDefault();
    box.focus();
    box.select();
  });
}
