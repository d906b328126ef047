// Reads the data and starts each part.

import { $, $$, reveal } from "./base/dom.js";
import { change } from "./base/state.js";
import { startTheme } from "./base/theme.js";
import { startCards } from "./controls/cards.js";
import { startDownloads } from "./controls/downloads.js";
import { startFinder } from "./controls/finder.js";
import { startGallery } from "./controls/gallery.js";
import { startLegend } from "./controls/legend.js";
import { startNaming } from "./controls/naming.js";
import { startOddRows } from "./controls/odd_rows.js";
import { startPanel } from "./controls/panel.js";
import { startPrinting } from "./controls/printing.js";
import { startToolbar } from "./controls/toolbar.js";
import { data, load } from "./data/report.js";
import { startColourings } from "./map/colourings.js";
import { startKeys } from "./map/keys.js";
import { startPointer } from "./map/pointer.js";
import { startView } from "./map/view.js";

/** Links within the page scroll by script: a notebook's frame would load the notebook. */
function startLinks() {
  for (const link of $$("a[href^='#']")) {
    link.onclick = (event) => {
      event.preventDefault();
      const target = $(link.getAttribute("href"));
      target.tabIndex = -1;
      target.focus({ preventScroll: true });
      reveal(target);
    };
  }
}

export async function start() {
  await load($("#data"));
  const parts = [
    startTheme, startColourings, startView, startPointer, startKeys, startToolbar, startLegend, startGallery,
    startFinder, startPanel, startNaming, startCards, startOddRows, startDownloads, startPrinting, startLinks,
  ];
  for (const startPart of parts) startPart();
  change({ map: data.maps[0], grain: data.groups?.levels[data.groups.chosen] ?? null });
  document.body.dataset.ready = "";
}
