/* The scheduler's jobs and the pods on this host, running and ended. */
import { detailIsOff, tunnelHint } from "./access.js";
import { accountBar, accountFigure, arithmeticWords, hottestFunctions } from "./account.js";
import { place } from "./code.js";
import { byId, html, show } from "./dom.js";
import { coreTime, duration, epoch, flops, moment, percent, plural } from "./format.js";
import { fault, kindLabel, onlyCostsTime } from "./kinds.js";
import { chosen, linkTo, searchField, target } from "./links.js";
import { sizedBands } from "./mix.js";
import { ownOpportunity } from "./opportunities.js";
import {
	badge, estimate, facts, measured, mixFigure, name, pager, program, quiet, stateLabel, withCode,
} from "./widgets.js";

/**
 * @typedef {import("./api.js").Job} Job
 * @typedef {import("./feed.js").Model} Model
 */

const LISTED = 6;

/**
 * A job remembers a finding for longer than the list of findings does.
 * @param {Job["findings"][number]} finding
 * @param {Model} model
 */
function findingLine(finding, { findings }) {
	const { id, kind, severity, outcome, caller, advice } = finding;
	const recovered = outcome === "recovered";

	return html("div", {}, badge(recovered ? "recovered" : severity), " ", name(program(finding) || "It"),
		` ${outcome ? "had" : "has"} ${fault(kind)}`, caller && ", at ", caller && place(caller), ". ",
		recovered && "That stopped while it ran on. Check the results from that time. ",
		id && findings.some(each => each.id === id) && html("a", { href: linkTo("finding", id) }, "Details"),
		advice && !recovered && severity !== "info" &&
			html("p", {}, html("b", {}, "Fix: "), ...withCode(advice)));
}

/**
 * Without the notes, such as that of missing values, which are no faults.
 * @param {Job} job
 */
function faultsOf({ findings }) {
	return findings.filter(finding => finding.severity !== "info");
}

/**
 * Its faults cost time, and give no reason to doubt its results.
 * @param {Job} job
 */
function isOnlySlow(job) {
	const faults = faultsOf(job);

	return job.verdict === "sick" && faults.length > 0 &&
		faults.every(finding => onlyCostsTime(finding.kind));
}

/** @param {Job} job */
function knowsIdleTime(job) {
	return job.activity_seconds.idle !== null;
}

/**
 * Its FLOP/s, and its share of the peak of all that it was given, if that is known.
 * @param {Job} job
 * @param {import("./api.js").Operations} operations
 * @returns {[number, ?number, string]}
 */
function rateOf(job, { flops: count, peak_share: share }) {
	const rate = Number(count) / Math.max(job.elapsed_seconds, 1);

	if (share === null || !knowsIdleTime(job))
		return [rate, share, "the cores while it used them"];

	const cores = Number(job.cores), physical = job.physical_cores || cores;
	const given = (job.cpu_seconds + Number(job.activity_seconds.idle)) * physical / cores;
	return [rate, share * job.cpu_seconds / given, `its ${plural(physical, "core")}`];
}

/** @param {Job} job */
function givenWords(job) {
	const { cores, cpu_seconds: used, elapsed_seconds: elapsed } = job;

	return knowsIdleTime(job)
		? `Given ${plural(Number(cores), "core")} for ${duration(elapsed)}: ` +
			coreTime(used + Number(job.activity_seconds.idle))
		: `Used ${job.cpu_exact ? "" : "about "}${coreTime(used)} in ${duration(elapsed)}`;
}

/**
 * @param {Job} job
 * @param {Model} model
 */
function details(job, model) {
	const now = epoch(model.status.time), sickShare = job.sick_cpu_seconds / job.cpu_seconds;

	return html("div", { class: "columns" },
		html("div", {}, html("h3", {}, givenWords(job)), accountFigure(job), facts([
			["Rate", ...arithmeticWords(job.operations, operations => rateOf(job, operations))],
			["By width", job.cpu_seconds > 0 && mixFigure(sizedBands(job.width_share))],
		])),
		hottestFunctions(job, model.status),
		facts([
			["Findings", ...job.findings.map(finding => findingLine(finding, model))],
			[isOnlySlow(job) ? "Slow for" : "Sick for",
				sickShare > 0 && estimate(coreTime(job.sick_cpu_seconds)),
				sickShare > 0 && `, which is ${percent(sickShare)} of its CPU time`],
			["Next step", ...job.opportunities.map(ownOpportunity)],
			["Workload", name(job.workload)],
			["Seen", `from ${moment(epoch(job.started), now)}`,
				job.ended && ` to ${moment(epoch(job.ended), now)}`],
			["Link", html("a", { href: linkTo("job", job.job) }, "This job"),
				!job.user && !model.status.sees_all && !detailIsOff(model) &&
					html("p", {}, "If it is yours, you are shown more. To see that, ",
						...tunnelHint(model, linkTo("job", job.job)))],
		]));
}

/**
 * @param {Job} job
 * @param {Model} model
 */
function card(job, model) {
	const now = epoch(model.status.time), { operations } = job;
	const state = isOnlySlow(job) ? "warning" : job.verdict;
	const kinds = [...new Set(faultsOf(job).map(({ kind, outcome }) =>
		`${kindLabel(kind)}${outcome === "recovered" ? " (recovered)" : ""}`))].join(", ");

	return html("details", {
		"class": `card job ${state}${job.job === target("job") ? " target" : ""}`,
		"data-key": `${job.job} ${job.started}`,
	}, html("summary", {}, isOnlySlow(job) ? badge("warning", "slow") : badge(job.verdict),
		html("span", { class: "what" }, "Job ", html("b", {}, name(job.job)),
			job.user && " of ", job.user && html("b", {}, name(job.user)), kinds && `: ${kinds}`),
		operations !== null && operations.flops !== null &&
			measured(flops(rateOf(job, operations)[0]), operations.source),
		accountBar(job),
		quiet(job.ended
			? `ended ${duration(now - epoch(job.ended))} ago`
			: `running for ${duration(job.elapsed_seconds)}`)),
	details(job, model));
}

/**
 * Those that run, the sick ones leading; then the latest to end.
 * @param {Job} left
 * @param {Job} right
 */
function order(left, right) {
	const rank = (/** @type {Job} */ job) => job.ended ? 2 : Number(job.verdict !== "sick");

	return rank(left) - rank(right) ||
		epoch(right.ended || right.started) - epoch(left.ended || left.started);
}

/**
 * All that a search may find a job by.
 * @param {Job} job
 * @param {Model} model
 */
function wordsOf(job, { processes }) {
	return [
		"job", job.job, job.user, job.workload, job.verdict, stateLabel(job.verdict),
		job.ended ? "ended" : "running", isOnlySlow(job) ? "slow" : "",
		...job.findings.flatMap(finding => [kindLabel(finding.kind), finding.outcome, program(finding)]),
		...processes.filter(process => process.job === job.job).map(program),
	];
}

/** @param {import("./feed.js").Draw} draw */
export function jobsSection(draw) {
	const pages = pager("job-list", ".card > summary", LISTED, () => draw(section));
	const matches = searchField("job-filter", () => draw(section));

	/** @param {Model} model */
	function section(model) {
		const wanted = target("job");
		const typed = chosen("job-filter").toLowerCase().split(/\s+/);
		const isExact = (/** @type {Job} */ job) => Number(typed.includes(job.job.toLowerCase()));
		const jobs = model.jobs.filter(job => job.job === wanted || matches(() => wordsOf(job, model)))
			.sort((left, right) => isExact(right) - isExact(left) || order(left, right));

		/* Most hosts have no scheduler. */
		byId("jobs").hidden = byId("jobs-link").hidden = model.jobs.length === 0 && !wanted;
		show("job-list",
			wanted && !jobs.some(job => job.job === wanted) && html("p", { class: "notice target" },
				"Job ", name(wanted), " is not listed. It was not sampled here, or ended too long ago",
				model.status.sees_all ? "." : ", or is hidden from this client."),
			...jobs.filter((job, index) => index < pages.limit || job.job === wanted)
				.map(job => card(job, model)),
			pages.button(jobs.length),
			jobs.length === 0 && model.jobs.length > 0 &&
				html("p", { class: "panel empty" }, "No job matches the search."));
	}

	return section;
}
