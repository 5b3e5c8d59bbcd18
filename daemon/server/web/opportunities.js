/* Code that has a faster form: that of one process or job, and the largest of the whole host. */
import { place } from "./code.js";
import { html, show } from "./dom.js";
import { amount, percent, plural, sentence } from "./format.js";
import { linkTo } from "./links.js";
import { estimate, pager, quiet, subject, withCode } from "./widgets.js";

/**
 * @typedef {import("./api.js").Opportunity} Opportunity
 * @typedef {import("./api.js").Process} Process
 * @typedef {{process: Process, opportunity: Opportunity, cpus: number, count: number}} Entry
 */

const LISTED = 5; /* Until the reader asks for more. */
const NOTABLE_CPUS = 0.01;
const NOTABLE_GAIN = 1.05;

/** @type {Record<string, string>} */
const REASONS = {
	"slow-library": "in a slow library",
	"scalar": "in scalar arithmetic",
	"narrow": "in narrow vectors",
	"scalar-libm": "in scalar maths functions",
	"x87": "in x87 arithmetic",
	"unoptimised": "in an unoptimised build",
	"spin": "waiting on a busy CPU",
	"imbalance": "waiting for a slower rank or thread",
	"oversubscribed": "waiting for threads that have no CPU",
};

/** @type {Record<string, string>} */
const BOUNDS = {
	memory: "It is limited by memory.",
	dependency: "Each pass of the loop waits for the one before.",
	branches: "It is limited by branches or indexed stores.",
	throughput: "It is limited by how fast the core computes.",
};

/** @param {number} gain */
function times(gain) {
	return `${gain.toFixed(gain < 10 ? 1 : 0)}×`;
}

/** @param {Opportunity} opportunity */
function gainWords({ gain_likely: likely, gain_at_most: most }) {
	if (most < NOTABLE_GAIN)
		return "";
	return likely && likely >= NOTABLE_GAIN
		? `Likely ${times(likely)} as fast overall, and at most ${times(most)}.`
		: `At most ${times(most)} as fast overall.`;
}

/**
 * The share of the time that following the advice would likely save.
 * @param {Opportunity} opportunity
 */
function saving({ gain_likely: likely, gain_at_most: most }) {
	return 1 - 1 / (likely || most);
}

/**
 * Follows the name of a process or a job.
 * @param {Opportunity} opportunity
 */
function opportunityWords(opportunity) {
	const { reason, caller, time_share: share, bound, advice } = opportunity;
	const itself = caller && caller.function === opportunity.function && caller;
	const called = !itself && caller;
	/* Where there is no gain, the advice says why not, or starts with what was seen. */
	const gain = gainWords(opportunity), lead = gain && html("b", {}, "Try: ");

	return [
		...(reason === "idle-cores"
			? [`leaves ${percent(share)} of the core time that it was given unused`]
			: ["spends ", estimate(percent(share)), ` of its time ${REASONS[reason] || `in ${reason}`}`]),
		...(opportunity.function || opportunity.object ? [": ", place(itself || opportunity)] : []),
		called && ", called from ", called && place(called), ". ", bound && BOUNDS[bound],
		html("p", {}, ...(advice ? [lead, ...withCode(sentence(advice))] : []), " ", quiet(gain)),
	];
}

/**
 * Among the details of its process or job.
 * @param {Opportunity} opportunity
 */
export function ownOpportunity(opportunity) {
	return html("div", { class: "step" }, "It ", ...opportunityWords(opportunity));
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
		({ process, opportunity, cpus: process.cpus * saving(opportunity), count: 1 })))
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
	const link = process.job
		? html("a", { href: linkTo("job", process.job) }, "Its job")
		: html("a", { href: `?filter=${process.pid}#tasks` }, "Its process");

	return html("li", {},
		html("div", {}, estimate(amount(cpus)), " CPUs to save",
			count > 1 && html("div", { class: "quiet" }, plural(count, "process", "processes")),
			html("div", {}, link)),
		html("div", {}, ...subject(process), " ", ...opportunityWords(opportunity)));
}

/** @param {import("./feed.js").Model} model */
function whyEmpty({ refusal, status }) {
	const whose = status.sees_all ? "No running process" : "None of your running processes";

	return refusal
		? "This names people's code, so it is hidden from this client."
		: `${whose} is known to spend much time in code that has a faster form.`;
}

/** @param {import("./feed.js").Draw} draw */
export function opportunitiesSection(draw) {
	const pages = pager("opportunities", "li a", LISTED, () => draw(section));

	/** @param {import("./feed.js").Model} model */
	function section(model) {
		const entries = ranked(model.processes), more = pages.button(entries.length);

		show("opportunities", ...entries.slice(0, pages.limit).map(item),
			more && html("li", { class: "more" }, more),
			entries.length === 0 && html("li", { class: "empty" }, whyEmpty(model)));
	}

	return section;
}
