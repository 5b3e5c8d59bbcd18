/* A process or a workload as a row of the table, and what the row opens to. */
import { accountFigure, arithmeticWords, hottestFunctions } from "./account.js";
import { place } from "./code.js";
import { html } from "./dom.js";
import { activeFindings } from "./feed.js";
import { duration, percent } from "./format.js";
import { linkTo } from "./links.js";
import {
	busyTime, classBands, classLabel, sizedBands, vectorTime, widthBands, widthLabel,
} from "./mix.js";
import { ownOpportunity } from "./opportunities.js";
import { estimate, facts, mixFigure, name, program, quiet } from "./widgets.js";

/**
 * @typedef {import("./api.js").Process} Process
 * @typedef {import("./feed.js").Model} Model
 * @typedef {import("./mix.js").Mix} Mix
 *
 * @typedef {object} Row Its figures are those of the last ten seconds or so.
 * @property {string} key
 * @property {string} name
 * @property {string} context A process's workload, or a workload's commands.
 * @property {string} owner The user, and the job.
 * @property {?number} pid
 * @property {string} note Beside the name, such as "exited".
 * @property {string} listedBy When the daemon that listed it had started.
 * @property {?string} verdict Null where this client cannot know.
 * @property {?number} cpus
 * @property {?number} vectorCpus
 * @property {() => import("./mix.js").Band[]} widths
 * @property {string} text What the filter searches, besides the above.
 * @property {() => Element} details
 */

const OVERFLOW = "other";

/**
 * @param {Mix} mix
 * @param {number} seconds
 * @returns {[string, ...import("./dom.js").Child[]][]}
 */
function mixFacts(mix, seconds) {
	return [
		["CPU time", estimate(duration(seconds)), quiet(" since it was first seen, divided like this:")],
		["By width", mixFigure(widthBands(mix))],
		["By class", mixFigure(classBands(mix))],
	];
}

/** @param {Process} process */
function hottestSites({ sites, vector_seconds: vectorSeconds }) {
	if (sites.length === 0)
		return quiet(vectorSeconds > 0 ? "Reading…" : "No vector instruction has been sampled.");
	return html("ol", { class: "sites" }, ...sites.map(site => html("li", {},
		estimate(percent(site.share)),
		html("div", {}, place(site), html("div", {},
			site.instruction && html("code", { class: "asm" }, site.instruction),
			quiet(` ${classLabel(site.class)}, ${widthLabel(site.width).toLowerCase()}`))))));
}

/**
 * @param {Process} process
 * @param {Model} model
 */
function processDetails(process, { status }) {
	const { executable, build_id: buildId, job, workload_id: cgroup } = process;

	return html("div", { class: "columns" },
		facts([
			["Program", executable && html("code", {}, executable),
				buildId && html("div", { class: "quiet" }, `build id ${buildId}`)],
			["Job", job && html("a", { href: linkTo("job", job) }, name(job))],
			["Cgroup", cgroup && name(cgroup)],
			["Samples", `${process.samples.toLocaleString("en")} with registers`],
			...mixFacts({ classes: process.class_share, widths: process.width_share },
				process.sampled_seconds),
			["By activity", accountFigure(process)],
			["Rate", ...arithmeticWords(process.operations, operations =>
				[Number(operations.flops_per_cpu_second), operations.peak_share, "a core, while it runs"])],
			["Next step", ...process.opportunities.map(ownOpportunity)],
		]),
		html("div", {}, hottestFunctions(process, status),
			html("h3", {}, "Hottest vector sites"), hottestSites(process)));
}

/**
 * The overflow row stands for whatever has no row of its own.
 * @param {Model} model
 * @param {string} workload
 */
function membersOf({ processes, workloads }, workload) {
	if (workload !== OVERFLOW)
		return processes.filter(process => process.workload === workload);

	const listed = new Map(workloads.map(each => [each.name, each.commands]));
	return processes.filter(process => {
		const commands = listed.get(process.workload);

		return !commands || (commands.length > 0 && !commands.includes(process.command));
	});
}

/**
 * A row goes by its pid, so that it stays open through a new name or an exec.
 * @param {Model} model
 * @param {string} workload Or "" for all.
 * @returns {Row[]}
 */
export function processRows(model, workload) {
	const processes = workload ? membersOf(model, workload) : model.processes;
	const running = new Set(processes.filter(each => !each.exited).map(each => each.pid));
	const muted = new Set(model.findings.filter(each => each.state === "silenced").map(each => each.pid));
	const listed = new Set();

	/* Of the programs that one pid has run, only the last is listed. */
	return processes.filter(({ pid, exited }) =>
		!(exited && running.has(pid)) && !listed.has(pid) && listed.add(pid)
	).map(process => ({
		key: `pid ${process.pid}`,
		name: program(process) || "",
		context: process.workload,
		owner: [process.user, process.job && `job ${process.job}`].filter(Boolean).join(", "),
		pid: process.pid,
		note: process.exited ? "exited" : "",
		listedBy: model.status.started,
		verdict: process.verdict === "unknown" && muted.has(process.pid) ? "silenced" : process.verdict,
		cpus: process.cpus,
		vectorCpus: process.vector_cpus,
		widths: () => sizedBands(process.width_cpus, process.cpus),
		text: `${process.executable || ""} ${process.workload_id || ""}`,
		details: () => processDetails(process, model),
	}));
}

/**
 * A client that sees only some of a workload's processes cannot call it healthy.
 * @param {Model} model
 * @param {string} workload
 */
function workloadVerdict(model, workload) {
	const members = membersOf(model, workload).filter(each => !each.exited);

	if (members.some(each => each.verdict === "sick") ||
		activeFindings(model).some(each => each.workload === workload && each.severity !== "info"))
		return "sick";
	if (model.findings.some(each => each.workload === workload && each.state === "silenced"))
		return "silenced";
	if (!model.status.sees_all || members.length === 0)
		return null;
	return members.some(each => each.verdict === "healthy") ? "healthy" : "unknown";
}

/**
 * @param {Model} model
 * @returns {Row[]}
 */
export function workloadRows(model) {
	return model.workloads.map(({ name: workload, commands, total, mix }) => ({
		key: `workload ${workload}`,
		name: workload,
		context: workload === OVERFLOW ? "All that is past limits.label_sets" : commands.join(", "),
		owner: "",
		pid: null,
		note: "",
		listedBy: model.status.started,
		verdict: workloadVerdict(model, workload),
		cpus: mix && busyTime(mix),
		vectorCpus: mix && vectorTime(mix),
		widths: () => mix ? widthBands(mix) : [],
		text: "",
		details: () => facts([
			["Commands", workload !== OVERFLOW && commands.join(", ")],
			...mixFacts(total, busyTime(total)),
			["Processes", !model.refusal && html("button", { "type": "button", "data-workload": workload },
				model.status.sees_all ? "Show them" : "Show yours")],
		]),
	}));
}
