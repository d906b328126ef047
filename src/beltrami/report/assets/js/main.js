// Reads the data and starts each part.

async function start() {
  $("#status").textContent = "Drawing…";
  Object.assign(data, JSON.parse($("#data").textContent));
  $("#data").remove();
  await unpack(data);
  data.n = data.rowNumbers.length;
  data.order = shuffled(data.n);
  data.columns = data.columns.map((column) => new Column(column));
  for (const part of [startColours, startView, startPointer, startGallery, startRows, startSelection, startDownloads]) part();
  watch(["colouring"], showLegend);
  change({ map: data.maps[0] });
  // A link within the page would make a notebook's frame load the notebook.
  for (const link of $$("a[href^='#']")) {
    link.onclick = (event) => {
      event.preventDefault();
      reveal($(link.getAttribute("href")));
    };
  }
  startCharts();
  document.body.dataset.ready = "";
}

start().catch((error) => {
  $("#status").textContent = `This browser could not draw the map (${error.message}). Try a newer one.`;
  throw error;
});
