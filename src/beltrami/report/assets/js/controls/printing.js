// Paper gets the light theme, and a copy of the map that keeps its proportions at any width.

import { $ } from "../base/dom.js";
import { state } from "../base/state.js";
import { setTheme } from "../base/theme.js";
import { illustrateCards } from "./cards.js";
import { drawSharply } from "./figure.js";
import { drawGallery } from "./gallery.js";

export function startPrinting() {
  let onScreen = null;
  addEventListener("beforeprint", () => {
    onScreen ??= state.theme.name;
    setTheme("light");
    drawSharply($("#printed"));
    drawGallery();
    illustrateCards();
  });
  addEventListener("afterprint", () => {
    setTheme(onScreen ?? state.theme.name);
    onScreen = null;
  });
}
