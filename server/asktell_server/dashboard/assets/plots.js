// The scenes of the charts that most sessions have. `view` is an Overview; see overview.proto.

const TICK_LETTERS = 11; // beside a parallel axis
const PARALLEL_LINES = 400;
const INACTIVE_DROP = 0.05; // below the end of its axis
// The kinds of result that have a series of their own: its colour, and its entry in a legend.
const MARKED_KINDS = {
  infeasible: ["warn", "infeasible"],
  coarse: ["teal", "coarser fidelity", "hollow"],
  coarseInfeasible: ["warn", "coarser and infeasible", "hollow"],
  stopped: ["violet", "stopped early", "hollow"],
  related: ["soft", "of a related run", "hollow"],
  failed: ["bad", "failed, on the edge"],
};

const BARE = { grid: false, yAxis: false, xMargin: 0, yMargin: 0 };
const PARALLEL = { ...BARE, yMargin: 0.07, padding: [0, 60, 0, 60], xHeight: 38 };

const nothingYet = (view) => (view.results ? "No evaluation has given a value yet." : "No results yet.");
const rowsOf = (points) => [...points.numbers.keys()];
const sampleNote = ({ sample, results }) => (sample.numbers.length < results ? `${whole(sample.numbers.length)} of ${whole(results)} results shown` : "");
const markOf = ({ kinds, violations }, row) => (kinds[row] === "coarse" && violations[row] > 0 ? "coarseInfeasible" : kinds[row]);

function kindLegend({ sample }) {
  const present = new Set(rowsOf(sample).map((row) => markOf(sample, row)));
  return Object.entries(MARKED_KINDS).filter(([kind]) => present.has(kind)).map(([, entry]) => legendEntry(...entry));
}

function describe(view, row, parameters = view.parameters.slice(0, 8)) {
  const { numbers, seconds, values, kinds, causes } = view.sample;
  const group = view.failureGroups.find(({ key }) => key === causes[row]);
  const outcome = kinds[row] === "failed" ? ["failed", group?.gist] : [number(values[row], 8), MARKED_KINDS[markOf(view.sample, row)]?.[1]];
  return [
    `Result ${whole(numbers[row])}: ${outcome.filter(Boolean).join(", ")}`,
    `told after ${duration(seconds[row])}`,
    ...parameters.map((parameter) => `${parameter.name} = ${parameterText(parameter, parameter.x[row])}`),
  ].join("\n");
}

/** The sample as series and targets. `placeOf(row)` gives x, or NaN to leave the row out. */
function results(view, y, placeOf, kindOf, text) {
  const { values, kinds } = view.sample;
  const [series, targets] = [{}, []];
  for (const row of rowsOf(view.sample)) {
    const failed = kinds[row] === "failed";
    const point = [placeOf(row), failed ? y.worst + (y.worst - 0.5) * MARGIN : y.place(values[row])];
    if (Number.isNaN(point[0])) continue;
    (series[kinds[row] === "feasible" ? kindOf(row) : markOf(view.sample, row)] ??= []).push(point);
    targets.push({ x: point[0], y: point[1], text: () => text(row) });
  }
  return { series, targets };
}

function progressScene(view, y, against) {
  const [column, end] = against === "time" ? ["seconds", view.seconds] : ["numbers", view.results];
  const x = { time: timeScale(0, end), count: countScale(0, end), log: logScale(1, Math.max(2, end)) }[against];
  const placeOf = (row) => x.place(view.sample[column][row]);
  const { series, targets } = results(view, y, placeOf, () => "early", (row) => describe(view, row));
  const records = view.improvements;
  series.curve = rowsOf(records).map((row) => [x.place(records[column][row]), y.place(records.values[row])]);
  if (series.curve.length) series.curve.push([x.place(end), series.curve.at(-1)[1]]);

  const secondsUntil = (time) => (new Date(time) - new Date(view.started)) / 1000;
  const momentOf = ({ after, time }) => (against === "time" ? secondsUntil(time) : Number(after) + 0.5);

  function draw(ctx, left, top) {
    drawChanges(ctx, left, top, view.changes.map((change) => x.place(momentOf(change))));
    if (view.target === undefined || !y.holds(view.target)) return;
    const height = top(y.place(view.target));
    Object.assign(ctx, { fillStyle: color("good"), font: FONT, textAlign: "left", textBaseline: "bottom" });
    ctx.fillRect(left(0), height, left(1) - left(0), 1);
    ctx.fillText("target", left(0), height - 2);
  }

  return { x, y, series, draw, targets };
}

/** A numbered line for each change of the spec, which the list below the chart describes. */
function drawChanges(ctx, left, top, places) {
  Object.assign(ctx, { fillStyle: color("text"), font: `600 ${FONT}`, textAlign: "right", textBaseline: "top" });
  ctx.setLineDash([4, 4]);
  const across = places.map((place) => left(Math.min(1, Math.max(0, place))));
  across.forEach((x, i) => {
    polyline(ctx, [[x, top(0)], [x, top(1)]], "text", 1);
    if (!(across[i + 1] - x < 14)) ctx.fillText(i + 1, x - 4, top(1));
  });
  ctx.setLineDash([]);
}

/** Spreads the results of one choice sideways, the same way at every update. */
function jittered(view, parameter, scale, row, stride = 0.7548777) {
  const spread = parameter.choices.length ? ((view.sample.numbers[row] * stride) % 1) - 0.5 : 0;
  return scale.place(parameter.x[row] + 0.5 * spread);
}

function sliceScene(view, y, parameter) {
  const x = parameterScale(parameter);
  const kindOf = (row) => (2 * view.sample.numbers[row] > view.results ? "late" : "early");
  const placeOf = (row) => jittered(view, parameter, x, row);
  const { series, targets } = results(view, y, placeOf, kindOf, (row) => describe(view, row, [parameter]));
  return { x, y, series, targets: targets.sort((a, b) => a.x - b.x) };
}

function parallelScene(view, valueAxis, parameters, share) {
  const { numbers, values, violations, kinds } = view.sample;
  const isRecommended = (row) => numbers[row] === view.recommendedNumber;
  const sign = view.maximize ? -1 : 1;
  const ranked = rowsOf(view.sample)
    .filter((row) => ["best", "feasible", "infeasible"].includes(kinds[row]))
    .sort((a, b) => isRecommended(b) - isRecommended(a) || violations[a] - violations[b] || sign * (values[a] - values[b]));
  const rows = ranked.filter((_, rank) => rank % Math.ceil(ranked.length / PARALLEL_LINES) === 0);
  const y = valueScale(valueAxis, view.maximize);
  const axes = parameters.map((parameter) => {
    const scale = parameterScale(parameter);
    const placeOf = (row) => (Number.isNaN(parameter.x[row]) ? -INACTIVE_DROP : scale.place(parameter.x[row]));
    const extra = parameter.x.some(Number.isNaN) ? [[-INACTIVE_DROP, "inactive"]] : [];
    return { name: parameter.name, scale: { ticks: (room) => [...extra, ...scale.ticks(room, TICK_LETTERS)] }, placeOf };
  });
  axes.push({ name: valueAxis.kind === "gap" ? "distance" : valueAxis.label, scale: y, placeOf: (row) => y.place(values[row]) });
  const across = (index) => index / (axes.length - 1);
  const leading = Math.ceil(share * rows.length);

  function draw(ctx, left, top) {
    const lines = (some, name, width, alpha) => {
      const points = (row) => axes.map((axis, index) => [left(across(index)), top(axis.placeOf(row))]);
      for (const row of some) polyline(ctx, points(row), name, width, alpha);
    };
    lines(rows.slice(leading), "faint", 1, 1);
    lines(rows.slice(1, leading), "accent", 1, Math.min(0.6, 2.5 / Math.sqrt(leading)));
    lines(rows.slice(0, 1), kinds[rows[0]] === "infeasible" ? "warn" : "good", 2.5, 1);
    axes.forEach((axis, index) => drawAxis(ctx, left(across(index)), top, axis.scale));
  }

  const names = (room) => axisTitles(axes.map(({ name }) => name), room);
  const target = (row) => ({ x: 1, y: y.place(values[row]), text: () => describe(view, row) });
  return { x: { ticks: names }, y, draw, targets: rows.map(target) };
}

/** Ticks that name parallel axes, in up to two lines each. */
function axisTitles(names, room) {
  const length = Math.max(4, Math.min(17, Math.floor((11 * room - 16) / (names.length - 1))));
  return toldApart(names, 2 * length).map((name, i) => {
    const letters = lettersOf(name);
    const gap = letters.findLastIndex((letter, at) => at < length && at >= letters.length - length - 1 && /[_ .…]/.test(letter));
    const end = letters.length <= length || gap < 0 ? length : gap + 1;
    return [i / (names.length - 1), [letters.slice(0, end), letters.slice(end)].map((line) => line.join("")).join("\n")];
  });
}

function polyline(ctx, pixels, name, lineWidth, globalAlpha = 1) {
  Object.assign(ctx, { strokeStyle: color(name), lineWidth, globalAlpha });
  ctx.beginPath();
  for (const pixel of pixels) ctx.lineTo(...pixel);
  ctx.stroke();
}

function drawAxis(ctx, x, top, scale) {
  ctx.fillStyle = color("early");
  ctx.fillRect(Math.round(x), top(1), 1, top(0) - top(1));
  Object.assign(ctx, { font: FONT, textAlign: "right", textBaseline: "middle", lineJoin: "round" });
  Object.assign(ctx, { fillStyle: color("soft"), strokeStyle: color("card"), lineWidth: 3 });
  for (const [place, label] of scale.ticks(5)) {
    ctx.strokeText(shortened(label, TICK_LETTERS), x - 5, top(place));
    ctx.fillText(shortened(label, TICK_LETTERS), x - 5, top(place));
  }
}
