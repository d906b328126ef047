// The panel that describes the selected rows, and the cards that select a cluster.

const LISTED_TRAITS = 6;
// A column is listed from this strength, an AUC of 0.65; a value, from this difference in share.
const [NOTABLE, COMMONER] = [0.3, 0.2];
// About this many cells are sorted for a selection; beyond that, rows are sampled.
const SORTED_CELLS = 1_000_000;
// Rows behind an average picture.
const AVERAGED = 1000;

function traitTable(heading, about, lines) {
  if (!lines.length) return [];
  const head = make("tr", {}, make("td"), make("th", {}, "Selected"), make("th", {}, "The rest"));
  const body = lines.map(([up, name, inside, outside]) => make("tr", {},
    make("th", {}, make("span", { className: "arrow" }, up ? "↑" : "↓"), make("bdi", {}, name)),
    make("td", {}, inside), make("td", { className: "quiet" }, outside)));
  const table = make("table", { className: "traits" }, make("thead", {}, head), make("tbody", {}, ...body));
  return [make("h3", {}, heading), make("p", { className: "quiet small" }, about), table];
}

function describeMany() {
  const { selected, lit } = state;
  if (selected.length === data.n) return [make("p", {}, "Every row is selected, so there is nothing to compare with.")];
  const columns = data.columns.filter((column) => !(data.pictures && column.feature));
  const graded = columns.filter((column) => column.graded);
  const most = Math.max(500, SORTED_CELLS / 2 / graded.length);
  const [inside, outside] = [someRows(most, (row) => lit[row]), someRows(most, (row) => !lit[row])];
  const strongest = (traits, least) => traits.filter(({ strength }) => strength >= least).sort((a, b) => b.strength - a.strength).slice(0, LISTED_TRAITS);
  const numbers = strongest(graded.map((column) => separation(column, inside, outside)), NOTABLE);
  const values = strongest(columns.filter((column) => !column.graded).flatMap((column) => coincidences(column, selected, data.n)), COMMONER);
  const sampled = inside.length + outside.length < data.n ? " of a sample" : "";
  const parts = [
    ...traitTable("Columns that set them apart", `Medians${sampled}, the clearest difference first.`,
      numbers.map(({ column, auc, inside, outside }) => [auc > 0.5, column.name, ...contrast(inside, outside)])),
    ...traitTable("Values that are commoner here", "The share of rows with each.",
      values.map(({ column, value, inside, outside }) => [true, `${column.name}: ${clipped(value, 60)}`, percent(inside), percent(outside)])),
  ];
  if (!data.pictures) return parts.length ? parts : [make("p", {}, "No single column sets these rows apart from the rest.")];
  const average = (rows, caption) => make("figure", {}, picture(rows.slice(0, AVERAGED), 84), make("div", {}, caption));
  return [
    make("div", { className: "strip" }, average(inside, "Their average"), average(outside, "The rest")),
    make("div", { className: "strip" }, ...inside.slice(0, 24).map((row) => picture([row], 38))),
    ...parts,
  ];
}

function describeOne(row) {
  const measures = ["cluster", "trust", "oddness", "angle", "secondAngle", "phase"].map((key) => MEASURES[key](state.map)).filter(Boolean);
  const columns = data.columns.filter((column) => !(data.pictures && column.feature));
  const pairs = [...measures.map(({ name, text }) => [name, text(row)]), ...columns.map((column) => [column.name, column.text(row)])];
  return [data.pictures ? picture([row], 140) : "", cellList(pairs)];
}

function showSelection() {
  const { selected } = state;
  $("#panel").hidden = !selected;
  if (!selected) return;
  const single = selected.length === 1;
  $("#panel-title").textContent = single ? rowName(selected[0]) : `${counted(selected.length, "row")} selected (${percent(selected.length / data.n)})`;
  $("#panel-body").replaceChildren(...(single ? describeOne(selected[0]) : describeMany()));
  const some = `This page holds ${data.columns.length.toLocaleString("en")} of the ${counted(data.columnCount, "column")}.`;
  const held = data.columns.length === data.columnCount ? "" : data.pictures ? "The file leaves out the pixels." : some;
  $("#download-note").textContent = `${data.sampled ? "Only rows of the drawn sample can be selected." : ""} ${held}`;
}

function startSelection() {
  watch(["lit"], showSelection);
  watch(["map"], () => state.selected?.length === 1 && showSelection());
  $("#clear").onclick = () => select([]);
  document.addEventListener("keydown", ({ key }) => key === "Escape" && select([]));
  const colouring = MEASURES.cluster();
  for (const card of $$("[data-cluster]")) {
    const member = (row) => data.clusters[row] === Number(card.dataset.cluster);
    const some = someRows(AVERAGED, member);
    paintSwatch(some.length ? colouring.styles[colouring.styleOf[some[0]]] : absentStyle(), $(".swatch", card));
    if (some.length) $(".strip", card)?.append(make("figure", {}, picture(some, 60)), ...some.slice(0, 6).map((row) => picture([row], 36)));
    $("button", card).onclick = () => {
      $("#colour").value = "cluster";
      change({ colouring });
      select(rowsWhere(member));
      reveal($(".stage"));
    };
  }
}
