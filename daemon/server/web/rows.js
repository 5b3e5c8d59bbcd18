/* A process or a workload as a row of the table, and what the row opens to. */
import { html } from "./dom.js";
import { duration, percent } from "./format.js";
import {
	busyTime, classBands, classLabel, vectorTime, widthBands, widthLabel,
} from "./mix.js";
import { estimate, facts, mixFigure, name, place, quiet } from "./widgets.js";

/**
 * @typedef {import("./api.js").Process} Process
 * @typedef {import("./feed.js").Model} Model
 * @typedef {import("./mix.js").Mix} Mix
 *
 * @typedef {object} Row
 * @property {string} key
 * @property {string} name
 * @property {string} context A process's workload, or a workload's commands.
 * @property {?number} pid
 * @property {boolean} exited
 * @property {?string} verdict Null where this client cannot know.
 * @property {?number} cpus
 * @property {?number} vectorCpus
 * @property {Mix} mix Since it was first seen.
 * @property {string} text What the filter searches, besides the above.
 * @property {() => Element} details
 */

/**
 * @param {Mix} mix
 * @param {number} seconds
 * @returns {[string, ...import("./dom.js").Child[]][]}
 */
function mixFacts(mix, seconds) {
	return [
		["CPU time", estimate(duration(seconds)), quiet(" since it was first seen")],
		["By width", mixFigure(widthBands(mix))],
		["By class", mixFigure(classBands(mix))],
	];
}

/** @param {Process} process */
function hottestSites({ sites, vector_seconds: vectorSeconds }) {
	if (sites.length === 0)
		return quiet(vectorSeconds > 0
			? "Only the processes with the most vector time list theirs."
			: "No vector instruction has been sampled.");
	return html("ol", { class: "sites" }, ...sites.map(site => html("li", {},
		estimate(percent(site.share)),
		html("div", {}, place(site), html("div", {},
			site.instruction && html("code", { class: "asm" }, site.instruction),
			quiet(` ${classLabel(site.class)}, ${widthLabel(site.width).toLowerCase()}`))))));
}

/**
 * @param {Process} process
 * @param {Mix} mix
 */
function processDetails(process, mix) {
	return html("div", { class: "columns" },
		facts([
			["Program", process.executable && html("code", {}, process.executable),
				process.build_id && html("div", { class: "quiet" }, `build id ${process.build_id}`)],
			["Pid", String(process.pid)],
			["Cgroup", process.workload_id && name(process.workload_id)],
			["Samples", `${process.samples.toLocaleString("en")} with registers`],
			...mixFacts(mix, process.sampled_seconds),
		]),
		html("div", {}, html("h3", {}, "Hottest vector sites"), hottestSites(process)));
}

/**
 * @param {Model} model
 * @returns {Row[]}
 */
export function processRows({ processes }) {
	return processes.map(process => {
		const mix = { classes: process.class_share, widths: process.width_share };

		return {
			key: `${process.pid} ${process.command}`,
			name: process.command,
			context: process.workload,
			pid: process.pid,
			exited: process.exited,
			verdict: process.verdict,
			cpus: process.cpus,
			vectorCpus: process.vector_cpus,
			mix,
			text: `${process.executable || ""} ${process.workload_id || ""}`,
			details: () => processDetails(process, mix),
		};
	});
}

/**
 * @param {Model} model
 * @param {string} workload
 */
function workloadVerdict({ status, processes, refusal }, workload) {
	const members = processes.filter(each => each.workload === workload && !each.exited);

	if (status.active_findings.some(each => each.workload === workload && each.severity !== "info"))
		return "sick";
	if (refusal || members.length === 0)
		return null;
	return members.some(each => each.verdict === "healthy") ? "healthy" : "unknown";
}

/**
 * @param {Model} model
 * @returns {Row[]}
 */
export function workloadRows(model) {
	return model.workloads.map(({ name: workload, commands, total, mix }) => ({
		key: workload,
		name: workload,
		context: commands.join(", "),
		pid: null,
		exited: false,
		verdict: workloadVerdict(model, workload),
		cpus: mix && busyTime(mix),
		vectorCpus: mix && vectorTime(mix),
		mix: total,
		text: "",
		details: () => facts([
			["Commands", commands.join(", ")],
			...mixFacts(total, busyTime(total)),
			["Processes", !model.refusal &&
				html("button", { "type": "button", "data-workload": workload }, "Show them")],
		]),
	}));
}
