// A uPlot chart that fills its element, and can be read point by point with the pointer or the
// arrow keys.

const FONT = "11px Inter, system-ui, sans-serif";
const MARGIN = 0.025;
const REACH = 30; // in pixels, between the pointer and a point

const color = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

const dots = (name, size) => ({
  stroke: () => color(name),
  paths: () => null,
  points: { show: true, size, width: 0, fill: () => color(name) },
});

/** For results that are only a sign of the objective. */
const rings = (name) => ({ ...dots(name), points: { show: true, size: 5, width: 1, fill: "transparent" } });

const SERIES = {
  early: dots("early", 5),
  late: dots("dot", 5),
  infeasible: dots("warn", 4),
  coarse: rings("teal"),
  coarseInfeasible: rings("warn"),
  stopped: rings("violet"),
  related: rings("soft"),
  failed: dots("bad", 5),
  front: dots("accent", 7),
  curve: {
    stroke: () => color("accent"),
    width: 2.25,
    spanGaps: true,
    paths: uPlot.paths.stepped({ align: 1 }),
    points: { show: false },
  },
  best: { ...dots("card", 12), points: { show: true, size: 12, width: 2, fill: () => color("good") } },
  picked: { ...dots("card", 12), points: { show: true, size: 14, width: 2, fill: () => color("text") } },
};

/**
 * A scene has scales `x` and `y`, and optionally `series` (lists of [x, y] by the names above),
 * `draw` (for anything else) and `targets` ({ x, y, text() }). All places run from 0 to 1.
 * A target with `pick()` is picked by a click, a tap or a key; keys start from the `current` one.
 */
class Chart {
  static all = new Set();
  static onlyInView = true; // a live page would otherwise draw every chart at every refresh

  constructor(node, label, options = {}) {
    Object.assign(this, { node, options, scene: null, due: null, visible: false, chosen: -1 });
    this.ring = element("div.ring", { hidden: "" });
    this.tip = element("div.tip", { hidden: "", role: "status" });
    node.tabIndex = 0;
    node.role = "group";
    node.ariaLabel = `${label}. The arrow keys step through it.`;
    node.append(this.tip);
    node.addEventListener("keydown", (event) => this.step(event));
    node.addEventListener("blur", () => this.choose(-1));
    node.addEventListener("pointerleave", ({ pointerType }) => pointerType === "touch" || this.choose(-1));
    this.observers = [
      new ResizeObserver(() => this.render()),
      new IntersectionObserver((entries) => this.appear(entries.at(-1)), { rootMargin: "200px" }),
    ];
    for (const observer of this.observers) observer.observe(node);
    Chart.all.add(this);
  }

  /** Takes a function that makes the scene, or words to show instead. */
  show(scene) {
    const empty = typeof scene === "string";
    if (empty) this.node.dataset.empty = scene;
    else delete this.node.dataset.empty;
    this.due = empty ? null : scene;
    if (empty) this.scene = null;
    queueMicrotask(() => this.render()); // once the rest of the page has changed, and with it the size
  }

  appear({ isIntersecting }) {
    this.visible = isIntersecting;
    this.render();
  }

  render(anyway = !Chart.onlyInView) {
    const size = { width: this.node.clientWidth, height: this.node.clientHeight };
    if (!(this.visible || anyway) || !size.width || !(this.due || this.scene)) return;
    this.scene = this.due?.() ?? this.scene;
    this.due = null;
    this.plot ??= this.create(size);
    this.plot.batch(() => {
      this.plot.setSize(size);
      this.plot.setData(aligned(this.scene.series ?? {}));
    });
  }

  create(size) {
    const { padding = [8, (plot) => this.roomForLastLabel(plot), 0, 0], grid = true, yAxis = true, xMargin = MARGIN, yMargin = MARGIN } = this.options;
    const range = (margin) => () => [-margin, 1 + margin];
    const labelWidth = (_, labels) => 14 + 6.4 * Math.max(5, ...(labels ?? []).map((text) => text.length));
    const settings = {
      ...size,
      padding,
      legend: { show: false },
      cursor: { show: false },
      scales: { x: { time: false, range: range(xMargin) }, y: { range: range(yMargin) } },
      series: [{}, ...Object.values(SERIES)],
      axes: [
        { ...this.axis("x", grid), size: this.options.xHeight ?? 30 },
        { ...this.axis("y", grid), size: this.options.yWidth ?? labelWidth, show: yAxis },
      ],
      hooks: { drawClear: [paintGround], draw: [(plot) => this.drawRest(plot)] },
    };
    const plot = new uPlot(settings, aligned({}), this.node);
    plot.over.append(this.ring);
    plot.over.addEventListener("pointermove", (event) => this.choose(this.nearest(event)));
    // uPlot keeps clicks that follow a move of the mouse from its own elements.
    this.node.addEventListener("click", (event) => this.pick(this.nearest(event)), true);
    return plot;
  }

  ticks(plot, name) {
    const room = name === "x" ? plot.width / 80 : plot.height / 34;
    return this.scene?.[name].ticks(Math.max(2, Math.floor(room))) ?? [];
  }

  roomForLastLabel(plot) {
    const [place, label] = this.ticks(plot, "x").at(-1) ?? [0, ""];
    return Math.max(14, 3.5 * label.length - (1 - place) * (plot.width - 80));
  }

  axis(name, grid) {
    const ticks = (plot) => this.ticks(plot, name);
    return {
      font: FONT,
      gap: 3,
      space: 1,
      stroke: () => color("soft"),
      grid: { show: grid, stroke: () => color("grid"), width: 1 },
      ticks: { show: false, size: 0 },
      splits: (plot) => ticks(plot).map(([place]) => place),
      values: (plot) => ticks(plot).map(([, label]) => label),
    };
  }

  /** Lets the scene draw in CSS pixels. */
  drawRest(plot) {
    const { ctx } = plot;
    const pixel = (axis) => (place) => plot.valToPos(place, axis, true) / uPlot.pxRatio;
    ctx.save();
    ctx.scale(uPlot.pxRatio, uPlot.pxRatio);
    this.scene?.draw?.(ctx, pixel("x"), pixel("y"));
    ctx.restore();
  }

  nearest({ clientX, clientY }) {
    const { left, top } = this.plot.over.getBoundingClientRect();
    const [offsetX, offsetY] = [clientX - left, clientY - top];
    let [found, least] = [-1, REACH];
    this.scene?.targets.forEach(({ x, y }, index) => {
      const distance = Math.hypot(this.plot.valToPos(x, "x") - offsetX, this.plot.valToPos(y, "y") - offsetY);
      if (distance < least) [found, least] = [index, distance];
    });
    return found;
  }

  step(event) {
    const sideways = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (sideways && event.shiftKey) this.node.parentNode.scrollBy(200 * sideways, 0);
    const last = (this.scene?.targets.length ?? 0) - 1;
    const from = this.chosen < 0 ? (this.scene?.targets.findIndex(({ current }) => current) ?? -1) : this.chosen;
    const previous = from < 0 ? last : Math.max(0, from - 1);
    const next = Math.min(last, from + 1);
    const index = { ArrowLeft: previous, ArrowRight: next, Home: 0, End: last, Escape: -1 }[event.key];
    if (index === undefined || event.altKey || event.shiftKey) return;
    event.preventDefault();
    this.pick(index);
    this.ring.scrollIntoView({ block: "nearest", inline: "nearest" });
    this.choose(index);
  }

  pick(index) {
    this.scene?.targets[index]?.pick?.();
    this.choose(index);
  }

  choose(index) {
    const target = this.scene?.targets[(this.chosen = index)];
    this.ring.hidden = this.tip.hidden = !target;
    if (!target) return;
    this.ring.style.left = `${this.plot.valToPos(target.x, "x")}px`;
    this.ring.style.top = `${this.plot.valToPos(target.y, "y")}px`;
    this.tip.textContent = target.text();
    const [ring, tip] = [this.ring, this.tip].map((node) => node.getBoundingClientRect());
    const fitsRight = ring.right + tip.width + 24 < innerWidth;
    this.tip.style.left = `${Math.max(4, fitsRight ? ring.right + 8 : ring.left - tip.width - 8)}px`;
    this.tip.style.top = `${Math.max(4, Math.min(ring.bottom + 4, innerHeight - tip.height - 4))}px`;
  }

  close() {
    for (const observer of this.observers) observer.disconnect();
    this.plot?.destroy();
    Chart.all.delete(this);
  }
}

/** A grid with a titled chart for each of some parameters. */
class SmallCharts {
  constructor(node) {
    Object.assign(this, { node, charts: [] });
  }

  show(parameters, sceneOf) {
    const names = JSON.stringify(parameters.map(({ name }) => name));
    if (names !== this.names) {
      this.names = names;
      for (const chart of this.charts) chart.close();
      this.charts = parameters.map(({ name }) => new Chart(element("div.chart"), name));
      const titled = ({ name }, i) => element("div", {}, this.charts[i].node, element("h3", {}, breakable(name)));
      this.node.replaceChildren(...parameters.map(titled));
    }
    parameters.forEach((parameter, i) => this.charts[i].show(() => sceneOf(parameter)));
  }
}

/** The two menus that choose a chart's axes. Choosing the other one's swaps them. */
class AxisPair {
  constructor(across, up, onChange) {
    this.menus = [find(across), find(up)];
    this.menus.forEach((menu, side) =>
      menu.addEventListener("input", () => {
        const place = Number(menu.value);
        onChange(this.places[1 - side] === place ? this.places.toReversed() : this.places.with(side, place));
      }),
    );
  }

  show(names, places) {
    this.places = places;
    this.menus.forEach((menu, side) => {
      fill(menu, toldApart(names, 24).map((label, value) => element("option", { value }, label)));
      menu.value = places[side];
    });
  }
}

/** Viewers of a PDF darken the thin lines of a transparent picture. */
function paintGround({ ctx }) {
  ctx.save();
  ctx.fillStyle = color("card");
  ctx.fillRect(0, 0, ctx.canvas.width, ctx.canvas.height);
  ctx.restore();
}

/** uPlot wants one sorted column of x, with a column of y or null for each series. */
function aligned(series) {
  const names = Object.keys(SERIES);
  const points = names.flatMap((name) => (series[name] ?? []).map(([x, y]) => ({ name, x, y })));
  points.push({ x: 0 }, { x: 1 });
  points.sort((a, b) => a.x - b.x);
  return [points.map(({ x }) => x), ...names.map((name) => points.map((p) => (p.name === name ? p.y : null)))];
}
