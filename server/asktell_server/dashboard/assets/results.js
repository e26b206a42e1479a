// The table of all results. The server sorts and filters it, unless the page holds the rows itself.

const ROWS_PER_PAGE = 15;
const COLUMNS_ON_PAPER = 6;
const SHORT_HISTORY = 5000; // its table is kept up to date even out of sight
const REST_PER_WORK = 50; // what is costly to fetch or draw is refreshed less often
const FILTER_HELP = "Filter a column with a number, <3, >=1e-4 or 2..5.";
const KIND_WORDS = { outside: "does not count", stopped: "stopped early", related: "of a related run" };

class ResultsTable {
  /** `wish` is what the reader has asked for, and `onChange` is called when that changes. */
  constructor(session, wish, onChange) {
    Object.assign(this, { session, wish, onChange, table: null, kept: null, due: 0, inView: Boolean(REPORT) });
    this.node = find("#results");
    const head = find("#results thead");
    head.addEventListener("click", ({ target }) => target.closest("button") && this.sortBy(target.closest("button").value));
    head.addEventListener("input", ({ target }) => this.change({ filters: { ...wish.filters, [target.name]: target.value } }));
    find("#results tbody").addEventListener("click", ({ target }) => target.matches("button") && copy(target, this.table.rows[target.value].json));
    find("#earlier").addEventListener("click", () => this.change({ skip: Math.max(0, wish.skip - ROWS_PER_PAGE) }));
    find("#later").addEventListener("click", () => this.change({ skip: wish.skip + this.table.rows.length }));
    find("#reset").addEventListener("click", () => this.change({ sortBy: "", descending: false, filters: {} }));
    // A long history takes the server a moment to read, which only a reader of the table should pay.
    const appear = (entries) => (this.inView = entries.at(-1).isIntersecting) && this.loadIfDue();
    new IntersectionObserver(appear).observe(find("#results-card"));
  }

  /** `alone` says that there is no server to ask. */
  show(view, alone) {
    const version = resultsVersion(view);
    if (version !== this.version) this.kept = null;
    // A change of the spec may give the columns other places.
    const revision = view.changes.length;
    if (revision !== this.wish.revision) Object.assign(this.wish, FIRST_CHOICES.table, { revision });
    if (view.table || alone !== this.alone || view.recommendedNumber !== this.view?.recommendedNumber) this.loaded = null;
    Object.assign(this, { view, version, alone, kept: view.table ?? this.kept, columns: columnsOf(view) });
    find("#results-card").hidden = !view.results;
    this.drawHead();
    this.loadIfDue();
  }

  showOnly(cause) {
    this.change({ filters: { kind: `cause ${cause}` } });
    find("#results-card").scrollIntoView();
  }

  sortBy(column) {
    const again = column === this.wish.sortBy;
    this.change(again && this.wish.descending ? { sortBy: "", descending: false } : { sortBy: column, descending: again });
  }

  change(changes) {
    Object.assign(this.wish, { skip: 0 }, changes);
    this.onChange();
    this.drawHead();
    this.load();
  }

  loadIfDue() {
    const wanted = this.inView || this.view?.results <= SHORT_HISTORY;
    if (this.view && wanted && this.loaded !== this.version && (this.kept || performance.now() >= this.due)) this.load();
  }

  /** One request at a time, so that typing a filter does not make the server read the history for each key. */
  async load() {
    if (this.loading) return void (this.again = true);
    const { sortBy, descending, skip } = this.wish;
    const known = this.columns.some(({ key }) => key === sortBy);
    const request = { sortBy: known ? sortBy : "", descending, skip, count: ROWS_PER_PAGE, filters: this.filters().filter(Boolean) };
    const local = this.kept && (this.alone || this.kept.rows.length === this.kept.found);
    const start = performance.now();
    Object.assign(this, { loading: true, again: false, loaded: this.version });
    this.node.ariaBusy = "true";
    try {
      this.table = local ? findAmong(this.kept.rows, request) : await this.fetch(request);
      if (!this.node.isConnected) return;
      if (skip && !this.table.rows.length) this.change({});
      this.drawRows(local);
    } catch (error) {
      this.loaded = null;
      if (this.node.isConnected) fill(find("#results-note"), error.message);
    } finally {
      this.loading = false;
    }
    this.due = start + REST_PER_WORK * (performance.now() - start);
    this.node.ariaBusy = "false";
    if (this.again && this.node.isConnected) this.load();
  }

  async fetch(request) {
    const { table } = await call("FindResults", { session: this.session, ...request }, { signal: AbortSignal.timeout(60_000) });
    return readableTable(table);
  }

  /** Null for one that cannot be read. */
  filters() {
    const written = this.columns.filter(({ key }) => this.wish.filters[key]?.trim());
    return written.map((column) => filterFrom(this.wish.filters[column.key], column));
  }

  filtersInWords() {
    const said = ({ key, options }) => options?.find(([value]) => value === this.wish.filters[key])?.[1] ?? this.wish.filters[key];
    return this.columns.filter(({ key }) => this.wish.filters[key]).map((column) => `${column.title}: ${said(column)}`);
  }

  drawHead() {
    const { sortBy, descending, filters } = this.wish;
    const title = ({ key, title }) => {
      const order = key !== sortBy ? "none" : descending ? "descending" : "ascending";
      return element("th", { scope: "col", "aria-sort": order }, element("button", { value: key }, breakable(title)));
    };
    const control = ({ key, title, options }) => {
      const common = { name: key, "aria-label": `Filter by ${title}` };
      if (!options) return element("input", { ...common, size: 1, placeholder: "any", autocomplete: "off" });
      return element("select", common, [["", "any"], ...options].map(([value, label]) => element("option", { value }, label)));
    };
    const row = (cells) => element("tr", {}, element("td"), cells, element("td"));
    fill(find("#results thead"), row(this.columns.map(title)), row(this.columns.map((column) => element("td", {}, control(column)))));
    find("#results thead").querySelectorAll("[name]").forEach((input, i) => {
      const text = filters[input.name] ?? "";
      if (input.value !== text) input.value = text;
      input.ariaInvalid = String(Boolean(text.trim()) && !filterFrom(text, this.columns[i]));
    });
    find("#reset").hidden = !sortBy && !this.filters().length;
  }

  drawRows(local) {
    const { table: { found, rows }, wish: { skip, sortBy }, kept, columns, view } = this;
    const line = (row, i) =>
      element(
        rowTag(row, view),
        {},
        element("td", {}, element("button", { value: i, title: `Copy the parameters of ${row.id}` }, "Copy")),
        cells(row, columns),
        element("td.note", {}, element("span.cut", { title: row.note }, row.note)),
      );
    fill(find("#results tbody"), rows.map(line));
    fill(find("#printed-results"), printedTables(rows, columns, view));
    const filters = this.filters();
    const shown = rows.length ? `${whole(skip + 1)} to ${whole(skip + rows.length)} of ${whole(found)}` : "None";
    const order = sortBy ? `, by ${columns.find(({ key }) => key === sortBy)?.title}` : ", best first";
    const wishes = element("span.on-paper", {}, ` ${this.filtersInWords().join(", ")}`);
    fill(find("#results-count"), shown, filters.some(Boolean) && [" that match", wishes], rows.length > 1 && order);
    fill(
      find("#results-note"),
      element(filters.includes(null) ? "span.missed" : "span.on-screen", {}, FILTER_HELP),
      local && kept.rows.length < kept.found && ` Only the best ${whole(kept.rows.length)} of ${whole(kept.found)} results are here; asktell export writes all.`,
      view.recommendedNumber > 0 && ` The recommended design is result ${view.recommendedNumber}.`,
      view.parameters.length < view.dimension && " A copy has all parameters.",
    );
    find("#earlier").disabled = !skip;
    find("#later").disabled = skip + rows.length >= found;
  }
}

/** Under noise the recommended result stands out, and not the luckiest. */
const rowTag = ({ number, kind }, { recommendedNumber }) =>
  `tr.${kind}${number === recommendedNumber ? ".recommended" : kind === "best" && recommendedNumber ? ".lucky" : ""}`;

const cells = (row, columns) => columns.map(({ key, text }) => element(key === "kind" ? "td.kind" : "td", {}, text(row)));

/** Paper cannot scroll, so the columns go on in further tables. */
function printedTables(rows, [first, ...others], view) {
  const count = Math.ceil(others.length / COLUMNS_ON_PAPER);
  const blocks = Map.groupBy(others, (_, i) => Math.floor((i * count) / others.length));
  return [...blocks.values()].map((block) => {
    const columns = [first, ...block];
    const lines = rows.map((row) => element(rowTag(row, view), {}, cells(row, columns)));
    return element("table", {}, table(columns.map(({ title }) => breakable(title)), lines));
  });
}

/** Keyed as in FindResultsRequest. `options` are the [filter, label] of a column that is no number to the reader. */
function columnsOf(view) {
  const names = view.measurements.map(({ name }) => name);
  const measurement = (name, i) => ({
    key: `measurement ${i}`,
    title: view.fit && name === "value" ? "sum of squares" : name,
    text: ({ measurements }) => (Number.isNaN(measurements[i]) ? "" : number(measurements[i], i ? 6 : 8)),
  });
  const parameter = (each) => {
    const labels = toldApart(each.choices, 24);
    return {
      key: `parameter ${each.column}`,
      title: each.name,
      exact: each.whole,
      options: labels.length ? labels.map((label, i) => [String(i), label]) : undefined,
      text: ({ x, json }) => labels[x[each.column]] ?? shortened(spelledOut(each, x[each.column], json), 24),
    };
  };
  const seconds = { key: "seconds", title: "Seconds", text: (row) => (row.seconds === undefined ? "" : number(row.seconds, 3)) };
  const best = view.front ? "on the front" : view.recommendedJson ? "best observed" : "best";
  const kindText = (kind) => ({ ...KIND_WORDS, best, feasible: hasLimits(view) ? "feasible" : "done" })[kind] ?? kind;
  const verdict = ({ number, kind, breaksLimit }) => {
    if (number === view.recommendedNumber) return kind === "feasible" ? "recommended" : `recommended, ${kindText(kind)}`;
    return kind === "coarse" && breaksLimit ? "coarse, infeasible" : kindText(kind);
  };
  return [
    { key: "number", title: "No.", exact: true, text: (row) => String(row.number) },
    { key: "kind", title: "Result", exact: true, options: kindOptions(view, kindText), text: verdict },
    ...names.map(measurement).filter((_, i) => names.indexOf(names[i]) === i),
    ...view.parameters.map(parameter),
    ...(view.lanes.length ? [seconds] : []),
  ];
}

function kindOptions(view, kindText) {
  const { sample, failureGroups } = view;
  const present = new Set(["best", "feasible", hasLimits(view) && "infeasible", failureGroups.length && "failed", ...sample.kinds]);
  const filter = (kind) => (kind === "feasible" ? `${KINDS.indexOf("best")}..${KINDS.indexOf(kind)}` : String(KINDS.indexOf(kind)));
  return [
    ...KINDS.filter((kind) => present.has(kind)).map((kind) => [filter(kind), kindText(kind)]),
    ...failureGroups.map(({ key, gist }) => [`cause ${key}`, `failed: ${shortened(gist || "no message", 50)}`]),
  ];
}

/** A Filter, or null. A lone number matches what would be shown as it. */
function filterFrom(text, { key: column, exact }) {
  if (column === "kind" && text.startsWith("cause ")) return filterFrom(text.slice(6), { key: "cause", exact });
  const [, sign, rest] = text.trim().replaceAll("−", "-").match(/^([<>]=?|[≤≥=]?)(.*)$/);
  const ends = rest.split(/\.\.| to /).map((end) => (end.trim() ? Number(end) : NaN));
  if (!ends.every(Number.isFinite) || ends.length > (sign ? 1 : 2)) return null;
  if (ends.length > 1) return { column, low: Math.min(...ends), high: Math.max(...ends) };
  const [end] = ends;
  const step = sign === "<" || sign === ">" ? Math.max(Number.MIN_VALUE, Math.abs(end) * Number.EPSILON) : 0;
  if (/[<≤]/.test(sign)) return { column, high: end - step };
  if (/[>≥]/.test(sign)) return { column, low: end + step };
  const rounding = exact ? 0 : 10 ** Math.floor(Math.log10(Math.abs(end))) * 5e-6;
  return { column, low: end - rounding, high: end + rounding };
}

/** What FindResults would answer, of rows that are in its default order. */
function findAmong(rows, { filters, sortBy, descending, skip, count }) {
  const cell = (row, column) => {
    const [family, place] = column.split(" ");
    return { kind: KINDS.indexOf(row.kind), measurement: row.measurements[place], parameter: row.x[place] }[family] ?? row[family] ?? NaN;
  };
  const passes = (row) => filters.every(({ column, low = -Infinity, high = Infinity }) => cell(row, column) >= low && cell(row, column) <= high);
  const key = (row) => (Number.isNaN(cell(row, sortBy)) ? Infinity : (descending ? -1 : 1) * cell(row, sortBy));
  const found = rows.filter(passes);
  if (sortBy) found.sort((a, b) => key(a) - key(b) || a.number - b.number);
  return { found: found.length, rows: found.slice(skip, skip + count) };
}
