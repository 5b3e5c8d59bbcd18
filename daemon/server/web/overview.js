/* The top of the page: one verdict on the host, a few figures, and what needs an operator. */
import { html, show } from "./dom.js";
import { amount, flops, percent, plural } from "./format.js";
import { busyTime, combine, observedTime, sum, vectorTime } from "./mix.js";
import { SYMBOLS, estimate, originTag, quiet, reasonAndRemedy } from "./widgets.js";

/**
 * @typedef {import("./api.js").Status} Status
 * @typedef {import("./dom.js").Child} Child
 * @typedef {import("./feed.js").Model} Model
 */

const IDLE_CPUS = 0.1;
const NOTABLE_BLIND_SHARE = 0.1;

/**
 * @param {Status} status
 * @param {string} source
 */
export function isUp(status, source) {
	return status.sources.some(each => each.name === source && each.up);
}

/**
 * The worst severity that would alert, and the counts in words.
 * @param {Status} status
 */
function alarm(status) {
	const count = (/** @type {string} */ severity) =>
		status.active_findings.filter(finding => finding.severity === severity).length;
	const critical = count("critical"), warnings = count("warning");
	const words = [
		critical && plural(critical, "critical finding"),
		warnings && plural(warnings, "warning"),
	].filter(Boolean).join(", ");

	return words ? { state: critical ? "critical" : "warning", words } : null;
}

/** @param {Model} model */
function hostMix({ cpus }) {
	return combine(cpus.flatMap(each => each.mix ? [[each.mix, 1]] : []));
}

/**
 * The share of busy time that gave no samples, or 0 if it is too little to mention.
 * @param {import("./mix.js").Mix} mix
 */
function blindShare(mix) {
	const share = busyTime(mix) < IDLE_CPUS ? 0 : 1 - observedTime(mix) / busyTime(mix);

	return share < NOTABLE_BLIND_SHARE ? 0 : share;
}

/** @param {Model} model */
function census({ processes, refusal }) {
	const count = (/** @type {string} */ verdict) =>
		processes.filter(process => !process.exited && process.verdict === verdict).length;
	const parts = [["sick", "sick"], ["healthy", "healthy"], ["unknown", "with too few samples"]]
		.filter(([verdict]) => count(verdict))
		.map(([verdict, words]) => `${count(verdict)} ${words}`);

	if (refusal)
		return "Processes are hidden from this client.";
	return parts.length ? `Processes: ${parts.join(", ")}.` : "No running process has been sampled.";
}

/**
 * "Healthy" takes evidence: a process that was judged, and found so.
 * @param {Model} model
 */
function judge(model) {
	const { status, processes, refusal } = model;
	const sick = alarm(status);

	if (sick)
		return { ...sick, detail: census(model) };
	if (!isUp(status, "registers"))
		return {
			state: "warning",
			words: "Not checking for faults",
			detail: "Registers cannot be sampled here. Sources, below, says why.",
		};
	if (processes.some(process => !process.exited && process.verdict === "healthy"))
		return { state: "healthy", words: "No faults found", detail: census(model) };
	if (model.rateSeconds > 0 && busyTime(hostMix(model)) < IDLE_CPUS)
		return { state: "unknown", words: "Idle: nothing to judge", detail: census(model) };
	return {
		state: "unknown",
		words: refusal ? "No alerting findings" : "Too few samples to judge",
		detail: census(model),
	};
}

/**
 * @param {string} title
 * @param {Child} value
 * @param {Child} note
 */
function figure(title, value, note) {
	return html("div", {}, html("dt", {}, title),
		html("dd", { class: "value" }, value || quiet("–")), html("dd", {}, note));
}

/** @param {Model} model */
function figures(model) {
	const { status, cpus, rateSeconds } = model, mix = hostMix(model);
	const sampled = isUp(status, "instructions") && rateSeconds > 0;
	const counted = cpus.filter(each => each.counts.has("flops"));
	const online = cpus.filter(each => each.cpu.online).length;
	const missing = (/** @type {string} */ source, /** @type {string} */ why) =>
		isUp(status, source) && rateSeconds === 0 ? "measuring…" : why;
	const inCpus = (/** @type {number} */ time) => estimate(amount(Math.min(time, online)));
	const note = sampled ? `of ${plural(online, "CPU")}` : missing("instructions", "not sampled");

	return [
		figure("Busy", sampled && inCpus(busyTime(mix)), note),
		figure("In vector code", sampled && inCpus(vectorTime(mix)),
			sampled && blindShare(mix) ? `of ${amount(observedTime(mix))} observed` : note),
		counted.length
			? figure("Arithmetic", flops(sum(counted.map(each => each.counts.get("flops") || 0))),
				originTag(true))
			: figure("Arithmetic", null, missing("counters", "no FLOP counters")),
		figure("Sources up", `${status.sources.filter(source => source.up).length} of ` +
			`${status.sources.length}`, html("a", { href: "#sources" }, "details")),
	];
}

/**
 * @param {string} title
 * @param {import("./api.js").Problem} problem
 */
function notice(title, problem) {
	return problem.reason && html("div", { class: "notice" },
		html("b", {}, `${SYMBOLS.warning} ${title}`), ...reasonAndRemedy(problem));
}

/** @param {Status} status */
export function showTitle(status) {
	const sick = alarm(status);

	document.title = `${sick ? `${sick.words} · ` : ""}${status.host} · vecmond`;
}

/** @param {Model} model */
export function showOverview(model) {
	const { state, words, detail } = judge(model);
	const blind = isUp(model.status, "registers") ? blindShare(hostMix(model)) : 0;

	show("host", model.status.host);
	show("verdict", html("div", { class: state },
		html("p", { class: "value", role: "status" }, `${SYMBOLS[state]} ${words}`),
		html("p", {}, detail),
		blind > 0 && html("p", {}, `${percent(blind)} of busy time could not be observed.`)));
	show("figures", ...figures(model));
	show("notices", notice("The last reload was refused", model.status.reload),
		notice("State on disk", model.status.state));
}
