/* A roofline: each function by its FLOP/s on one core and its FLOPs for each byte, under the core's
 * peaks. Both axes are logarithmic. The bytes are all that it loads and stores, from whichever level
 * of memory, so no one bandwidth is a roof. The slopes show what a function's place amounts to. */
import { html, svg } from "./dom.js";
import { flops, scaled } from "./format.js";
import { originTag, quiet } from "./widgets.js";

/**
 * @typedef {{low: number, high: number, at: (value: number) => number}} Axis In powers of ten.
 * @typedef {{number: number, intensity: number, rate: number, share: number}} Point
 */

const WIDTH = 400;
const HEIGHT = 210;
const MARGIN = { left: 44, right: 14, top: 10, bottom: 37 };
const BANDWIDTHS = [1e9, 1e10, 1e11];

/**
 * @param {number[]} values That it must hold.
 * @param {number} from Pixels.
 * @param {number} to
 * @returns {Axis}
 */
function axis(values, from, to) {
	const low = Math.floor(Math.log10(Math.min(...values) / 1.3));
	const high = Math.ceil(Math.log10(Math.max(...values) * 1.3));

	return { low, high, at: value => from + (to - from) * (Math.log10(value) - low) / (high - low) };
}

/** @param {Axis} range */
function ticks({ low, high }) {
	return Array.from({ length: high - low + 1 }, (_, index) => Number(`1e${low + index}`));
}

/**
 * @param {Axis} x
 * @param {Axis} y
 */
function grid(x, y) {
	const left = MARGIN.left, right = WIDTH - MARGIN.right, bottom = HEIGHT - MARGIN.bottom;

	return svg("g", {},
		svg("path", { class: "grid", d: ticks(y).map(value => `M${left},${y.at(value)}H${right}`).join("") }),
		...ticks(y).map(value =>
			svg("text", { class: "level", x: left - 6, y: y.at(value) + 4 }, scaled(value))),
		...ticks(x).map(value =>
			svg("text", { class: "time", x: x.at(value), y: bottom + 17 }, String(value))),
		svg("text", { class: "time", x: (left + right) / 2, y: HEIGHT - 3 }, "FLOPs for each byte"));
}

/**
 * Where a function moves this many bytes a second.
 * @param {number} bandwidth
 * @param {Axis} x
 * @param {Axis} y
 * @param {number} peak
 */
function slope(bandwidth, x, y, peak) {
	const from = Math.max(10 ** x.low, 10 ** y.low / bandwidth);
	const to = Math.min(10 ** x.high, peak / bandwidth);
	const point = (/** @type {number} */ intensity) => `${x.at(intensity)},${y.at(intensity * bandwidth)}`;

	return from < to && svg("g", { class: "slope" }, svg("path", { d: `M${point(from)}L${point(to)}` }),
		svg("text", { x: x.at(from) + 16, y: y.at(from * bandwidth) - 2 }, `${scaled(bandwidth)}B/s`));
}

/**
 * @param {string} label
 * @param {number} peak
 * @param {Axis} y
 * @param {number} shift Of the label from the line, in pixels.
 */
function roof(label, peak, y, shift) {
	return svg("g", { class: "roof" },
		svg("path", { d: `M${MARGIN.left},${y.at(peak)}H${WIDTH - MARGIN.right}` }),
		svg("text", { x: MARGIN.left + 4, y: y.at(peak) + shift },
			`Peak in ${label} precision, ${flops(peak)}`));
}

/**
 * Its area grows with the function's share of the time.
 * @param {Point} point
 * @param {Axis} x
 * @param {Axis} y
 */
function dot({ number, intensity, rate, share }, x, y) {
	return svg("g", { class: "dot" },
		svg("title", {}, `About ${flops(rate)}, at ${intensity.toPrecision(2)} FLOPs for each byte`),
		svg("circle", { cx: x.at(intensity), cy: y.at(rate), r: 7 + 5 * Math.sqrt(share) }),
		svg("text", { x: x.at(intensity), y: y.at(rate) + 4 }, String(number)));
}

/**
 * @param {import("./api.js").HotFunction[]} functions
 * @param {{f64: ?number, f32: ?number}} peaks
 */
export function roofline(functions, { f64, f32 }) {
	const points = functions.map((each, index) => ({
		number: index + 1, intensity: each.flops_per_byte || 0, rate: each.flops_per_cpu_second || 0,
		share: each.time_share,
	})).filter(point => point.intensity > 0 && point.rate > 0);

	if (points.length === 0 || !f64 || !f32)
		return null;

	const x = axis([0.1, 5, ...points.map(point => point.intensity)], MARGIN.left, WIDTH - MARGIN.right);
	const y = axis([f64 / 30, f32, ...points.map(point => point.rate)], HEIGHT - MARGIN.bottom, MARGIN.top);
	return html("figure", { class: "roofline" },
		html("figcaption", {}, "FLOP/s on one core ", originTag(false)),
		svg("svg", { class: "chart", viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img" },
			grid(x, y), ...BANDWIDTHS.map(bandwidth => slope(bandwidth, x, y, f32)),
			roof("single", f32, y, -3), roof("double", f64, y, 11),
			...points.reverse().map(point => dot(point, x, y))),
		quiet("Each dot is the function with that number. Higher is faster. The dotted lines show how many " +
			"bytes it loads and stores in a second."));
}
