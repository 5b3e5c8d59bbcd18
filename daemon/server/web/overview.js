/* The top of the page: one verdict on the host, a few figures, and what needs an operator. */
import { trustNote } from "./account.js";
import { html, show } from "./dom.js";
import { activeFindings } from "./feed.js";
import { amount, flops, percent, plural } from "./format.js";
import { busyTime, observedTime, vectorTime } from "./mix.js";
import { SYMBOLS, estimate, measured, quiet, reasonAndRemedy } from "./widgets.js";

/**
 * @typedef {import("./api.js").Status} Status
 * @typedef {import("./dom.js").Child} Child
 * @typedef {import("./feed.js").Model} Model
 */

const NOT_LIVE = "Not live: no verdict";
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
 * @param {import("./api.js").PublicFinding[]} findings
 */
function alarm(findings) {
	const count = (/** @type {string} */ severity) =>
		findings.filter(finding => finding.severity === severity).length;
	const critical = count("critical"), warnings = count("warning");
	const words = [
		critical && plural(critical, "critical finding"),
		warnings && plural(warnings, "warning"),
	].filter(Boolean).join(", ");

	return words ? { state: critical ? "critical" : "warning", words } : null;
}

/**
 * The share of busy time that gave no samples, or 0 if it is too little to mention.
 * @param {?import("./mix.js").Mix} mix
 */
function blindShare(mix) {
	const share = !mix || busyTime(mix) < IDLE_CPUS ? 0 : 1 - observedTime(mix) / busyTime(mix);

	return share < NOTABLE_BLIND_SHARE ? 0 : share;
}

/**
 * The daemon decides the verdict. It is a claim about now, so it lapses when the page is not live.
 * @param {Model} model
 * @returns {{state: string, words: string}}
 */
function judge(model) {
	const { status } = model, sick = alarm(activeFindings(model));

	if (!model.live)
		return { state: "unknown", words: sick ? `Not live. Last known: ${sick.words}` : NOT_LIVE };
	if (sick)
		return sick;

	const warns = status.verdict === "sick" || !isUp(status, "registers");
	return { state: warns ? "warning" : status.verdict, words: status.verdict_text };
}

/** @param {Status} status */
function census({ processes }) {
	const parts = [["sick", "sick"], ["healthy", "with no fault"], ["unknown", "not judged"]]
		.filter(([verdict]) => processes[verdict])
		.map(([verdict, words]) => `${processes[verdict]} ${words}`);

	return parts.length ? `Processes: ${parts.join(", ")}.` : "No running process has been sampled.";
}

/**
 * What the verdict rests on, and what it leaves out.
 * @param {Model} model
 */
function grounds({ status, load }) {
	const { findings_dropped: dropped, findings_silenced: silenced } = status;
	const sampling = isUp(status, "registers"), blind = sampling ? blindShare(load) : 0;

	return [
		sampling ? census(status) : "Registers are not sampled. Sources, below, says why.",
		silenced > 0 && `${plural(silenced, "finding is", "findings are")} silenced.`,
		dropped > 0 && `${plural(dropped, "fault has", "faults have")} no place in the list: ` +
			"raise limits.findings.",
		blind > 0 && `${percent(blind)} of busy time could not be observed.`,
	];
}

/**
 * @param {string} title
 * @param {Child} value
 * @param {Child[]} note
 */
function figure(title, value, ...note) {
	return html("div", {}, html("dt", {}, title),
		html("dd", { class: "value" }, value || quiet("–")), html("dd", {}, ...note));
}

/** @param {Status} status */
function arithmeticFigures(status) {
	const { arithmetic } = status, { flops_per_second: rate, peak_share: share, source } = arithmetic;
	const why = isUp(status, "estimates") || isUp(status, "counters")
		? arithmetic.reason || "none was seen lately"
		: html("a", { href: "#sources" }, "not measured here");

	return [
		rate === null
			? figure("Arithmetic", null, why)
			: figure("Arithmetic", measured(flops(rate), source), ...trustNote(arithmetic)),
		figure("Share of peak", share !== null && measured(percent(share), source), "of the busy cores"),
	];
}

/** @param {Model} model */
function figures(model) {
	const { status, cpus, load, rateSeconds } = model;
	const mix = isUp(status, "instructions") && load;
	const online = cpus.filter(each => each.cpu.online).length;
	const missing = (/** @type {string} */ source, /** @type {string} */ why) =>
		isUp(status, source) && rateSeconds === 0 ? "measuring…" : why;
	const inCpus = (/** @type {number} */ time) => estimate(amount(Math.min(time, online)));
	const note = mix ? `of ${plural(online, "CPU")}` : missing("instructions", "not sampled");

	return [
		...arithmeticFigures(status),
		figure("Busy", mix && inCpus(busyTime(mix)), note),
		figure("In vector code", mix && inCpus(vectorTime(mix)),
			mix && blindShare(mix) ? `of ${amount(observedTime(mix))} observed` : note),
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

/**
 * @param {string} host
 * @param {import("./api.js").PublicFinding[]} findings
 */
export function showTitle(host, findings) {
	const sick = alarm(findings);

	document.title = `${sick ? `${sick.words} · ` : ""}${host} · vecmond`;
}

/** @param {Model} model */
export function showOverview(model) {
	const { state, words } = judge(model);

	show("host", model.status.host);
	show("verdict", html("div", { class: state },
		html("p", { class: "value", role: "status" }, `${SYMBOLS[state]} ${words}`),
		...grounds(model).map(line => line && html("p", {}, line))));
	show("figures", ...figures(model));
	show("notices", notice("The last reload was refused", model.status.reload),
		notice("State on disk", model.status.state));
}
