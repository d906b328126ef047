// The small pictures of the maps, and all else that follows the choice of map.

import { $, $$, oncePerFrame, reveal } from "../base/dom.js";
import { clamp } from "../base/numbers.js";
import { change, state, watch } from "../base/state.js";
import { data } from "../data/report.js";
import { colouringOn } from "../map/colourings.js";
import { drawMiniature, litSets } from "../map/layers.js";

export function drawGallery() {
  const canvases = $$("#gallery canvas");
  data.maps.forEach((map, at) => drawMiniature(canvases[at], map, colouringOn(map), litSets()));
}

export function startGallery() {
  const refresh = oncePerFrame(drawGallery);
  for (const button of $$("[data-choose]")) {
    button.title = data.maps[button.dataset.choose].title;
    button.onclick = () => {
      change({ map: data.maps[button.dataset.choose] });
      reveal($("#frame"), "nearest");
    };
  }
  watch(["map"], () => {
    const chosen = String(data.maps.indexOf(state.map));
    for (const button of $$("[data-choose]")) button.ariaPressed = button.dataset.choose === chosen;
    const [gallery, { offsetLeft, offsetWidth }] = [$("#gallery"), $("#gallery [aria-pressed=true]")];
    gallery.scrollLeft = clamp(gallery.scrollLeft, offsetLeft + offsetWidth - gallery.clientWidth, offsetLeft);
    for (const element of $$("[data-map]")) element.hidden = element.dataset.map !== chosen;
  });
  watch(["colouring", "selection", "pinned", "theme"], refresh);
  new ResizeObserver(refresh).observe($("#gallery"));
}
