// A card for each group of the reader's grain, in the colours that the map has.

import { $, make, oncePerFrame } from "../base/dom.js";
import { state, watch } from "../base/state.js";
import { counted, percent } from "../base/wording.js";
import { groupName, groupSet } from "../data/groups.js";
import { picture } from "../data/pictures.js";
import { data } from "../data/report.js";
import { drawMiniature } from "../map/layers.js";
import { showOnMap } from "../map/view.js";
import { averagePicture, colourBar, portrait } from "./portrait.js";

// The pictures beside a group's average.
const PICTURES = 6;
// With more rows than this, cards are illustrated only near the screen, or they would slow the map.
const EAGER = 30_000;

function cardFor(level, group) {
  const card = level.cards[group];
  const name = make("h3", {}, make("bdi", {}, groupName(level, group)));
  const size = `Cluster ${group} · ${counted(card.size, "row")} · ${percent(card.size / data.analysed)}`;
  const show = make("button.link", { onclick: () => showOnMap(groupSet(level, group)) }, "Show on map");
  const heading = make("div.heading", {},
    make("div", {}, name, make("p.quiet", {}, size), show), make("canvas", { ariaHidden: true }));
  const strip = data.pictures && make("div.strip");
  return make("article.card.cluster", {}, make("div.mix"), heading, strip, ...portrait(card, ["Here", "The rest"]));
}

function showCards() {
  const level = state.grain;
  $("#cards").replaceChildren(...(level?.cards ?? []).map((_, group) => cardFor(level, group)));
  const isOther = level && level !== data.groups.levels[data.groups.chosen];
  $("#other-grain").hidden = !isOther;
  $("#other-grain span").textContent = isOther ? counted(level.names.length, "group") : "";
}

/** Draw what needs each group's rows: its bar of colours, its small map and its pictures. */
export function illustrateCards() {
  const { grain, map, colouring } = state;
  [...$("#cards").children].forEach((card, group) => {
    const set = groupSet(grain, group);
    $(".mix", card).replaceWith(colourBar(set.rows));
    drawMiniature($(".heading canvas", card), map, colouring, [{ set }]);
    if (!data.pictures || !set.size) return;
    const rows = [...new Set([...grain.cards[group].typical, ...set.some(PICTURES)])].slice(0, PICTURES);
    $(".strip", card).replaceChildren(averagePicture(set, 56), ...rows.map((row) => picture([row], 36)));
  });
}

export function startCards() {
  let [isNear, isStale] = [false, true];
  const refresh = oncePerFrame(() => {
    if (!isStale || (!isNear && data.n > EAGER)) return;
    isStale = false;
    illustrateCards();
  });
  watch(["grain"], showCards);
  watch(["grain", "map", "colouring", "theme"], () => {
    isStale = true;
    refresh();
  });
  new IntersectionObserver((entries) => {
    isNear = entries.at(-1).isIntersecting;
    refresh();
  }, { rootMargin: "300px" }).observe($("#cards"));
}
