// The page of one session.

const AXIS_NAMES = { linear: "Linear", log: "Log", gap: "Gap" };
const AXES_ON_PAPER = 9;
const FIRST_CHOICES = {
  against: "count",
  scale: null,
  window: "1",
  share: "10",
  frontAxes: [0, 1],
  table: { sortBy: "", descending: false, filters: {}, skip: 0, revision: 0 },
};

class SessionPage {
  constructor(name) {
    Object.assign(this, { name, follower: String(Math.random()), outlivesServer: false });
    const key = `choices of ${name}`;
    const choices = (this.choices = { ...structuredClone(FIRST_CHOICES), ...JSON.parse(sessionStorage.getItem(key)) });
    const remember = () => sessionStorage.setItem(key, JSON.stringify(choices));
    mount("session");
    find("#share").value = choices.share;
    this.progress = new Chart(find("#progress"), "The progress so far");
    this.parallel = new Chart(find("#parallel"), "Parallel coordinates", PARALLEL);
    this.slices = new SmallCharts(find("#slices"));
    this.front = new FrontView(choices, remember, () => showDesign(this.view, this.design));
    this.fit = new FitView();
    this.stages = new StageView();
    this.effects = new EffectView();
    this.table = new ResultsTable(name, choices.table, remember);
    this.failures = new FailureView(choices, remember, (cause) => this.table.showOnly(cause));
    this.evaluators = new EvaluatorView();
    for (const id of ["against", "scale", "window", "share"]) {
      find(`#${id}`).addEventListener("input", ({ target }) => {
        choices[id] = target.value;
        remember();
        this.drawResults();
        this.evaluators.show(this.view, choices.window);
      });
    }
    const copies = {
      "#copy-best": () => this.design?.json ?? (this.view.recommendedJson || this.view.bestJson),
      "#copy-observed": () => this.view.bestJson,
    };
    for (const [id, text] of Object.entries(copies)) find(id).addEventListener("click", () => copy(find(id), text()));
  }

  get design() {
    return this.view.front && this.front.design;
  }

  /** Results that are in flight still count after the end. */
  get awaitsTheEnd() {
    return !this.view?.headline.reason || this.view.lanes.some(({ state }) => state === "working");
  }

  get hasSeenTheEnd() {
    return !this.awaitsTheEnd && Boolean(this.table.kept);
  }

  async load(signal, pause) {
    const follower = { name: this.follower, pause: pause / 1000 };
    return drawable((await call("GetOverview", { session: this.name, follower }, { signal })).overview);
  }

  show(view) {
    const { headline } = view;
    const drawn = JSON.stringify([resultsVersion(view), view.valueAxes, view.recommendedNumber, view.parameters.map(({ name }) => name)]);
    const unchanged = drawn === this.drawn && this.choices.against !== "time" && !view.front;
    Object.assign(this, { view, drawn });
    document.title = `${headline.best ? `${headline.best} · ` : ""}${headline.name} · asktell`;
    fill(find("#state"), stateBadge(headline.state, headline.reason));
    fill(find("#goal"), view.goal);
    fill(find("#when"), whenText(view));
    fill(find("#answers"), view.answers.map((answer) => answerCard(answer, headline)));
    fill(find("#hints"), view.hints.map((hint) => element("p.hint", {}, hint)));
    fill(find("#changes"), view.changes.map(changeEntry));
    fill(find("#solver"), view.solver.map(factEntry));
    this.arrange();
    if (view.front) this.front.show(view);
    if (view.fit) this.fit.show(view);
    showDesign(view, this.design);
    this.stages.show(view);
    this.effects.show(view);
    this.failures.show(view);
    this.table.show(view, this.outlivesServer);
    this.evaluators.show(view, this.choices.window);
    if (!unchanged) this.drawResults();
  }

  /** A front or a fit takes the first place, and the progress moves below it. */
  arrange() {
    const { front, fit } = this.view;
    find("#front-card").hidden = !front;
    find("#fit-card").hidden = !fit;
    if (!front) find("#front-lines-card").hidden = find("#unpick").hidden = true;
    const [card, place] = [find("#progress-card"), find(front || fit ? "#second-row" : "#first-row")];
    if (card.parentNode !== place) place.append(card);
  }

  drawResults() {
    const { view, choices } = this;
    if (view.front) return this.drawGrowth();
    fill(find("#progress-title"), "Best so far");
    const axis = view.valueAxes.find(({ kind }) => kind === choices.scale) ?? view.valueAxes[0];
    const varying = axis ? view.parameters.filter(({ low, high }) => low < high) : [];
    const kinds = Object.entries(AXIS_NAMES).filter(([name]) => view.valueAxes.some(({ kind }) => kind === name));
    offer(find("#scale"), Object.fromEntries(kinds), axis?.kind);
    offer(find("#against"), axis ? { count: "Evaluations", log: "Log evaluations", time: "Time" } : {}, choices.against);
    find("#slice-card").hidden = !varying.length;
    find("#parallel-card").hidden = varying.length < 2;
    find("#parallel-card").classList.toggle("crowded", varying.length > AXES_ON_PAPER);
    fill(find("#legend"), axis && [legendEntry("accent", "best so far"), ...resultLegend(view, axis)]);
    fill(find("#progress-axis"), axis && `↑ ${axis.label}`);
    if (!axis) return this.progress.show(nothingYet(view));

    const y = valueScale(axis, view.maximize);
    this.progress.show(() => progressScene(view, y, choices.against));
    fill(find("#slice-title"), breakable(`Each parameter against the ${axis.label}`));
    this.slices.show(varying, (parameter) => sliceScene(view, y, parameter));
    const entries = Object.entries({ early: "first half", dot: "second half", good: view.recommendedJson ? "best observed" : "best" });
    fill(find("#slice-legend"), entries.map((entry) => legendEntry(...entry)), kindLegend(view));
    fill(find("#parallel-legend"), view.recommendedNumber > 0 && legendEntry("good", `recommended: result ${whole(view.recommendedNumber)}`));
    find("#share-text").value = `${choices.share}%`;
    find("#parallel").style.setProperty("--axes", varying.length + 1);
    if (varying.length > 1) this.parallel.show(() => parallelScene(view, axis, varying, choices.share / 100));
  }

  drawGrowth() {
    const { view, choices } = this;
    const grown = view.front.growth.numbers.length > 0;
    find("#slice-card").hidden = find("#parallel-card").hidden = true;
    offer(find("#scale"), {});
    fill(find("#legend"));
    offer(find("#against"), grown ? { count: "Evaluations", log: "Log evaluations" } : {}, choices.against);
    fill(find("#progress-title"), "Growth of the front");
    fill(find("#progress-axis"), "↑ hypervolume, as a share of the present one");
    this.progress.show(grown ? () => growthScene(view, choices.against) : "There is no front yet.");
  }
}

/** Differs whenever the results do. */
const resultsVersion = ({ results, amendments, changes }) => `${results} ${amendments} ${changes.length}`;

function whenText({ started, lastResult, headline }) {
  const day = (moment) => new Date(moment).toDateString();
  const last = lastResult && (day(lastResult) === day(started) ? `at ${timeOfDay(lastResult)}` : `on ${dateAndTime(lastResult)}`);
  return `Started on ${dateAndTime(started)}.${last ? ` The ${headline.reason ? "last" : "latest"} result came ${last}.` : ""}`;
}

function answerCard({ label, value, detail }, headline) {
  return element(
    value.length > 24 ? "div.card.wide" : "div.card",
    {},
    element("dt", {}, breakable(label)),
    element(value.length > 12 ? "dd.value.long" : "dd.value", {}, breakable(value)),
    label === "Evaluations" && headline.done !== undefined && element("dd", {}, bar(headline.done)),
    element("dd.detail", {}, detail),
  );
}

const changeEntry = ({ sentences, after, time }) =>
  element("li", {}, element("span.note", {}, `After result ${whole(Number(after))}, on ${dateAndTime(time)}: `), sentences.join(" "));

const factEntry = ({ label, value }) =>
  element(value.length > 40 ? "div.wide" : "div", {}, element("dt", {}, label), element("dd", {}, value));

function resultLegend(view, axis) {
  const { holds } = valueScale(axis, view.maximize);
  const beyond = view.sample.values.filter((value) => !Number.isNaN(value) && !holds(value)).length;
  const notes = [sampleNote(view), beyond > 0 && `${whole(beyond)} beyond the scale, on its edge`];
  return [legendEntry("early", "result"), ...kindLegend(view), element("em", {}, notes.filter(Boolean).join(" · "))];
}
