// Evaluations that cost less than a whole one: learning curves, and the levels of a fidelity.

// Each kind's colour, width and opacity, in the order of drawing, and its entry in the legend.
const CURVE_STYLES = {
  stopped: ["violet", 1, 0.55, "stopped early, at the ring"],
  coarse: ["teal", 1, 0.55, "coarser fidelity"],
  failed: ["bad", 1, 0.6, "failed"],
  infeasible: ["warn", 1, 0.6, "infeasible"],
  feasible: ["accent", 1, 0.55, "ran to the end"],
  running: ["text", 1.5, 1, "running"],
  best: ["good", 2.5, 1, "best"],
};

class StageView {
  constructor() {
    this.curves = new Chart(find("#curves"), "The learning curves");
    this.levels = new SmallCharts(find("#levels"));
  }

  show(view) {
    this.showCurves(view.learning);
    this.showLevels(view, view.parameters.find(({ costs }) => costs.length));
  }

  showCurves(learning) {
    find("#curve-card").hidden = !learning;
    if (!learning?.curves.length) return this.curves.show("No progress has been reported yet.");
    const curves = learning.curves.map((curve) => ({ ...curve, kind: curve.running ? "running" : kindNamed(curve.kind) }));
    const present = Object.entries(CURVE_STYLES).filter(([name]) => curves.some(({ kind }) => kind === name));
    const edge = curves.flatMap(({ values }) => values.map((value) => edgeOf(learning.axis, value))).find(Boolean);
    fill(find("#curve-axis"), `↑ ${learning.axis.label}`);
    fill(
      find("#curve-legend"),
      present.map(([, style]) => legendEntry(style[0], style.at(-1))),
      Boolean(edge) && legendEntry("soft", "beyond the scale", edge > 0 ? "above" : "below"),
      element("em", {}, `${counted(curves.length, "curve")}: the latest and the best`),
    );
    this.curves.show(() => learningScene(curves, learning));
  }

  showLevels(view, fidelity) {
    const axis = view.valueAxes.find(({ kind }) => kind !== "gap") ?? view.front?.objectives[0]?.axis;
    find("#level-card").hidden = !(fidelity && axis);
    if (!(fidelity && axis)) return;
    fill(find("#level-title"), `The ${axis.label} at each level of ${fidelity.name}, in the order told`);
    fill(find("#level-note"), "Only a result at the last level can be the best. ", sampleNote(view));
    const isAt = (level) => (row) => fidelity.x[row] === level && view.sample.kinds[row] !== "related";
    const levels = fidelity.choices.map((name, level) => {
      const count = counted(rowsOf(view.sample).filter(isAt(level)).length, "result");
      return { level, name: `${name}: ${count}, each costs ${number(fidelity.costs[level], 3)}` };
    });
    const [x, y] = [countScale(0, view.results), valueScale(axis, view.maximize)];
    this.levels.show(levels, ({ level }) => {
      const placeOf = (row) => (isAt(level)(row) ? x.place(view.sample.numbers[row]) : NaN);
      return { x, y, ...results(view, y, placeOf, () => "late", (row) => describe(view, row)) };
    });
  }
}

/** 1 for a value above the axis, -1 for one below it, and otherwise 0. */
const edgeOf = ({ low, high }, value) => (value > high) - (value < low);

/** No line joins two points beyond the same edge, as it would look like a plateau. */
function piecesWithin(points) {
  const pieces = [[]];
  points.forEach((point, i) => {
    if (point.edge && point.edge === points[i - 1]?.edge) pieces.push([]);
    pieces.at(-1).push(point);
  });
  return pieces;
}

function arrowhead(ctx, x, y, edge, tone) {
  Object.assign(ctx, { fillStyle: color(tone), globalAlpha: 1 });
  ctx.beginPath();
  for (const [right, up] of [[-4, -2], [4, -2], [0, 5]]) ctx.lineTo(x + right, y - edge * up);
  ctx.fill();
}

function learningScene(curves, { steps, axis }) {
  const [x, y] = [countScale(1, Math.max(2, steps)), valueScale(axis, false)];
  const pointsOf = (curve) => curve.steps.map((step, i) => ({ x: x.place(step), y: y.place(curve.values[i]), edge: edgeOf(axis, curve.values[i]) }));

  function draw(ctx, left, top) {
    for (const [name, [tone, width, alpha]] of Object.entries(CURVE_STYLES)) {
      for (const curve of curves.filter(({ kind }) => kind === name)) {
        const points = pointsOf(curve);
        for (const piece of piecesWithin(points)) polyline(ctx, piece.map((point) => [left(point.x), top(point.y)]), tone, width, alpha);
        for (const point of points.filter(({ edge }) => edge)) arrowhead(ctx, left(point.x), top(point.y), point.edge, tone);
      }
    }
  }

  const targets = curves.map((curve) => {
    const [{ x, y }, which] = [pointsOf(curve).at(-1), curve.running ? "A candidate" : `Result ${whole(curve.number)}`];
    const text = () => `${which}: ${number(curve.values.at(-1))} after step ${curve.steps.at(-1)}\n${CURVE_STYLES[curve.kind].at(-1).split(",")[0]}`;
    return { x, y, text, kind: curve.kind };
  });
  const stopped = targets.filter(({ kind }) => kind === "stopped").map((end) => [end.x, end.y]);
  return { x, y, draw, series: { stopped }, targets: targets.sort((a, b) => a.x - b.x || a.y - b.y) };
}
