/* One chart over time, as SVG: stacked steps, axes, marks and a cursor. */
import { svg } from "./dom.js";
import { clock } from "./format.js";
import { sum } from "./mix.js";

/**
 * @typedef {{start: number, end: number, bands: import("./mix.js").Band[]}} Step
 *     Every step of a chart has the same bands. Time without a step stays blank.
 * @typedef {{time: number, state: string, symbol: string, label: string}} Flag
 * @typedef {{start: number, end: number, width: number, flags: Flag[], starts: number[],
 *     cursor: ?number}} Frame What the charts of a page share. The width is in pixels.
 * @typedef {{x: (time: number) => number, y: (value: number) => number}} Scales
 */

const HEIGHT = 180;
const MARGIN = { left: 46, right: 8, top: 22, bottom: 30 };
const TIME_TICKS = [60, 120, 300, 600, 900, 1800];
const TICK_PIXELS = 70;
const LETTER_PIXELS = 7;
const SYMBOL_PIXELS = 12;

/** @param {number} width Of the whole chart, which may have no room for its margins. */
function plotWidth(width) {
	return Math.max(width - MARGIN.left - MARGIN.right, 1);
}

/**
 * Null in the margins.
 * @param {Frame} frame
 * @param {number} x Pixels from the chart's left edge.
 */
export function timeAt({ start, end, width }, x) {
	const share = (x - MARGIN.left) / plotWidth(width);

	return share >= 0 && share <= 1 ? start + (end - start) * share : null;
}

/**
 * Round values from 0 to just past peak.
 * @param {number} peak
 */
function valueTicks(peak) {
	const power = 10 ** Math.floor(Math.log10(peak / 4));
	const step = power * ([1, 2, 2.5, 5].find(each => each * power * 4.4 >= peak) || 10);

	return Array.from({ length: Math.ceil(peak / step - 0.1) + 1 }, (_, index) => index * step);
}

/**
 * @param {Frame} frame
 * @param {Scales} scales
 */
function timeAxis({ start, end }, { x }) {
	const step = TIME_TICKS.find(each => x(start + each) - x(start) >= TICK_PIXELS) || 1800;
	const labels = [];

	for (let time = Math.ceil(start / step) * step; time < end && x(time) < x(end) - 10; time += step)
		labels.push(svg("text", { class: "time", x: x(time), y: HEIGHT - 4 }, clock(time).slice(0, 5)));
	return labels;
}

/**
 * Splits steps where time is missing between them.
 * @param {Step[]} steps
 */
function runsOf(steps) {
	/** @type {Step[][]} */
	const runs = [];

	steps.forEach((step, index) => {
		if (index === 0 || step.start > steps[index - 1].end)
			runs.push([]);
		runs[runs.length - 1].push(step);
	});
	return runs;
}

/**
 * The outline of one band over an unbroken run of steps.
 * @param {Step[]} run
 * @param {number} band
 * @param {Scales} scales
 */
function outline(run, band, { x, y }) {
	const edge = (/** @type {number} */ below) => run.flatMap(step => {
		const level = y(sum(step.bands.slice(0, below).map(each => each.value)));
		return [`${x(step.start)},${level}`, `${x(step.end)},${level}`];
	});

	return `M${[...edge(band + 1), ...edge(band).reverse()].join(" ")}Z`;
}

/**
 * @param {Step[]} steps
 * @param {Scales} scales
 */
function areas(steps, scales) {
	const runs = runsOf(steps);

	return (steps.length ? steps[0].bands : []).map(({ name }, band) =>
		steps.some(step => step.bands[band].value > 0) && svg("path", {
			class: `band band-${name}`,
			d: runs.map(run => outline(run, band, scales)).join(""),
		}));
}

/**
 * Of flags that would overlap, the first is kept. A label that has no room is left out.
 * @param {Frame} frame
 * @param {Scales} scales
 */
function flags(frame, { x, y }) {
	/** @type {Flag[]} */
	const kept = [];

	for (const flag of frame.flags)
		if (kept.every(each => Math.abs(x(each.time) - x(flag.time)) >= SYMBOL_PIXELS))
			kept.push(flag);
	return kept.map(({ time, state, symbol, label }) => {
		const next = Math.min(frame.width, ...kept.map(each => x(each.time)).filter(at => at > x(time)));

		return svg("g", { class: `flag ${state}` },
			svg("path", { d: `M${x(time)},${MARGIN.top - 6}V${y(0)}` }),
			svg("text", { class: "symbol", x: x(time), y: MARGIN.top - 9 }, symbol),
			next - x(time) > label.length * LETTER_PIXELS + SYMBOL_PIXELS &&
				svg("text", { x: x(time) + 8, y: MARGIN.top - 9 }, label));
	});
}

/**
 * Between the axis and its labels, so that it hides neither those nor the flag of a finding.
 * @param {Frame} frame
 * @param {Scales} scales
 */
function restarts({ starts }, { x, y }) {
	return starts.map(time => svg("g", { class: "flag start" },
		svg("path", { d: `M${x(time)},${MARGIN.top}V${y(0) + 3}` }),
		svg("text", { class: "symbol", x: x(time), y: y(0) + 13 }, "↻")));
}

/**
 * @param {Frame} frame
 * @param {Step[]} steps
 * @param {number} least The value axis reaches at least this far.
 * @param {(value: number) => string} label
 */
export function chart(frame, steps, least, label) {
	const { start, end, width, cursor } = frame;
	const peak = Math.max(least, ...steps.map(step => sum(step.bands.map(band => band.value))));
	const ticks = valueTicks(peak);
	const top = Math.max(peak, ...ticks);
	const tenths = (/** @type {number} */ pixels) => Math.round(pixels * 10) / 10;
	/** @type {Scales} */
	const scales = {
		x: time => tenths(MARGIN.left + plotWidth(width) * Math.max(time - start, 0) / (end - start)),
		y: value => tenths(MARGIN.top + (HEIGHT - MARGIN.top - MARGIN.bottom) * (1 - value / top)),
	};
	const { x, y } = scales;

	return svg("svg", { "class": "chart", "height": HEIGHT, "aria-hidden": "true" },
		svg("path", {
			class: "grid",
			d: ticks.map(value => `M${x(start)},${y(value)}H${x(end)}`).join(""),
		}),
		svg("g", {}, ...ticks.map(value =>
			svg("text", { class: "level", x: MARGIN.left - 6, y: y(value) + 4 }, label(value)))),
		svg("g", {}, ...timeAxis(frame, scales)),
		svg("g", {}, ...areas(steps, scales)),
		svg("g", {}, ...restarts(frame, scales), ...flags(frame, scales)),
		cursor !== null && svg("path", { class: "cursor", d: `M${x(cursor)},${MARGIN.top}V${y(0)}` }));
}
