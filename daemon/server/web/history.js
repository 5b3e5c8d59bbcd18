/* The last hour: which charts there are, their legends, and the cursor that they share. */
import { chart, timeAt } from "./chart.js";
import { byId, html, on, show } from "./dom.js";
import { amount, clock, epoch, flops, percent, scaled } from "./format.js";
import { kindLabel } from "./kinds.js";
import { choose, chosen } from "./links.js";
import { classBands, widthBands } from "./mix.js";
import { SYMBOLS, choices, estimate, originTag, swatch } from "./widgets.js";

/**
 * @typedef {import("./api.js").History} History
 * @typedef {import("./api.js").Point} Point
 * @typedef {import("./chart.js").Step} Step
 * @typedef {import("./feed.js").Model} Model
 * @typedef {import("./mix.js").Band} Band
 * @typedef {object} Plot
 * @property {string} title
 * @property {(point?: Point) => boolean} counted Whether a point is a count, and not an estimate.
 * @property {boolean} always Whether it is shown even while it has no data.
 * @property {number} least The value axis reaches at least this far.
 * @property {(point: Point) => ?Band[]} bands
 * @property {(value: number) => string} tick
 * @property {(value: number) => string} figure
 */

/** @type {[string, string][]} */
const SPANS = [["300", "5 min"], ["900", "15 min"], ["3600", "1 hour"]];
const NAMED_MARKS = 5;
const SEAM_SECONDS = 2; /* Times come in whole seconds, so steps only nearly meet. */

/**
 * @param {string} title
 * @param {(mix: import("./mix.js").Mix) => Band[]} split
 * @returns {Plot}
 */
function sampledPlot(title, split) {
	return {
		title, counted: () => false, always: true, least: 1, figure: amount,
		tick: value => String(Number(value.toPrecision(3))),
		bands: ({ class_cpus: classes, width_cpus: widths }) =>
			classes && widths && split({ classes, widths }),
	};
}

/**
 * An estimate is hatched, so each source has a band of its own.
 * @param {string} title
 * @param {string} label
 * @param {(point: Point) => ?number} valueOf
 * @param {Pick<Plot, "least" | "tick" | "figure">} scale
 * @returns {Plot}
 */
function arithmeticPlot(title, label, valueOf, scale) {
	const counted = (/** @type {Point=} */ point) => point !== undefined && point.flops_source === "counted";

	return {
		title, counted, always: false, ...scale,
		bands: point => valueOf(point) === null ? null : [
			{ name: "counted", label, value: counted(point) ? Number(valueOf(point)) : 0 },
			{ name: "estimated", label, value: counted(point) ? 0 : Number(valueOf(point)) },
		],
	};
}

/**
 * By the element that holds them. What the host computes leads the page.
 * @type {Record<string, Plot[]>}
 */
const PLOTS = {
	"arithmetic-charts": [
		arithmeticPlot("FLOP/s", "All CPUs", point => point.flops_per_second,
			{ least: 1e6, tick: scaled, figure: flops }),
		arithmeticPlot("Share of peak", "Of the busy cores", point => point.peak_share,
			{ least: 0.2, tick: percent, figure: percent }),
	],
	"charts": [
		sampledPlot("CPUs busy, by vector width", widthBands),
		sampledPlot("CPUs busy, by instruction class", classBands),
		{
			title: "Counter coverage", counted: () => true, always: false,
			least: 1, tick: percent, figure: percent,
			bands: ({ coverage: value }) => value === null
				? null
				: [{ name: "coverage", label: "Time counted; the rest is scaled up", value }],
		},
	],
};

/**
 * @param {Point[]} points
 * @param {Plot} plot
 * @returns {Step[]}
 */
function stepsOf(points, plot) {
	return points.flatMap((point, index) => {
		const bands = plot.bands(point);
		const end = epoch(point.time), start = end - point.seconds;
		const lastEnd = index > 0 ? epoch(points[index - 1].time) : -Infinity;

		return bands ? [{ start: start - lastEnd < SEAM_SECONDS ? lastEnd : start, end, bands }] : [];
	});
}

/**
 * The most important first. A finding that began earlier is flagged at the left edge.
 * @param {History} history
 * @param {number} start
 * @returns {import("./chart.js").Flag[]}
 */
function flagsOf({ findings }, start) {
	return ["critical", "warning", "info"].flatMap(state => findings
		.filter(mark => mark.severity === state && epoch(mark.end) >= start)
		.map(mark => ({
			time: Math.max(epoch(mark.start), start),
			state,
			symbol: SYMBOLS[state],
			label: kindLabel(mark.kind),
		})));
}

/**
 * @param {Plot} plot
 * @param {Step[]} steps
 * @param {Point | undefined} point
 * @param {boolean} begun Whether there is any point yet.
 */
function legend(plot, steps, point, begun) {
	const values = point && plot.bands(point);
	const figure = (/** @type {number} */ value) =>
		plot.counted(point) ? html("b", {}, plot.figure(value)) : estimate(plot.figure(value));

	if (steps.length === 0)
		return html("p", { class: "legend quiet" }, begun
			? "Nothing was sampled in this time."
			: "Collecting: the first point takes ten seconds.");

	const entries = steps[0].bands.map(({ name, label }, band) =>
		steps.some(step => step.bands[band].value > 0) &&
			html("li", {}, swatch(name), label, values ? figure(values[band].value) : " –"));
	return entries.some(Boolean)
		? html("ul", { class: "legend" }, ...entries)
		: html("p", { class: "legend quiet" }, "Idle throughout.");
}

/**
 * What the flags mean or, under the cursor, what was happening.
 * @param {History} history
 * @param {Point | undefined} point
 */
function marksInWords({ findings, starts }, point) {
	if (!point)
		return findings.length + starts.length === 0 ? "" :
			`${SYMBOLS.critical} critical, ${SYMBOLS.warning} warning and ${SYMBOLS.info} info ` +
			"mark where a finding began, and ↻ where vecmond started.";

	const end = epoch(point.time), start = end - point.seconds - SEAM_SECONDS;
	const events = new Set([
		...starts.filter(({ time }) => epoch(time) >= start && epoch(time) < end)
			.map(() => "↻ vecmond started"),
		...findings.filter(mark => epoch(mark.start) <= end && epoch(mark.end) >= start)
			.map(mark => `${SYMBOLS[mark.severity]} ${kindLabel(mark.kind)} in ${mark.workload}`),
	]);
	const more = events.size > NAMED_MARKS ? ` and ${events.size - NAMED_MARKS} more` : "";
	return [...events].slice(0, NAMED_MARKS).join(" · ") + more || "No finding at this time.";
}

/**
 * @param {Point[]} points
 * @param {number} time
 */
function indexAt(points, time) {
	const index = points.findIndex(point => epoch(point.time) >= time);

	return index < 0 ? points.length - 1 : index;
}

/**
 * There is none in a gap.
 * @param {Point[]} points
 * @param {number} time
 */
function pointCovering(points, time) {
	return points.find(({ time: end, seconds }) =>
		time <= epoch(end) && time > epoch(end) - seconds - SEAM_SECONDS);
}

/**
 * The shortest span that shows all there is.
 * @param {Model} model
 */
function fittingSpan({ history, status }) {
	const age = history.points.length ? epoch(status.time) - epoch(history.points[0].time) : 0;

	return (SPANS.find(([seconds]) => Number(seconds) > age) || SPANS[SPANS.length - 1])[0];
}

/** The stylesheet decides how many charts go side by side. */
function chartWidth() {
	const [column] = getComputedStyle(byId("charts")).gridTemplateColumns.split(" ");
	const paddingAndBorder = 26;

	return parseFloat(column) - paddingAndBorder;
}

/**
 * @param {Plot} plot
 * @param {import("./chart.js").Frame} frame
 * @param {Point[]} points
 * @param {Point | undefined} point The one that the legend shows.
 */
function plotFigure(plot, frame, points, point) {
	const steps = stepsOf(points, plot), latest = points.filter(plot.bands).pop();

	return (steps.length > 0 || plot.always) &&
		html("figure", { "class": "panel", "tabindex": 0, "data-key": plot.title },
			html("figcaption", {}, plot.title, " ", originTag(plot.counted(latest))),
			chart(frame, steps, plot.least, plot.tick), legend(plot, steps, point, points.length > 0));
}

/** @param {import("./feed.js").Draw} draw */
export function historySection(draw) {
	/** @type {?number} */
	let cursor = null;
	/** @type {Point[]} */
	let points = [];
	/** @type {import("./chart.js").Frame} */
	let frame;

	/** @param {Model} model */
	function section(model) {
		const [span] = SPANS.find(([seconds]) => seconds === chosen("span")) || [fittingSpan(model)];
		const end = epoch(model.status.time), start = end - Number(span);

		points = model.history.points.filter(each => epoch(each.time) > start);
		const pointed = cursor === null ? undefined : pointCovering(points, cursor);
		const point = cursor === null ? points[points.length - 1] : pointed;
		frame = {
			start, end, width: chartWidth(), flags: flagsOf(model.history, start),
			starts: model.history.starts.map(({ time }) => epoch(time)).filter(time => time >= start),
			cursor: pointed ? epoch(pointed.time) - pointed.seconds / 2 : cursor,
		};

		show("history-spans", ...choices(SPANS, span));
		show("history-time", point
			? `Legends show the ${Math.round(point.seconds)} s up to ${clock(epoch(point.time))}`
			: cursor !== null && `No data at ${clock(cursor)}`);
		show("history-marks", marksInWords(model.history, pointed));
		for (const [id, plots] of Object.entries(PLOTS))
			show(id, ...plots.map(plot => plotFigure(plot, frame, points, point)));
	}

	/** @param {?number} time */
	function pointAt(time) {
		cursor = time;
		draw(section);
	}

	on("history-spans", "click", "choice", span => {
		choose("span", span);
		draw(section);
	});

	/** @param {KeyboardEvent} event */
	function moveCursor(event) {
		const move = { ArrowLeft: -1, ArrowRight: 1, PageUp: -30, PageDown: 30 }[event.key];

		if (!move || points.length === 0)
			return;
		event.preventDefault();
		const index = indexAt(points, cursor === null ? Infinity : cursor) + move;
		pointAt(epoch(points[Math.min(Math.max(index, 0), points.length - 1)].time));
	}

	for (const charts of Object.keys(PLOTS).map(byId)) {
		for (const type of /** @type {const} */ (["pointermove", "pointerdown"]))
			charts.addEventListener(type, ({ target, clientX }) => {
				const area = target instanceof Element && target.closest(".chart");
				pointAt(area ? timeAt(frame, clientX - area.getBoundingClientRect().left) : null);
			});
		charts.addEventListener("mouseleave", () => pointAt(null));
		charts.addEventListener("focusout", ({ relatedTarget }) => {
			if (!(relatedTarget instanceof Element && relatedTarget.closest(".charts")))
				pointAt(null);
		});
		charts.addEventListener("keydown", moveCursor);
	}
	return section;
}
