/* The small pieces that several sections share. Each state has a shape and a word besides its
 * colour. */
import { byId, html, on, svg } from "./dom.js";
import { percent, sentence } from "./format.js";
import { sum } from "./mix.js";

/**
 * @typedef {import("./dom.js").Child} Child
 * @typedef {import("./mix.js").Band} Band
 */

/** @type {Record<string, string>} */
export const SYMBOLS = {
	critical: "◆", warning: "▲", info: "●", sick: "▲", healthy: "✓", unknown: "?",
	recovered: "✓", ended: "■", unobserved: "?", silenced: "⊘", up: "✓", down: "✕",
};

/**
 * "Healthy" would read as "runs well", and says nothing about speed.
 * @type {Record<string, string>}
 */
const STATE_LABELS = { healthy: "no fault", unknown: "not judged" };

/** @param {string} state A severity, a verdict or the like. */
export function stateLabel(state) {
	return STATE_LABELS[state] || state;
}

/** @param {string} state */
export function badge(state, label = stateLabel(state)) {
	return html("span", { class: `badge ${state}` },
		html("span", { "aria-hidden": "true" }, SYMBOLS[state]), ` ${label}`);
}

/**
 * Says where a figure comes from.
 * @param {boolean} counted
 */
export function originTag(counted) {
	const origin = counted ? "counted" : "estimated";

	return html("span", { class: `tag ${origin}` }, origin);
}

/** @param {string} text */
export function estimate(text) {
	return html("span", { class: "estimate" }, /^[<>]/.test(text) ? text : `≈\u2009${text}`);
}

/**
 * @param {string} text
 * @param {?string} source "counted" or "estimated".
 */
export function measured(text, source) {
	return source === "counted" ? html("span", { class: "count" }, text) : estimate(text);
}

/**
 * Someone else's name, kept from turning the direction of the text around it.
 * @param {string} text
 */
export function name(text) {
	return html("bdi", {}, text);
}

/** @param {Child[]} children */
export function quiet(...children) {
	return html("span", { class: "quiet" }, ...children);
}

/**
 * Buttons of which one is pressed. Each carries its value as data-choice.
 * @param {[string, string][]} options Values and labels.
 * @param {string} chosen
 */
export function choices(options, chosen) {
	return options.map(([value, label]) => html("button", {
		"type": "button", "data-key": value, "data-choice": value,
		"aria-pressed": String(value === chosen),
	}, label));
}

/**
 * Terms with their descriptions. One without any is left out.
 * @param {[string, ...Child[]][]} rows
 */
export function facts(rows) {
	return html("dl", { class: "facts" }, ...rows
		.filter(([, ...content]) => content.some(Boolean))
		.flatMap(([term, ...content]) => [
			html("dt", { "data-key": term }, term),
			html("dd", { "data-key": term }, ...content),
		]));
}

/**
 * A browser would break the line after the dash of a flag such as -O3.
 * @param {string} text
 */
function withWholeFlags(text) {
	return text.split(/(\B--?[a-zA-Z]\S*)/).map((part, index) =>
		index % 2 ? html("span", { class: "whole" }, part) : part);
}

/**
 * The daemon puts commands between backticks.
 * @param {string} text
 */
export function withCode(text) {
	return text.split(/`([^`]+)`/).flatMap((part, index) =>
		index % 2 ? [html("code", {}, ...withWholeFlags(part))] : withWholeFlags(part));
}

/** @param {import("./api.js").Problem} problem */
export function reasonAndRemedy({ reason, remedy }) {
	return [
		reason && html("p", {}, sentence(reason)),
		remedy && html("p", {}, html("b", {}, "Fix: "), ...withCode(remedy)),
	];
}

/** @param {{command: ?string, script?: ?string}} names */
export function program({ command, script }) {
	return script && script !== command ? `${script} (${command})` : command;
}

/**
 * As "ml's train.py (python3) in job 81", as far as this client knows.
 * @param {import("./api.js").Names} names
 */
export function subject(names) {
	const { user, job, workload } = names, running = program(names);
	const bold = (/** @type {string} */ text) => html("b", {}, name(text));
	/* These stand for the lack of a workload, and would read oddly in a sentence. */
	const within = workload === "host" || workload === "unknown" ? [] : [" in ", bold(workload)];

	return [
		...(user ? [bold(user), "’s "] : []),
		running ? bold(running) : `${user ? "" : "A "}process`,
		...(job ? [" in job ", bold(job)] : within),
	];
}

/**
 * A list that shows only its first items, until the reader asks for more.
 * @param {string} id
 * @param {string} selector Of the part of each item that can take the focus.
 * @param {number} first
 * @param {() => void} redraw
 */
export function pager(id, selector, first, redraw) {
	const step = 100;
	const pages = {
		limit: first,
		/** @param {number} count */
		button: count => count > pages.limit && html("p", { "class": "more", "data-key": "more" },
			html("button", { "type": "button", "data-more": true },
				`Show ${Math.min(count - pages.limit, step)} more`), quiet(` of ${count} in all`)),
	};

	on(id, "click", "more", () => {
		const next = pages.limit;

		pages.limit += step;
		redraw();
		/** @type {HTMLElement} */ (byId(id).querySelectorAll(selector)[next]).focus();
	});
	return pages;
}

/** @param {string} band */
export function swatch(band) {
	return svg("svg", { "class": "swatch", "aria-hidden": "true" },
		svg("rect", { class: `band band-${band}`, width: "100%", height: "100%" }));
}

/**
 * The bands that have time, as shares of all.
 * @param {Band[]} bands
 */
export function shares(bands) {
	const total = sum(bands.map(band => band.value));

	return bands.filter(band => band.value > 1e-6)
		.map(band => ({ ...band, value: band.value / total }));
}

/** @param {Band[]} bands */
export function mixBar(bands) {
	const parts = shares(bands);
	const words = parts.map(band => `${band.label} ${percent(band.value)}`).join(", ");

	return svg("svg", { class: "mix-bar", role: "img" }, svg("title", {}, words || "No samples"),
		...parts.map((band, index) => svg("rect", {
			class: `band band-${band.name}`,
			x: `${100 * sum(parts.slice(0, index).map(each => each.value))}%`,
			width: `${100 * band.value}%`,
			height: "100%",
		})));
}

/**
 * A bar with each of its parts in words.
 * @param {Band[]} bands
 */
export function mixFigure(bands) {
	return html("div", {}, mixBar(bands), html("ul", { class: "legend" },
		...shares(bands).map(band =>
			html("li", {}, swatch(band.name), band.label, estimate(percent(band.value))))));
}
