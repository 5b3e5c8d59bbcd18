/* What vecmond can measure on this host, why not the rest, and what it leaves out. */
import { html, show } from "./dom.js";
import { duration, epoch, plural } from "./format.js";
import { badge, quiet, reasonAndRemedy } from "./widgets.js";

/** @type {Record<string, string>} */
const PURPOSES = {
	counters: "FLOPs, cycles and other hardware events",
	precise_cycles: "Cycles, counted precisely",
	instructions: "Time by instruction class and width",
	registers: "Values and modes, for findings",
	estimates: "FLOPs without counters, by replay",
};

/**
 * The tables that no setting enlarges. Each of the others has a key of its name in [limits].
 * @type {Record<string, string>}
 */
const FIXED_LIMITS = {
	jobs: "Some ended jobs were forgotten early",
	profile: "Some samples of a profile have no stack",
};

/**
 * @param {Element} state
 * @param {string} title
 * @param {string} purpose
 * @param {import("./dom.js").Child[]} explanation
 */
function entry(state, title, purpose, ...explanation) {
	return html("li", { "data-key": title }, html("div", {}, state),
		html("div", {}, html("b", {}, title), html("p", { class: "quiet" }, purpose)),
		html("div", {}, ...explanation));
}

/** @param {import("./api.js").Source} source */
function sourceEntry(source) {
	return entry(badge(source.up ? "up" : "down"), source.name, PURPOSES[source.name] || "",
		source.up && source.backend && html("p", {}, quiet("Through "), source.backend),
		...reasonAndRemedy(source));
}

/** @param {import("./api.js").Status} status */
function limitEntries({ overflows }) {
	return Object.entries(overflows).map(([limit, count]) => count > 0 &&
		entry(badge("warning", "limit"), limit, "A table of fixed size", ...reasonAndRemedy({
			reason: [`It has overflowed ${plural(count, "time")}`, FIXED_LIMITS[limit]]
				.filter(Boolean).join(". "),
			remedy: limit in FIXED_LIMITS ? null : `raise ${limit} in the [limits] section of vecmond.conf`,
		})));
}

/** @param {import("./feed.js").Model} model */
export function showSources({ status }) {
	show("source-list", ...status.sources.map(sourceEntry),
		status.scope_warning && entry(badge("warning", "partial"), "scope", "Which tasks are sampled",
			...reasonAndRemedy({ reason: status.scope_warning, remedy: null })),
		...limitEntries(status));
	show("about", [
		`vecmond ${status.version}`,
		`up ${duration(epoch(status.time) - epoch(status.started))}`,
		status.microarch && `microarchitecture ${status.microarch}`,
		`scope ${status.scope}`,
	].filter(Boolean).join(" · "));
}
