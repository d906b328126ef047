// The four small charts, drawn by plotly.js just after the map.

function drawChart(figure) {
  const name = figure.dataset.chart;
  const chart = name === "shepard" ? state.map.shepard : data.charts[name];
  const axis = (given) => ({
    gridcolor: "#eef0f3", zerolinecolor: "#cfd4dc", fixedrange: true, automargin: true, exponentformat: "e", minexponent: 5,
    ...given, title: { ...given.title, standoff: 8, font: { size: 12 } },
  });
  const layout = {
    xaxis: axis(chart.layout.xaxis),
    yaxis: axis({ rangemode: "tozero", ...chart.layout.yaxis }),
    font: { family: FONT, size: 11, color: "#646d7c" },
    margin: { l: 48, r: 8, t: 12, b: 46 },
    legend: { x: 1, y: 0.04, xanchor: "right" },
    dragmode: false,
  };
  return Plotly.react($(".chart", figure), chart.data, layout, { displayModeBar: false, responsive: true });
}

function startCharts() {
  for (const figure of $$("[data-chart]")) {
    setTimeout(drawChart, 100, figure);
    $("button", figure).onclick = async () => {
      const image = await Plotly.toImage(await drawChart(figure), { format: "png", width: 640, height: 420, scale: 2 });
      save(image, `${figure.dataset.chart}.png`);
    };
  }
  watch(["map"], () => setTimeout(drawChart, 100, $("[data-chart=shepard]")));
}
