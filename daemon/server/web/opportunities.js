/* Code that has a faster form: that of one process or job, and the largest of the whole host. */
import { place } from "./code.js";
import { html, show } from "./dom.js";
import { amount, percent, plural, sentence } from "./format.js";
import { estimate, quiet, subject, withCode } from "./widgets.js";

/**
 * @typedef {import("./api.js").Opportunity} Opportunity
 * @typedef {import("./api.js").Process} Process
 * @typedef {{process: Process, opportunity: Opportunity, cpus: number, count: number}} Entry
 */

const LISTED = 5;
const NOTABLE_CPUS = 0.01;

/** @type {Record<string, string>} */
const REASONS = {
	"slow-library": "a slow library",
	"scalar": "scalar arithmetic",
	"narrow": "narrow vectors",
	"scalar-libm": "scalar maths functions",
	"x87": "x87 arithmetic",
	"unoptimised": "an unoptimised build",
	"spin": "spinning in a thread pool",
};

/**
 * Follows the name of a process or a job.
 * @param {Opportunity} opportunity
 */
function opportunityWords(opportunity) {
	const { reason, caller, time_share: share, gain_at_most: gain, advice } = opportunity;
	const itself = caller && caller.function === opportunity.function && caller;
	const called = !itself && caller;

	return [
		"spends ", estimate(percent(share)), ` of its time in ${REASONS[reason] || reason}`,
		...(opportunity.function || opportunity.object ? [": ", place(itself || opportunity)] : []),
		called && ", called from ", called && place(called), ".",
		html("p", {}, ...(advice ? [html("b", {}, "Try: "), ...withCode(sentence(advice))] : []),
			quiet(` At most ${gain.toFixed(gain < 10 ? 1 : 0)}× as fast in all.`)),
	];
}

/**
 * Among the details of its process or job.
 * @param {Opportunity} opportunity
 */
export function ownOpportunity(opportunity) {
	return html("div", {}, "It ", ...opportunityWords(opportunity));
}

/**
 * The ranks or workers of one program count as one, and the largest of them speaks for all.
 * @param {Process[]} processes
 */
function ranked(processes) {
	/** @type {Map<string, Entry>} */
	const entries = new Map();
	const largestFirst = (/** @type {Entry} */ left, /** @type {Entry} */ right) => right.cpus - left.cpus;

	for (const each of processes.flatMap(process => process.opportunities.map(opportunity =>
		({ process, opportunity, cpus: process.cpus * opportunity.time_share, count: 1 })))
		.filter(({ process }) => !process.exited).sort(largestFirst)) {
		const { process, opportunity } = each;
		const key = [process.user, process.workload, process.job, process.executable, process.script,
			opportunity.reason, opportunity.function, opportunity.object].join("\n");
		const known = entries.get(key);

		entries.set(key, known ? { ...known, cpus: known.cpus + each.cpus, count: known.count + 1 } : each);
	}
	return [...entries.values()].filter(each => each.cpus >= NOTABLE_CPUS).sort(largestFirst);
}

/** @param {Entry} entry */
function item({ process, opportunity, cpus, count }) {
	return html("li", {},
		html("div", {}, estimate(amount(cpus)), " CPUs",
			count > 1 && html("div", { class: "quiet" }, plural(count, "process", "processes"))),
		html("div", {}, ...subject(process), " ", ...opportunityWords(opportunity)));
}

/** @param {import("./feed.js").Model} model */
export function showOpportunities({ processes, refusal, status }) {
	const entries = ranked(processes).slice(0, LISTED);
	const whose = status.sees_all ? "No running process" : "None of your running processes";

	show("opportunities", ...entries.map(item), entries.length === 0 && html("li", { class: "empty" },
		refusal
			? "This names people's code, so it is hidden from this client."
			: `${whose} is known to spend much time in code that has a faster form.`));
}
