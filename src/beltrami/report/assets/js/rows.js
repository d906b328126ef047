// Single rows: the label under the pointer, the search, and links from the tables.

const TIP_CELLS = 10;
const LISTED_MATCHES = 8;

function cellList(pairs) {
  return make("dl", { className: "cells" }, ...pairs.flatMap(([name, text]) => [make("dt", {}, name), make("dd", {}, text || "–")]));
}

/** The colour's value, then the first few carried columns and features. */
function tipCells(row) {
  const { name, text, column } = state.colouring;
  const others = (feature) => data.columns.filter((other) => other.feature === feature && other !== column && other.levels?.length !== 1);
  const features = data.pictures ? [] : others(true);
  const carried = others(false).filter((other) => other.text(row)).slice(0, TIP_CELLS - Math.min(features.length, TIP_CELLS / 2));
  const shown = [...carried, ...features].slice(0, TIP_CELLS);
  return [[name, text(row)], ...shown.map((other) => [other.name, clipped(other.brief(row), 120)])];
}

function showTip(row) {
  const [tip, ring] = [$("#tip"), $("#lasso circle")];
  tip.hidden = row < 0;
  ring.setAttribute("r", row < 0 ? 0 : 7);
  if (row < 0) return;
  tip.replaceChildren(make("strong", {}, rowName(row)), data.pictures ? make("div", {}, picture([row], 96)) : "", cellList(tipCells(row)));
  const [x, y] = [view.at.x[row] / view.unit, view.at.y[row] / view.unit];
  ring.setAttribute("cx", x);
  ring.setAttribute("cy", y);
  const fits = x + 20 + tip.offsetWidth < view.canvas.clientWidth;
  tip.style.left = `${Math.max(0, fits ? x + 20 : x - 20 - tip.offsetWidth)}px`;
  tip.style.top = `${clamp(y - 24, 0, view.canvas.clientHeight - tip.offsetHeight)}px`;
}

function goToRow(row) {
  select([row]);
  bringIntoView(row);
  reveal($(".stage"), "nearest");
}

/** Rows with that number or that very cell come first, then those with a cell that contains it. */
function findRows(query) {
  const found = new Map();
  const numbered = data.rowNumbers.indexOf(Number(query.match(/^(?:row|line)? *(0|[1-9]\d*)$/)?.[1]));
  if (numbered >= 0) found.set(numbered, "");
  const columns = data.columns.filter((column) => !column.feature && column.levels);
  for (const matches of [(name) => name === query, (name) => name.includes(query)]) {
    for (const column of columns) {
      const { names, codes } = column.categories;
      const hits = (column.lowerCase ??= names.map((name) => name.toLowerCase())).map(matches);
      if (!hits.includes(true)) continue;
      codes.forEach((code, row) => hits[code] && !found.has(row) && found.set(row, `${column.name}: ${names[code]}`));
    }
  }
  return found;
}

function showMatches() {
  const list = $("#matches");
  const query = $("#search").value.trim().normalize().toLowerCase();
  list.hidden = !query;
  if (!query) return;
  const found = findRows(query);
  const rows = [...found.keys()];
  const entry = (action, ...content) => make("button", { onclick: () => ((list.hidden = true), action()) }, ...content);
  const entries = rows.slice(0, LISTED_MATCHES).map((row) =>
    entry(() => goToRow(row), rowName(row), " ", make("span", { className: "quiet" }, clipped(found.get(row), 80))));
  if (rows.length > 1) entries.push(entry(() => select(rows.sort((a, b) => a - b)), make("strong", {}, `Select all ${counted(rows.length, "row")}`)));
  if (!rows.length) entries.push(make("p", { className: "quiet" }, `No row ${data.sampled ? "in the sample " : ""}matches.`));
  list.replaceChildren(...entries);
}

function startRows() {
  const search = $("#search");
  search.oninput = search.onfocus = showMatches;
  // An on… handler that returns false cancels the key, so this one is a listener.
  search.addEventListener("keydown", ({ key }) => key === "Enter" && $("#matches button")?.click());
  document.addEventListener("pointerdown", ({ target }) => target.closest(".search") || ($("#matches").hidden = true));
  const naming = data.columns.find((column) => !column.graded && column.levels.length > data.n / 2);
  for (const line of $$("[data-row]")) {
    const row = Number(line.dataset.row);
    $("button", line).onclick = () => goToRow(row);
    if (naming) $("th", line).append(make("bdi", { className: "quiet" }, clipped(naming.text(row), 28)));
    if (!data.pictures) continue;
    $("th", line).append(picture([row], 44));
    const alike = JSON.parse(line.dataset.alike).map((other) => picture([other], 44));
    $("td:last-child", line).append(make("div", { className: "strip" }, ...alike));
  }
}
