// Ways to colour the rows. Each gives a list of styles, the style of each row, and a legend.

const GRADES = 64;
// A scale ends where this share of rows lies beyond, so that one wild value does not flatten it.
const SCALE_TAIL = 0.01;

const rgb = (hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));
const absentStyle = () => ({ rgb: rgb(data.palettes.absent), mark: "circle" });

function categoryStyle(rank, count) {
  const { few, many, marks } = data.palettes;
  const colours = count <= few.length ? few : many;
  const mark = marks[Math.floor(rank / colours.length)];
  return mark ? { rgb: rgb(colours[rank % colours.length]), mark } : absentStyle();
}

/** The commonest categories get a style each; the others, and empty cells, are grey. */
function byCategory(name, { names, counts, codes }) {
  const most = data.palettes.many.length * data.palettes.marks.length;
  const named = names.map((_, code) => code).filter((code) => names[code]);
  const shown = named.sort((a, b) => counts[b] - counts[a]).slice(0, most);
  shown.sort((a, b) => naturally(names[a], names[b]));
  const styles = shown.map((code, rank) => ({ ...categoryStyle(rank, shown.length), label: names[code], named: true }));
  const styleOfCode = new Uint8Array(names.length);
  if (named.length > most) {
    styleOfCode.fill(styles.push({ ...absentStyle(), label: `${(named.length - most).toLocaleString("en")} others` }) - 1);
  }
  if (names.includes("")) styleOfCode[names.indexOf("")] = styles.push({ ...absentStyle(), label: "no value" }) - 1;
  shown.forEach((code, rank) => (styleOfCode[code] = rank));
  return { name, styles, styleOf: Uint8Array.from(codes, (code) => styleOfCode[code]), text: (row) => names[codes[row]] };
}

function byGrade(name, values, { low, high, ends, stops = data.palettes.graded, ...rest }) {
  const styles = Array.from({ length: GRADES }, (_, grade) => {
    const at = (grade / (GRADES - 1)) * (stops.length - 1);
    const [from, to] = [rgb(stops[Math.floor(at)]), rgb(stops[Math.ceil(at)])];
    return { rgb: from.map((part, c) => Math.round(part + (to[c] - part) * (at % 1))), mark: "circle" };
  });
  const grade = (value) => (Number.isNaN(value) ? GRADES : Math.round((GRADES - 1) * clamp((value - low) / (high - low || 1), 0, 1)));
  const styleOf = Uint8Array.from(values, grade);
  if (styleOf.includes(GRADES)) styles.push({ ...absentStyle(), label: "no value" });
  return { name, styles, styleOf, scale: { stops, ends }, ...rest };
}

function byColumn(column) {
  if (!column.graded) return { ...byCategory(column.name, column.categories), column };
  const sorted = sortedValues(column.numbers, data.order);
  const cut = Math.floor(SCALE_TAIL * sorted.length);
  const [least, most] = [sorted[0], sorted.at(-1)];
  let [low, high] = [sorted[cut], sorted.at(-1 - cut)];
  if (low === high || most - least < 1.25 * (high - low)) [low, high] = [least, most];
  const [from, to] = contrast(low, high);
  const ends = [(low > least ? "≤ " : "") + from, (high < most ? "≥ " : "") + to];
  return byGrade(column.name, column.numbers, { low, high, ends, column, text: (row) => column.brief(row) });
}

const times = (octaves) => `${number(2 ** octaves, 2)}×`;

// Hues that end where they begin, so that an angle has no seam.
const WHEEL = ["#d55e00", "#e6c200", "#009e73", "#0072b2", "#9a4fb5", "#d55e00"];

const byAngle = (name, degrees) => degrees && byGrade(name, degrees, {
  low: 0, high: 360, ends: ["0°", "360°"], stops: WHEEL, text: (row) => (Number.isNaN(degrees[row]) ? "on no loop" : `${degrees[row]}°`),
  about: "How far round its loop a row lies. The colours run once around the loop.",
});

/** What was measured here, by the name in the menu. Each is null where there is no such measure. */
const MEASURES = {
  cluster: () => data.clusters && byCategory("Cluster", new Column({ numbers: data.clusters }).categories),
  trust: ({ kept }) => byGrade("Trust", kept, {
    low: 0, high: 1, ends: ["0%", "100%"], text: (row) => `${percent(kept[row])} of neighbours kept`,
    about: `The share of a row's ${data.neighbors} most similar rows that this map keeps beside it.`,
  }),
  magnification: ({ area }) => byGrade("Magnification", area, {
    low: -4, high: 4, ends: ["shrunk 16×", "enlarged 16×"], stops: data.palettes.diverging, text: (row) => times(area[row]),
    about: "The room that this map gives a region, against the usual.",
  }),
  stretch: ({ angle }) => byGrade("Stretch", angle, {
    low: 0, high: 4, ends: ["even", "≥ 16×"], text: (row) => (angle[row] < 4 ? times(angle[row]) : "16× or more"),
    about: "How much more this map stretches one direction than another.",
  }),
  oddness: () => data.oddness && byGrade("Oddness", data.oddness, {
    low: 1, high: 4, ends: ["ordinary", "≥ 4"], stops: data.palettes.diverging.slice(2), onTop: true, text: (row) => number(data.oddness[row], 2),
    about: "How far a row stands from the rows most like it. Over 3 is odd.",
  }),
  angle: () => byAngle("Angle", data.loopAngle),
  secondAngle: () => byAngle("Second angle", data.secondLoopAngle),
  phase: () => byAngle("Phase", data.phase),
};

/** `key` is the name of a measure, or the place of a column. */
const colouringOf = (key, map) => (Object.hasOwn(MEASURES, key) ? MEASURES[key](map) : byColumn(data.columns[key]));

function startColours() {
  const menu = $("#colour");
  const group = (label, options) => options.length && menu.append(make("optgroup", { label }, ...options));
  const columns = (feature) => data.columns.flatMap((column, at) => (column.feature === feature ? [new Option(clipped(column.name, 60), at)] : []));
  group("Measured here", Object.entries(MEASURES).flatMap(([key, measure]) => {
    const colouring = measure(data.maps[0]);
    return colouring ? [new Option(colouring.name, key)] : [];
  }));
  group("Columns carried along", columns(false));
  group("Measurements", columns(true));
  const first = data.columns.findIndex((column) => column.name === data.colour);
  menu.value = first < 0 ? menu.options[0].value : first;
  const recolour = () => change({ colouring: colouringOf(menu.value, state.map) });
  menu.onchange = recolour;
  watch(["map"], recolour);
}
