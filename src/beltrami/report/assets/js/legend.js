// The key to the colours. Pressing a category selects its rows.

function showLegend() {
  const { styles, styleOf, scale, about } = state.colouring;
  const parts = [];
  if (scale) {
    const ramp = make("i");
    ramp.style.background = `linear-gradient(to right, ${scale.stops})`;
    parts.push(make("span", { className: "scale" }, scale.ends[0], ramp, scale.ends[1]));
  }
  styles.forEach((style, at) => {
    if (style.label === undefined) return;
    const onclick = ({ shiftKey }) => select(rowsWhere((row) => styleOf[row] === at || (shiftKey && state.lit?.[row])));
    parts.push(make("button", { title: style.label, onclick }, paintSwatch(style), make("bdi", {}, clipped(style.label, 48))));
  });
  if (about) parts.push(make("span", { className: "quiet" }, about));
  $("#legend").replaceChildren(...parts);
}
