// Scales map data to 0..1, so that values near 1e-300 or 1e300 draw as well as any other.
// Each has place(value), and ticks(room): at most about that many [place, label] pairs.

const whole = (number) => Math.round(number).toLocaleString("en-US");
const percent = (share) => `${Math.round(100 * share)}%`;
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;

// With the time zone, as a report may be read anywhere.
const CLOCK = { hour: "2-digit", minute: "2-digit", timeZoneName: "short" };
const timeOfDay = (moment) => new Date(moment).toLocaleTimeString("en-GB", CLOCK);
const dateAndTime = (moment) => new Date(moment).toLocaleString("en-GB", { year: "numeric", month: "long", day: "numeric", ...CLOCK });

function number(value, digits = 6) {
  const size = Math.abs(value);
  const rounded = Number(value.toPrecision(digits));
  const plain = size === 0 || (size >= 1e-3 && size < 1e6);
  return plain ? String(rounded) : rounded.toExponential().replace("e+", "e");
}

const TIME_UNITS = [["d", 86400], ["h", 3600], ["min", 60], ["s", 1]];

function duration(seconds) {
  if (seconds > 0 && seconds < 0.1) return `${number(1000 * seconds, 3)} ms`;
  if (seconds < 60) return `${number(seconds, 3)} s`;
  const place = TIME_UNITS.findIndex(([, size]) => seconds >= size);
  const [[unit, size], [smallUnit, smallSize]] = TIME_UNITS.slice(place);
  const count = Math.round(seconds / smallSize) * smallSize;
  const rest = (count % size) / smallSize;
  return `${Math.floor(count / size)} ${unit}${rest ? ` ${rest} ${smallUnit}` : ""}`;
}

/** The least of 1, 2, 5, 10, ... that is at least `least`. */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

function linearScale(low, high, { step = roundStep, label } = {}) {
  const half = high / 2 - low / 2 || 0.5;
  const place = (value) => (value / 2 - low / 2) / half;
  const ticks = (room) => {
    const size = step((half / room) * 2);
    const digits = Math.min(17, 2 + Math.ceil(Math.log10(Math.max(-low, high, size) / size)));
    const values = Array.from({ length: room + 2 }, (_, i) => (Math.ceil(low / size) + i) * size);
    const inside = [...new Set(values)].filter((value) => place(value) <= 1 + 1e-9);
    if (inside.length < 2 && room < 6) return ticks(room + 1); // one tick gives no scale
    return inside.map((value) => [place(value), label ? label(value) : number(value, digits)]);
  };
  return { place, ticks };
}

const wholeStep = (least) => Math.max(1, roundStep(least));
const countScale = (low, high) => linearScale(low, high, { step: wholeStep, label: whole });

function timeScale(low, high) {
  const steps = [15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200];
  const step = (least) =>
    least <= 10 ? roundStep(least) : (steps.find((s) => s >= least) ?? 86400 * wholeStep(least / 86400));
  return linearScale(low, high, { step, label: duration });
}

function logScale(low, high, options) {
  const [first, last] = [Math.log10(low), Math.log10(high)];
  const place = (value) => (Math.log10(Math.max(value, 0)) - first) / (last - first || 1);
  const at = (values) => values.map((value) => [place(value), number(value)]);
  const ticks = (room) => {
    if (last - first < 1) {
      return linearScale(low, high, options).ticks(room).map(([t, label]) => [place(low + t * (high - low)), label]);
    }
    const powers = linearScale(Math.floor(first), last, { step: wholeStep, label: String }).ticks(room + 1);
    const factors = 3 * (last - first) <= room ? [1, 2, 5] : last - first < 2 ? [1, 3] : [1];
    const values = powers.flatMap(([, power]) => factors.map((factor) => Number(`${factor}e${power}`)));
    return at(values).filter(([t]) => t > -1e-9 && t < 1 + 1e-9);
  };
  return { place, ticks };
}

/** What lies beyond the axis goes on its edge. `worst` is the edge for failures. */
function valueScale(axis, maximize) {
  const { place, ticks } = (axis.kind === "linear" ? linearScale : logScale)(axis.low, axis.high);
  const size = (value) => (axis.kind !== "gap" ? value : maximize ? axis.origin - value : value - axis.origin);
  const worst = maximize && axis.kind !== "gap" ? 0 : 1;
  const holds = (value) => size(value) >= axis.low && size(value) <= axis.high;
  return { place: (value) => Math.min(1, Math.max(0, place(size(value)))), ticks, holds, worst };
}

const LETTERS = new Intl.Segmenter();
const lettersOf = (text) => [...LETTERS.segment(text)].map(({ segment }) => segment);

/** Long names often differ only at their ends, so the middle goes. */
function shortened(text, length) {
  if (text.length <= length) return text;
  const letters = lettersOf(text);
  if (letters.length <= length) return text;
  return [...letters.slice(0, (length - 1) / 2), "…", ...letters.slice(-Math.floor(length / 2))].join("");
}

/** Shortened. Names that would look alike keep what differs, or else get their numbers. */
function toldApart(names, length) {
  const labels = new Map(names.map((name) => [name, shortened(name, length)]));
  const numbered = (name) => `${shortened(name, Math.max(3, length - 3))}#${names.indexOf(name) + 1}`;
  for (const way of [ownWords, fromDifference, numbered]) {
    for (const twins of Map.groupBy(labels.keys(), (name) => labels.get(name)).values()) {
      if (twins.length > 1) for (const name of twins) labels.set(name, shortened(way(name, twins, length), length));
    }
  }
  return names.map((name) => labels.get(name));
}

const wordsOf = (name) => name.split(/[\s_./…-]+|(?<=[a-z])(?=[A-Z])/);

/** Those that some twin lacks and, if there is room, the first and the last. */
function ownWords(name, twins, length) {
  const words = wordsOf(name);
  const own = words.filter((word) => twins.some((twin) => !wordsOf(twin).includes(word)));
  if (!own.length) return name;
  const framed = [...new Set([words[0], ...own, words.at(-1)])].join("…");
  return framed.length <= length ? framed : own.join("…");
}

function fromDifference(name, twins, length) {
  const letters = lettersOf(name);
  const differs = letters.findIndex((_, end) => !twins.every((twin) => twin.startsWith(letters.slice(0, end + 1).join(""))));
  const start = (differs < 0 ? letters.length - 1 : differs) - Math.floor(length / 8);
  return start > 0 ? `…${letters.slice(start).join("")}` : name;
}

function parameterScale({ low, high, log, whole, choices }) {
  if (!choices.length) return (log ? logScale : linearScale)(low, high, whole ? { step: wholeStep } : {});
  const place = (index) => (index + 0.5) / choices.length;
  const ticks = (room, longest = Infinity) => {
    const every = Math.ceil(choices.length / (room + 2));
    const length = Math.max(6, Math.min(longest, Math.floor((10 * room * every) / choices.length)));
    return toldApart(choices, length).map((label, i) => [place(i), label]).filter((_, i) => i % every === 0);
  };
  return { place, ticks };
}

/** With as many digits as a narrow range calls for. */
function parameterText({ choices, low, high, unnamedChoices }, x) {
  if (Number.isNaN(x)) return "inactive";
  if (unnamedChoices) return `choice ${x + 1} of ${high + 1}`;
  return choices[x] ?? number(x, Math.min(16, Math.max(6, 4 + Math.ceil(Math.log10(Math.abs(x) / (high - low))) || 6)));
}
