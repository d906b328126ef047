// The light and the dark theme, as the canvases need them. The colours themselves are in base.css.

import { $ } from "./dom.js";
import { change, state } from "./state.js";

// On a dark ground, black is mixed with this share of white, and lighter colours with less.
const LIFT = 0.5;

export const rgb = (hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));

/** A colour of the data as it is drawn. Dark ones are lightened to show on a dark ground. */
export function themed(colour) {
  if (state.theme.name !== "dark") return colour;
  const lightness = (0.3 * colour[0] + 0.59 * colour[1] + 0.11 * colour[2]) / 255;
  return colour.map((part) => Math.round(part + (255 - part) * LIFT * (1 - lightness) ** 3));
}

export const css = (colour) => `rgb(${themed(colour)})`;

export function setTheme(name) {
  document.documentElement.dataset.theme = name;
  const style = getComputedStyle(document.body);
  const theme = { name, font: style.fontFamily };
  for (const key of ["ink", "soft", "quiet", "line", "card", "unlit", "accent"]) {
    theme[key] = style.getPropertyValue(`--${key}`).trim();
  }
  change({ theme });
}

/** Run `work` in the light theme, which is that of paper. */
export function onPaper(work) {
  const { name } = state.theme;
  setTheme("light");
  work();
  setTheme(name);
}

export function startTheme() {
  setTheme(document.documentElement.dataset.theme);
  matchMedia("(prefers-color-scheme: dark)").onchange = ({ matches }) => setTheme(matches ? "dark" : "light");
  $("#theme").onclick = () => setTheme(state.theme.name === "dark" ? "light" : "dark");
}
