// The ticks of the time axis.

const TICK_PIXELS = 110;
/** @type {[number, string][]} */
const UNITS = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"], [1, "ns"]];

/**
 * @param {number} ns A multiple of `step`.
 * @param {number} step
 * @param {number} largest Chooses the unit.
 * @returns {string}
 */
function label(ns, step, largest) {
  const [size, unit] = UNITS.find(([size]) => size <= largest) ?? [1, "ns"];
  return `${(ns / size).toFixed(Math.max(0, Math.ceil(Math.log10(size / step) - 1e-9)))} ${unit}`;
}

/**
 * Far into a trace, ticks count from an origin, which keeps their labels short.
 * @param {number} from
 * @param {number} to
 * @param {number} width
 * @returns {{ origin: string, ticks: [time: number, label: string][] }}
 */
export function ruler(from, to, width) {
  const least = Math.max(1, ((to - from) * TICK_PIXELS) / width);
  const decade = 10 ** Math.floor(Math.log10(least));
  const step = decade * ([1, 2, 5].find((factor) => factor * decade >= least) ?? 10);
  const block = decade * 1000;
  const origin = Math.max(0, Math.floor(from / block) * block);
  const first = Math.ceil(Math.max(0, from) / step);
  const times = Array.from({ length: Math.max(0, Math.floor(to / step) - first + 1) }, (_, at) => (first + at) * step);
  return {
    origin: origin ? `${label(origin, block, origin)} +` : "",
    ticks: times.map((time) => [time, label(time - origin, step, to - origin)]),
  };
}
