// The card with one design: the best, the recommended, or one of the front.

/** `design` is the one to show of a front. */
function showDesign(view, design) {
  const ranked = view.parameters.some(({ importance }) => importance !== undefined);
  const titles = ["Parameter", view.fit && !view.recommendedJson ? "Value ± standard error" : "Value", "Range", ranked && "Importance"];
  const rows = view.parameters.map((parameter, i) => ({ ...parameter, ...(design ? designValue(design, parameter, i) : bestValue(view, parameter)) }));
  rows.sort((a, b) => (b.importance ?? 0) - (a.importance ?? 0));
  fill(find("#measured"), view.bestJson && measuredTable(view, design));
  fill(find("#best"), table(titles, rows.map((row) => parameterRow(row, ranked))));
  find("#best").classList.toggle("long-names", rows.some(({ name }) => name.length > 30));
  fill(find("#best-title"), designTitle(view, design));
  find("#copy-best").hidden = !view.bestJson;
  find("#copy-observed").hidden = !view.recommendedJson;
  const pairs = view.fit?.correlations.map(({ first, second, value }) => `${first} and ${second} ${value.toFixed(3)}`);
  fill(
    find("#findings"),
    view.fit?.notes.map((note) => element("p.hint", {}, note)),
    pairs?.length > 0 && element("p.note", {}, `The strongest correlations: ${pairs.join(", ")}.`),
  );
  fill(
    find("#importance-note"),
    design && `Result ${whole(design.number)}, id ${design.id}. `,
    design && !view.front.designs.includes(design) && "It is no longer among the designs shown. ",
    rows.length < view.dimension && `Showing ${rows.length} of ${whole(view.dimension)} parameters; a copy has all. `,
    view.importanceNote,
  );
}

function designTitle(view, design) {
  if (design) return view.front.designs.includes(design) && design.balanced ? "A balanced design of the front" : "Picked design";
  if (!view.bestJson) return "Parameters";
  if (view.recommendedJson) return "Recommended design";
  return view.improvements.numbers.length ? "Best design" : "Nearest miss";
}

function designValue({ x, json }, parameter, i) {
  return { value: Number.isNaN(x[i]) ? undefined : x[i], text: spelledOut(parameter, x[i], json) };
}

/** A choice among very many has no label in the overview, but the design's JSON has. */
function spelledOut(parameter, x, json) {
  if (!parameter.whole || Number.isNaN(x)) return parameterText(parameter, x);
  const params = JSON.parse(json);
  return parameter.choices[x] ?? shortened(String(params[Array.isArray(params) ? parameter.column : parameter.name]), 60);
}

function bestValue(view, parameter) {
  if (view.recommendedJson) return { value: parameter.recommended, text: parameter.recommendedText };
  const { best, bestText, standardError, undetermined } = parameter;
  const remarks = [standardError !== undefined && `± ${number(standardError, 2)}`, undetermined && "not determined"];
  return { value: best, text: bestText, remark: remarks.filter(Boolean).join(", ") };
}

function parameterRow(parameter, ranked) {
  const { name, text, remark, choices, importance } = parameter;
  return element(
    "tr",
    {},
    element("th", { scope: "row" }, breakable(name)),
    element("td", {}, element(choices.length ? "b" : "b.number", {}, text), remark && [" ", element("span.number", {}, remark)]),
    element("td.note", {}, rangeOf(parameter)),
    ranked && element("td", {}, importance !== undefined && element("span.share", {}, bar(importance), percent(importance))),
  );
}

function rangeOf(parameter) {
  const { low, high, value, choices, bounds } = parameter;
  if (bounds || low === high) return bounds || "fixed";
  if (choices.length) return `one of ${choices.length}`;
  const [from, to] = [low, high].map((end) => parameterText(parameter, end));
  if (value === undefined) return `${from} to ${to}`;
  const place = Math.min(1, Math.max(0, parameterScale(parameter).place(value)));
  return [bar(place, "span.bar.range"), element("span.ends", {}, element("span", {}, from), " ", element("span", {}, to))];
}

const isObjective = ({ demand }) => demand.endsWith("imize");
const hasLimits = ({ measurements }) => !measurements.every(isObjective);

/** An objective with a threshold has one row. */
function measuredTable(view, design) {
  const objectives = view.measurements.filter(isObjective).length;
  const entries = view.measurements.map((each, i) =>
    design ? { ...each, best: design.measurements[i], margin: design.margins[i - objectives] } : each,
  );
  const limited = hasLimits(view);
  const row = ([name, roles], place) => {
    const [{ best }, { margin }] = [roles[0], roles.at(-1)];
    const estimate = !place && view.estimate !== undefined && `expect ${number(view.estimate)} ± ${number(view.estimateError, 2)}`;
    return element(
      "tr",
      {},
      element("th", { scope: "row" }, breakable(view.fit && name === "value" ? "sum of squares" : name)),
      element("td", {}, element("b.number", {}, number(Number(best), place < objectives ? 8 : 6)), estimate && element("small", {}, estimate)),
      element("td.note", {}, roles.map(({ demand }) => demand).join(", ")),
      limited && element("td", {}, margin !== undefined && marginText(Number(margin))),
    );
  };
  return table(["Measured", "Value", "Demand", limited && "Margin"], [...Map.groupBy(entries, ({ name }) => name)].map(row));
}

const marginText = (margin) =>
  margin < 0 ? element("span.missed", {}, `missed by ${number(-margin, 4)}`) : element("span.met.number", {}, number(margin, 4));
