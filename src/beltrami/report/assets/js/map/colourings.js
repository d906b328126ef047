// Ways to colour the rows. colouring.py chooses each column's scale, and the palettes.
//
// A colouring has a `name`, a `palette` of [red, green, blue], each row's place in that as `shades`,
// and `text(row)`. For its legend it has `entries`, each a { label, shade }, and perhaps a `scale`.

import { clamp, lookUp, tally } from "../base/numbers.js";
import { change, state, watch } from "../base/state.js";
import { rgb } from "../base/theme.js";
import { number, percent, whole } from "../base/wording.js";
import { colourPlaces, groupName, groupsAt } from "../data/groups.js";
import { data } from "../data/report.js";
import { namedRows } from "../data/selection.js";

// The steps of a colour scale: more than the eye tells apart.
const GRADES = 64;
// Where high values lie on top, each grade outweighs the one below by this factor.
const RISE = 1.2;

/** As in drawing.py, so that a figure gives each category the colour that the page does. */
const sortKey = (name) => name.normalize("NFKD").toLowerCase().replace(/\d+/g, (digits) => digits.padStart(20, "0"));
const naturally = (a, b) => (sortKey(a) > sortKey(b)) - (sortKey(a) < sortKey(b));
const paletteFor = (count) => (count <= data.palettes.few.length ? data.palettes.few : data.palettes.many).map(rgb);

/** The codes in `shown` get an entry and one of the `colours` each. Other codes, and blanks, are grey. */
function byCode(name, names, codes, shown, colours, blank = "no value") {
  const palette = [...colours];
  const entries = shown.map((code, shade) => ({ label: names[code], shade, named: true }));
  const grey = (label) => {
    entries.push({ label, shade: palette.length });
    return palette.push(rgb(data.palettes.absent)) - 1;
  };
  const shadeOfCode = new Uint8Array(names.length);
  const others = names.filter(Boolean).length - shown.length;
  if (others) shadeOfCode.fill(grey(`${whole(others)} others`));
  if (names.includes("")) shadeOfCode[names.indexOf("")] = grey(blank);
  shown.forEach((code, shade) => {
    shadeOfCode[code] = shade;
  });
  return { name, palette, entries, shades: lookUp(shadeOfCode, codes, Uint8Array), text: (row) => names[codes[row]] };
}

/** The commonest categories get a colour each. */
function byCategory(name, { names, counts, codes }) {
  const filled = [...names.keys()].filter((code) => names[code]);
  const shown = filled.sort((a, b) => counts[b] - counts[a]).slice(0, data.palettes.many.length);
  shown.sort((a, b) => naturally(names[a], names[b]));
  return byCode(name, names, codes, shown, paletteFor(shown.length).slice(0, shown.length));
}

function byGroup(level) {
  if (!level) return byCode("Cluster", ["All rows"], new Uint8Array(data.n), [0], paletteFor(1).slice(0, 1));
  const names = level.names.map((_, group) => groupName(level, group));
  const places = colourPlaces(level);
  const colours = paletteFor(names.length);
  const shown = [...names.keys()].filter((group) => places[group] < colours.length);
  return byCode("Cluster", names, groupsAt(level), shown, shown.map((group) => colours[places[group]]));
}

function byOwnName() {
  const { names, codes } = namedRows();
  const shown = names.map((_, at) => at + 1).slice(0, data.palettes.many.length);
  return byCode("Your names", ["", ...names], codes, shown, paletteFor(shown.length).slice(0, shown.length), "no name");
}

/** Each value's grade. The rising `knots` lie evenly along the scale. NaN is one beyond the last. */
function graded(values, knots) {
  const grades = new Uint8Array(values.length);
  const pieces = knots.length - 1;
  for (let i = 0; i < values.length; i++) {
    let [low, high] = [0, pieces];
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if (values[i] < knots[middle]) high = middle;
      else low = middle;
    }
    const along = knots[high] > knots[low] ? clamp((values[i] - knots[low]) / (knots[high] - knots[low]), 0, 1) : 1;
    grades[i] = Number.isNaN(values[i]) ? GRADES : Math.round(((GRADES - 1) * (low + along)) / pieces);
  }
  return grades;
}

function byGrade(name, values, { knots, ticks, stops = data.palettes.graded, highOnTop, blank = "no value", ...rest }) {
  const palette = Array.from({ length: GRADES }, (_, grade) => {
    const at = (grade / (GRADES - 1)) * (stops.length - 1);
    const [from, to] = [rgb(stops[Math.floor(at)]), rgb(stops[Math.ceil(at)])];
    return from.map((part, c) => Math.round(part + (to[c] - part) * (at % 1)));
  });
  const scale = { colours: [...palette], ticks };
  palette.push(rgb(data.palettes.absent));
  const shades = graded(values, knots);
  const entries = shades.includes(GRADES) ? [{ label: blank, shade: GRADES }] : [];
  const onTop = highOnTop && Float32Array.from(palette, (_, grade) => (grade < GRADES ? RISE ** grade : 0.1));
  return { name, palette, shades, entries, scale, onTop, ...rest };
}

function byColumn(column) {
  if (!column.graded) return { ...byCategory(column.name, column.categories), column };
  return byGrade(column.name, column.numbers, { ...column.scale, column, text: (row) => column.brief(row) });
}

const evenly = (...labels) => labels.map((label, at) => [at / (labels.length - 1), label]);
const times = (octaves) => `${number(2 ** octaves, 2)}×`;
const expanded = ({ values, codes }) => lookUp(values, codes, Float32Array);
const valueAt = ({ values, codes }, row) => values[codes[row]];

/** A measure that is the same on every map, if the report has it under `key`. */
function ofRows(key, name, describe, look) {
  const text = (_, row) => describe(data[key][row]);
  return { name, text, offered: () => data[key], values: () => data[key], look };
}

/** A measure that each map has under `key`. */
function ofMap(key, name, describe, look) {
  const text = (map, row) => describe(valueAt(map[key], row));
  return { name, text, offered: () => true, values: (map) => expanded(map[key]), look, followsMap: true };
}

function ofAngle(key, name) {
  return ofRows(key, name, (degrees) => (Number.isNaN(degrees) ? "on no loop" : `${degrees}°`), () => ({
    knots: [0, 360], ticks: evenly("0°", "180°", "360°"), stops: data.palettes.cyclic, blank: "on no loop",
    about: "How far round its loop a row lies. The colours run once around the loop.",
  }));
}

/** The place of each row's date within a cycle of the calendar, if the rows follow that cycle. */
function ofCycle(cycle, name, days, start, labels) {
  const column = () => data.columns.find((one) => one.dated && one.name === data.cycles?.column);
  const share = (day) => (((day - start) / days) % 1 + 1) % 1;
  return {
    name,
    text: (_, row) => column().text(row),
    offered: () => column() && data.cycles.names.includes(cycle),
    values: () => column().numbers.map(share),
    look: () => ({ knots: [0, 1], ticks: evenly(...labels), stops: data.palettes.cyclic }),
    isOfColumn: true,
  };
}

/** What was measured of each row, by its key in the menu. */
const MEASURES = {
  trust: ofMap("kept", "Trust", (share) => `${percent(share)} of neighbours kept`, () => ({
    knots: [0, 1], ticks: evenly("0%", "50%", "100%"),
    about: `The share of a row's ${data.scoredNeighbors} most similar rows that this map keeps beside it.`,
  })),
  magnification: ofMap("area", "Magnification", times, () => ({
    knots: [-4, 4], ticks: evenly("shrunk 16×", "usual", "enlarged 16×"), stops: data.palettes.diverging,
    about: "The room that this map gives a region.",
  })),
  stretch: ofMap("angle", "Stretch", (octaves) => (octaves < 4 ? times(octaves) : "16× or more"), () => ({
    knots: [0, 4], ticks: evenly("even", "4×", "≥ 16×"),
    about: "How much more this map stretches one direction than another.",
  })),
  oddness: ofRows("oddness", "Oddness", (score) => number(score, 2), () => ({
    knots: [1, 4], ticks: evenly("ordinary", "2", "3", "≥ 4"), stops: data.palettes.diverging.slice(2), highOnTop: true,
    about: "How far a row stands from the rows most like it. Over 3 is odd.",
  })),
  novelty: ofRows("novelty", "Novelty", (score) => (Number.isNaN(score) ? "an old row" : number(score, 2)), () => ({
    knots: [0, 3], ticks: evenly("0", "1", "2", "≥ 3"), highOnTop: true, blank: "old rows",
    about: "How far a new row lies from the old ones. Over 1 is outside them.",
  })),
  angle: ofAngle("loopAngle", "Angle"),
  secondAngle: ofAngle("secondLoopAngle", "Second angle"),
  phase: ofAngle("phase", "Phase"),
  hour: ofCycle("daily", "Hour of the day", 1, 0, ["0:00", "6:00", "12:00", "18:00", "24:00"]),
  // Days count from 1 January 1970, and the fifth of that month was a Monday.
  weekday: ofCycle("weekly", "Day of the week", 7, 4, ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun", "Mon"]),
  season: ofCycle("yearly", "Time of year", 365.2425, 0, ["Jan", "Apr", "Jul", "Oct", "Jan"]),
};

/** The measures that this report has, each with its `key`, `name` and `text(map, row)`. */
export function measures() {
  return Object.entries(MEASURES).map(([key, measure]) => ({ key, ...measure })).filter(({ offered }) => offered());
}

export const keyOf = (column) => String(data.columns.indexOf(column));

function colouringOf(key, map) {
  if (key === "cluster") return byGroup(state.grain);
  if (key === "named") return byOwnName();
  if (!Object.hasOwn(MEASURES, key)) return byColumn(data.columns[key]);
  const { name, values, text, look } = MEASURES[key];
  return byGrade(name, values(map), { ...look(), text: (row) => text(map, row) });
}

/** The present colouring as it is on any of the maps. */
export function colouringOn(map) {
  return map !== state.map && MEASURES[state.colour]?.followsMap ? colouringOf(state.colour, map) : state.colouring;
}

function recolour() {
  const colouring = colouringOf(state.colour, state.map);
  change({ colouring: { ...colouring, counts: tally(colouring.shades, colouring.palette.length) } });
}

export function startColourings() {
  const chosen = data.columns.find((column) => column.name === data.colour);
  state.colour = data.groups?.chosen >= 0 ? "cluster" : "trust";
  if (chosen) state.colour = keyOf(chosen);
  watch(["colour"], recolour);
  watch(["map"], () => (!state.colouring || MEASURES[state.colour]?.followsMap) && recolour());
  watch(["grain"], () => state.colour === "cluster" && recolour());
  watch(["named"], () => state.colour === "named" && recolour());
}
