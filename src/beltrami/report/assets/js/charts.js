// Saves the small charts.

function startCharts() {
  for (const figure of $$("[data-chart]")) {
    $("button", figure).onclick = () => saveBlob(new Blob([$("svg", figure).outerHTML], { type: "image/svg+xml" }), `${figure.dataset.chart}.svg`);
  }
}
