// Why evaluations fail, and where in the space.

const CAUSE_COLORS = ["bad", "violet", "teal", "warn"]; // of the commonest; the others share one
const causeColor = (rank) => CAUSE_COLORS[rank] ?? "text";
const gistOf = ({ gist }) => gist || "No message was given.";

class FailureView {
  /** `showResults` is given the key of a cause whose results the reader wants to see. */
  constructor(choices, onChange, showResults) {
    this.choices = choices;
    this.map = new Chart(find("#failure-map"), "Where evaluations failed");
    this.pair = new AxisPair("#failure-across", "#failure-up", (pair) => {
      choices.failureAxes = pair.map((place) => this.axes[place].name);
      onChange();
      this.show(this.view);
    });
    find("#causes").addEventListener("click", ({ target }) => target.matches("button") && showResults(target.value));
  }

  show(view) {
    this.view = view;
    const { failureGroups: groups, failureRegions: regions, sample } = view;
    find("#failure-card").hidden = !groups.length;
    if (!groups.length) return;
    const total = groups.reduce((sum, { count }) => sum + Number(count), 0);
    fill(find("#failure-title"), `Why ${counted(total, "evaluation")} failed`);
    fill(find("#regions"), regionNotes(regions, ""));
    fillDetails(find("#causes"), groups.map((group, rank) => causeEntry(group, rank, regions)));

    const order = { name: "order told", low: 0, high: view.results, whole: true, choices: [], x: sample.numbers };
    this.axes = [...view.parameters.filter(({ low, high }) => low < high), order];
    find("#failure-place").hidden = this.axes.length < 2;
    if (this.axes.length < 2) return;
    const names = this.axes.map(({ name }) => name);
    const wanted = [...(this.choices.failureAxes ?? []), ...regions.map(({ parameter }) => parameter), ...names];
    const places = [...new Set(wanted.map((name) => names.indexOf(name)))].filter((place) => place >= 0).slice(0, 2);
    const [across, up] = places.map((place) => this.axes[place]);
    this.pair.show(names, places);
    fill(find("#failure-up-title"), `↑ ${up.name}`);
    fill(find("#failure-across-title"), `${across.name} →`);
    fill(
      find("#failure-legend"),
      legendEntry("early", "gave a value"),
      sample.kinds.includes("stopped") && legendEntry("violet", "stopped early, and might have failed later", "hollow"),
      element("span.cross", {}, "failed, in the colour of its cause"),
      element("em", {}, sampleNote(view)),
    );
    this.map.show(() => failureScene(view, across, up));
  }
}

const regionNotes = (regions, wanted) =>
  regions.filter(({ cause }) => cause === wanted).map(({ text }) => element("span.region", {}, text));

function causeEntry(group, rank, regions) {
  const { cause, count, message, evaluator, seconds, key } = group;
  const badge = element("span.state", { style: `--tone: var(--${causeColor(rank)})` }, element("b", {}, `${whole(Number(count))} ×`));
  return element(
    "details",
    { "data-key": cause },
    element("summary", {}, badge, ` ${gistOf(group)}`, cause && regionNotes(regions, cause)),
    element("p.note", {}, `The latest came from ${evaluator} after ${duration(seconds)}. `, element("button", { value: key }, "Show these results")),
    element("pre", {}, message),
  );
}

function failureScene(view, across, up) {
  const { sample, failureGroups: groups } = view;
  const [x, y] = [across, up].map(parameterScale);
  const rankOf = (row) => groups.findIndex(({ key }) => key === sample.causes[row]);
  const points = rowsOf(sample)
    .map((row) => ({ row, x: jittered(view, across, x, row), y: jittered(view, up, y, row, 0.5698403) }))
    .filter((point) => !Number.isNaN(point.x + point.y));
  const fateOf = ({ row }) => (["failed", "stopped"].includes(sample.kinds[row]) ? sample.kinds[row] : "ended");
  const { failed = [], stopped = [], ended = [] } = Object.groupBy(points, fateOf);

  function draw(ctx, left, top) {
    for (const { parameter, cause, low, high, choices } of view.failureRegions) {
      const [axis, scale] = parameter === across.name ? [across, x] : [up, y];
      if (parameter !== axis.name || choices.length) continue;
      const [from, to] = [low ?? axis.low, high ?? axis.high].map(scale.place);
      const [x0, x1, y0, y1] = axis === across ? [from, to, 0, 1] : [0, 1, from, to];
      const rank = Math.max(0, groups.findIndex((group) => group.cause === cause));
      Object.assign(ctx, { fillStyle: color(causeColor(rank)), globalAlpha: 0.09 });
      ctx.fillRect(left(x0), top(y0), left(x1) - left(x0), top(y1) - top(y0));
    }
    for (const [rank, some] of Map.groupBy(failed, ({ row }) => rankOf(row))) {
      Object.assign(ctx, { strokeStyle: color(causeColor(rank)), lineWidth: 2, globalAlpha: 1 });
      ctx.beginPath();
      for (const point of some) {
        for (const slant of [-3, 3]) {
          ctx.moveTo(left(point.x) - 3, top(point.y) - slant);
          ctx.lineTo(left(point.x) + 3, top(point.y) + slant);
        }
      }
      ctx.stroke();
    }
  }

  const named = [...new Set([across, up, ...view.parameters])].filter((axis) => view.parameters.includes(axis)).slice(0, 8);
  const targets = [...failed, ...stopped, ...ended].map((point) => ({ ...point, text: () => describe(view, point.row, named) }));
  const placesOf = (some) => some.map((point) => [point.x, point.y]);
  return { x, y, series: { early: placesOf(ended), stopped: placesOf(stopped) }, draw, targets };
}
