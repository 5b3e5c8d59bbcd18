/* Every CPU as a cell, shaded by one measure and carrying its number, and one CPU in detail. */
import { byId, html, on, show } from "./dom.js";
import { duration, flops, percent, scaled } from "./format.js";
import { busyTime, observedTime, vectorTime, wideTime, widthBands } from "./mix.js";
import { isUp } from "./overview.js";
import { choices, estimate, mixFigure, originTag, quiet } from "./widgets.js";

/**
 * @typedef {import("./feed.js").Model} Model
 * @typedef {import("./rates.js").CpuRates} CpuRates
 * @typedef {{label: string, counted: boolean, of: (rates: CpuRates) => ?number}} Measure
 * @typedef {{measure: Measure, full: number, figure: (value: number) => string}} Scale
 */

const FEW_CPUS = 16; /* Up to here, each cell has room for its CPU's name. */
const SHADES = 5;

/**
 * Samples come in lumps, so a full CPU can seem to have run for longer than there was time.
 * @param {(mix: import("./mix.js").Mix) => number} part
 */
function sampledShare(part) {
	return (/** @type {CpuRates} */ { cpu, mix }) => {
		if (!mix || !cpu.sampled || (observedTime(mix) < 0.001 && busyTime(mix) > 0.1))
			return null;
		return part(mix) / Math.max(busyTime(mix), 1);
	};
}

/** @type {Record<string, Measure>} */
const MEASURES = {
	vector: { label: "Vector", counted: false, of: sampledShare(vectorTime) },
	wide: { label: "256-bit+", counted: false, of: sampledShare(wideTime) },
	busy: { label: "Busy", counted: false, of: ({ mix }) => mix && Math.min(busyTime(mix), 1) },
	unobserved: {
		label: "Unobserved",
		counted: false,
		of: ({ mix }) => mix && Math.min(mix.classes.unobserved || 0, 1),
	},
	flops: {
		label: "FLOP/s",
		counted: true,
		of: ({ counts }) => counts.has("flops") ? Number(counts.get("flops")) : null,
	},
	coverage: { label: "Coverage", counted: true, of: ({ coverage }) => coverage },
};

/** @param {Model} model */
function offeredMeasures({ cpus, status }) {
	return Object.keys(MEASURES).filter(key => !MEASURES[key].counted ||
		(isUp(status, "counters") && cpus.some(each => MEASURES[key].of(each) !== null)));
}

/**
 * @param {Measure} measure
 * @param {CpuRates[]} cpus
 * @returns {Scale}
 */
function scaleOf(measure, cpus) {
	if (measure !== MEASURES.flops)
		return { measure, full: 1, figure: percent };
	return { measure, full: Math.max(1, ...cpus.map(each => measure.of(each) || 0)), figure: flops };
}

/**
 * @param {CpuRates} rates
 * @param {Scale} scale
 * @param {boolean} roomy
 * @param {boolean} chosen
 */
function cell(rates, { measure, full, figure }, roomy, chosen) {
	const value = rates.cpu.online ? measure.of(rates) : null;
	const hundredths = Math.round(100 * (value || 0) / full);
	const shade = value === null ? "blank" : `shade-${Math.ceil(hundredths * SHADES / 100)}`;
	let text = rates.cpu.online ? "–" : "×";

	if (value !== null)
		text = roomy ? figure(value) : String(hundredths);
	return html("div", {
		"class": `cell ${shade}${chosen ? " chosen" : ""}${measure.counted ? "" : " estimate"}`,
		"data-cpu": rates.cpu.cpu,
	}, roomy && html("small", {}, `CPU ${rates.cpu.cpu}`), text);
}

/**
 * @param {CpuRates[]} cpus
 * @param {number} columns
 * @param {Element[]} cells
 */
function labelledRows(cpus, columns, cells) {
	return cells.flatMap((each, index) => index % columns
		? [each]
		: [html("span", { class: "row-label" }, String(cpus[index].cpu.cpu)), each]);
}

/** @param {Scale} scale */
function shadeKey({ full, figure }) {
	return [
		"0",
		...Array.from({ length: SHADES + 1 }, (_, shade) => html("i", { class: `shade-${shade}` })),
		figure(full),
		html("span", {}, "– not measured"),
		html("span", {}, "× offline"),
	];
}

/** @param {CpuRates} rates */
function detail({ cpu, mix }) {
	const busy = mix && Math.min(busyTime(mix), 1);
	const state = cpu.sampled ? "" : ", not sampled";

	return [
		html("p", {}, html("b", {}, `CPU ${cpu.cpu} `),
			quiet(`socket ${cpu.socket}, core ${cpu.core}${cpu.online ? state : ", offline"}`),
			busy !== null && " · busy ", busy !== null && estimate(percent(busy))),
		mix && Boolean(busy) && mixFigure(widthBands(mix)),
	];
}

/** @param {CpuRates} rates */
function countList({ cpu, counts, coverage }) {
	if (counts.size === 0)
		return [];
	return [
		html("p", {}, originTag(true), quiet(` on CPU ${cpu.cpu}, at ${percent(coverage || 0)} coverage`)),
		html("ul", {}, ...[...counts].map(([event, rate]) =>
			html("li", {}, quiet(event), `${scaled(rate)}/s`))),
	];
}

/**
 * The highest by the measure and, of equals, the busiest.
 * @param {CpuRates[]} cpus
 * @param {Measure} measure
 */
function leading(cpus, measure) {
	return cpus.reduce((best, each) => {
		const lead = (/** @type {Measure} */ by) => (by.of(each) || 0) - (by.of(best) || 0);

		return (Math.abs(lead(measure)) > 0.005 ? lead(measure) : lead(MEASURES.busy)) > 0 ? each : best;
	});
}

/**
 * @param {number} count
 * @param {number} width In pixels.
 */
function columnsFor(count, width) {
	if (count <= FEW_CPUS)
		return width < 640 ? 4 : 8;
	return width < 760 || count <= 64 ? 16 : 32;
}

/** @param {import("./feed.js").Draw} draw */
export function heatMapSection(draw) {
	let chosenMeasure = "vector";
	/** @type {number[]} */
	let numbers = [];
	let chosenCpu = -1, shownCpu = -1, columns = 1;

	/** @param {Model} model */
	function section(model) {
		const { cpus, rateSeconds } = model;
		const offered = offeredMeasures(model);
		const key = offered.includes(chosenMeasure) ? chosenMeasure : offered[0];
		const scale = scaleOf(MEASURES[key], cpus), { measure } = scale;
		const roomy = cpus.length <= FEW_CPUS;
		const shown = cpus.find(each => each.cpu.cpu === chosenCpu) || leading(cpus, measure);
		const cells = cpus.map(each => cell(each, scale, roomy, each === shown));

		numbers = cpus.map(each => each.cpu.cpu);
		shownCpu = shown.cpu.cpu;
		columns = columnsFor(cpus.length, byId("heat-map").clientWidth);
		show("heat-measures", ...choices(offered.map(each => [each, MEASURES[each].label]), key));
		show("heat-caption", originTag(measure.counted), rateSeconds > 0
			? ` ${key === "flops" ? "% of the fastest CPU" : "% of the time"}, ` +
				`over the last ${duration(Math.max(rateSeconds, 1))}`
			: " measuring…");
		show("heat-map", html("div", { class: `cells by-${columns}` },
			...(roomy ? cells : labelledRows(cpus, columns, cells))));
		show("heat-scale", ...shadeKey(scale));
		show("heat-detail", ...detail(shown));
		show("heat-counts", ...countList(shown));
	}

	/** @param {number | undefined} cpu */
	function choose(cpu) {
		if (cpu === undefined || cpu === chosenCpu)
			return;
		chosenCpu = cpu;
		draw(section);
	}

	on("heat-measures", "click", "choice", key => {
		chosenMeasure = key;
		draw(section);
	});
	on("heat-map", "pointerover", "cpu", cpu => choose(Number(cpu)));
	byId("heat-map").addEventListener("keydown", event => {
		const move =
			{ ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];

		if (!move)
			return;
		event.preventDefault();
		choose(numbers[numbers.indexOf(shownCpu) + move]);
	});
	return section;
}
