// The table of odd rows: each leads to its place on the map, and shows its name or its picture.

import { $, $$, make } from "../base/dom.js";
import { picture } from "../data/pictures.js";
import { data, rowName, rowTitle } from "../data/report.js";
import { showRow } from "../map/view.js";

export function startOddRows() {
  for (const line of $$("[data-row]")) {
    const row = Number(line.dataset.row);
    Object.assign($("button", line), { textContent: rowName(row), onclick: () => showRow(row) });
    if (data.naming) $("th", line).append(make("bdi.quiet", {}, rowTitle(row)));
    if (!data.pictures) continue;
    $("th", line).append(picture([row], 44));
    const alike = JSON.parse(line.dataset.alike).map((other) => picture([other], 44));
    $("td:last-child", line).append(make("div.strip", {}, ...alike));
  }
}
