/* The scheduler's jobs and the pods on this host, running and ended. */
import { place } from "./code.js";
import { byId, html, show } from "./dom.js";
import { duration, epoch, moment } from "./format.js";
import { fault, kindLabel } from "./kinds.js";
import { linkTo, searchField, target } from "./links.js";
import { sizedBands } from "./mix.js";
import { ownOpportunity } from "./opportunities.js";
import { badge, estimate, facts, mixFigure, name, pager, program, quiet, withCode } from "./widgets.js";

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

	return html("div", {}, badge(severity), " ", name(program(finding) || "It"),
		` ${outcome ? "had" : "has"} ${fault(kind)}`, caller && ", at ", caller && place(caller), ". ",
		id && findings.some(each => each.id === id) && html("a", { href: linkTo("finding", id) }, "Details"),
		advice && html("p", {}, ...withCode(advice)));
}

/**
 * @param {Job} job
 * @param {Model} model
 */
function details(job, model) {
	const now = epoch(model.status.time);

	return html("div", { class: "columns" },
		facts([
			["Findings", ...job.findings.map(finding => findingLine(finding, model))],
			["Could gain", ...job.opportunities.map(ownOpportunity)],
			["Seen", `from ${moment(epoch(job.started), now)}`,
				job.ended && ` to ${moment(epoch(job.ended), now)}`],
			["Link", html("a", { href: linkTo("job", job.job) }, "This job"),
				!job.user && !model.status.sees_all && quiet(" Its owner is shown more: ",
					html("a", { href: "#access" }, "see how"), ".")],
		]),
		facts([
			["Workload", name(job.workload)],
			["CPU time", estimate(duration(job.cpu_seconds)), job.sick_cpu_seconds > 0 && ", of which sick ",
				job.sick_cpu_seconds > 0 && estimate(duration(job.sick_cpu_seconds))],
			["By width", job.cpu_seconds > 0 && mixFigure(sizedBands(job.width_share))],
		]));
}

/**
 * @param {Job} job
 * @param {Model} model
 */
function card(job, model) {
	const now = epoch(model.status.time);
	const kinds = [...new Set(job.findings.map(finding => kindLabel(finding.kind)))].join(", ");

	return html("details", {
		"class": `card job ${job.verdict}${job.job === target("job") ? " target" : ""}`,
		"data-key": `${job.job} ${job.started}`,
	}, html("summary", {}, badge(job.verdict),
		html("span", { class: "what" }, "Job ", html("b", {}, name(job.job)),
			job.user && " of ", job.user && html("b", {}, name(job.user)), kinds && `: ${kinds}`),
		quiet(job.ended
			? `ended ${duration(now - epoch(job.ended))} ago`
			: `running for ${duration(now - epoch(job.started))}`)),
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

/** @param {import("./feed.js").Draw} draw */
export function jobsSection(draw) {
	const pages = pager("job-list", ".card > summary", LISTED, () => draw(section));
	const matches = searchField("job-filter", () => draw(section));

	/** @param {Model} model */
	function section(model) {
		const wanted = target("job");
		const jobs = model.jobs.filter(job => job.job === wanted || matches(() => [
			job.job, job.user, job.workload, job.verdict, job.ended ? "ended" : "running",
			...job.findings.map(finding => kindLabel(finding.kind)),
		])).sort(order);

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
