/* The account of a job or a process: where its time went, and what its hottest functions did. */
import { place } from "./code.js";
import { html } from "./dom.js";
import { coreTime, flops, percent, sentence } from "./format.js";
import { roofline } from "./roofline.js";
import { estimate, measured, mixBar, originTag, quiet, shares, swatch } from "./widgets.js";

/**
 * @typedef {import("./api.js").Account} Account
 * @typedef {import("./api.js").HotFunction} HotFunction
 */

const NOTABLE_SHARE = 0.005;

/** @type {Record<string, [label: string, meaning: string]>} */
const ACTIVITIES = {
	vector: ["Vector code", "floating-point and SIMD loops"],
	other: ["Other code", "work that the vector units have no part in"],
	kernel: ["Kernel", "system calls and page faults"],
	unobserved: ["Unobserved", "ran, but gave no sample"],
	waiting: ["Waiting", "busy, but only waiting for another thread or process"],
	idle: ["Idle", "cores that were given and not used"],
};

/** @param {Account} account */
function activityBands({ activity_seconds: seconds }) {
	return Object.entries(ACTIVITIES).map(([activity, [label]]) =>
		({ name: `activity-${activity}`, label, activity, value: seconds[activity] || 0 }));
}

/**
 * Small enough for the line of a job's name.
 * @param {Account} account
 */
export function accountBar(account) {
	return mixBar(activityBands(account));
}

/**
 * Where most of an activity's time goes, or else what the activity is.
 * @param {Account} account
 * @param {string} activity
 */
function mostIn({ functions }, activity) {
	const hottest = activity !== "kernel" && functions.find(each => each.activity === activity);

	return hottest ? ["most in ", ...placeAndCaller(hottest)] : [quiet(ACTIVITIES[activity][1])];
}

/** @param {HotFunction} hot */
function placeAndCaller(hot) {
	const caller = hot.caller && hot.caller.function !== hot.function && hot.caller;

	return [hot.activity === "kernel" ? "Linux" : place({ ...hot, offset: hot.function ? null : hot.offset }),
		caller && ", called from ", caller && place(caller)];
}

/**
 * The bar, and a line for each of its parts. Only idle time can be exact: samples divide the rest.
 * @param {Account} account
 */
export function accountFigure(account) {
	const bands = activityBands(account), parts = shares(bands);

	return html("div", { class: "account" }, mixBar(bands), html("ul", {}, ...bands.map(band => {
		const part = parts.find(each => each.name === band.name);
		const source = band.activity === "idle" ? "counted" : "estimated";

		return part !== undefined && part.value >= NOTABLE_SHARE && html("li", { "data-key": band.activity },
			html("span", {}, swatch(band.name), " ", band.label), measured(percent(part.value), source),
			quiet(coreTime(band.value)), html("span", {}, ...mostIn(account, band.activity)));
	})));
}

/**
 * How far to trust a figure of FLOPs.
 * @param {import("./api.js").Trust} trust
 */
export function trustNote({ source, coverage, error }) {
	const isEstimate = source === "estimated" && coverage !== null && error !== null;

	return [originTag(source === "counted"),
		isEstimate && quiet(` ±${Math.ceil(100 * error)}%, from ${percent(coverage)} of the arithmetic`)];
}

/**
 * A rate of FLOPs with its share of the peak, or why there is none.
 * @param {?import("./api.js").Operations} operations
 * @param {(operations: import("./api.js").Operations) => [rate: number, share: ?number, of: string]} rateOf
 */
export function arithmeticWords(operations, rateOf) {
	if (!operations || operations.flops === null)
		return [quiet(sentence(["Not known", operations && operations.reason].filter(Boolean).join(": ")))];

	const [rate, share, of] = rateOf(operations), { source } = operations;
	return [measured(flops(rate), source), share !== null && ", ",
		share !== null && measured(percent(share), source), share !== null && ` of the peak of ${of}`,
		html("div", {}, ...trustNote(operations))];
}

/**
 * @param {HotFunction} hot
 * @param {number} index
 */
function functionItem(hot, index) {
	const rate = hot.flops_per_cpu_second;

	return html("li", {}, quiet(`${index + 1}.`), estimate(percent(hot.time_share)),
		html("div", {}, ...placeAndCaller(hot),
			quiet(` · ${ACTIVITIES[hot.activity][0].toLowerCase()}`),
			Boolean(rate) && quiet(", ", estimate(flops(Number(rate))), " on a core")));
}

/**
 * The list numbers the points of the roofline. There is nothing for a client that sees no names.
 * @param {Account} account
 * @param {import("./api.js").Status} status
 */
export function hottestFunctions({ functions }, status) {
	return functions.length > 0 && html("div", { class: "hottest" },
		html("h3", {}, "Hottest functions"),
		html("ol", {}, ...functions.map(functionItem)),
		roofline(functions, status.arithmetic.peak_flops_per_core));
}
