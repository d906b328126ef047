// Paper gets the light theme, and a copy of the map that keeps its proportions at any width.

import { $ } from "../base/dom.js";
import { state } from "../base/state.js";
import { setTheme } from "../base/theme.js";
import { illustrateCards } from "./cards.js";
import { drawSharply } from "./figure.js";
import { drawGallery } from "./gallery.js";

// The width of a sheet within its margins, in CSS pixels, and the pixels to each: about 300 an inch.
const [WIDTH, UNIT] = [700, 3];

export function startPrinting() {
  let onScreen = null;
  addEventListener("beforeprint", () => {
    onScreen ??= state.theme.name;
    setTheme("light");
    drawSharply($("#printed"), WIDTH, UNIT);
    drawGallery();
    illustrateCards();
  });
  addEventListener("afterprint", () => {
    setTheme(onScreen ?? state.theme.name);
    onScreen = null;
  });
}
