/* Findings as sentences: whose job, what is wrong, since when, which line, and what to do. */
import { callStack, place } from "./code.js";
import { html, on, show } from "./dom.js";
import { duration, epoch, moment, percent, plural, sentence } from "./format.js";
import { fault } from "./kinds.js";
import { linkTo, targetsAmong, targetsFindings } from "./links.js";
import { isUp } from "./overview.js";
import { badge, estimate, facts, name, pager, quiet, subject, withCode } from "./widgets.js";

/**
 * @typedef {import("./api.js").Finding} Finding
 * @typedef {import("./api.js").PublicFinding} PublicFinding
 * @typedef {import("./api.js").Status} Status
 * @typedef {import("./feed.js").Model} Model
 */

const LISTED = 8; /* Until the reader asks for more. */
const OPENED = 2;

/** @type {Record<string, string>} */
const OUTCOMES = { recovered: "recovered", ended: "process ended", unobserved: "no longer observed" };

/** @param {Finding} finding */
function who({ pid, processes, tid, thread, executable, workload_id: cgroup }) {
	return [
		`pid ${pid}`,
		tid !== null && tid !== pid && `, thread ${tid}${thread ? ` (${thread})` : ""}`,
		processes !== null && processes > 1 && `, one of ${processes} processes`,
		executable && ", ",
		executable && html("code", {}, executable),
		cgroup && cgroup !== "/" && html("div", { class: "quiet" }, "cgroup ", name(cgroup)),
	];
}

/** @param {Finding} finding */
function yourCode({ caller }) {
	return caller ? [place(caller), caller.file && html("div", { class: "quiet" }, name(caller.file))] : [];
}

/** @param {Finding} finding */
function where({ site, kind }) {
	if (!site.object)
		return [];
	return [
		place(site),
		site.instruction && html("div", {}, html("code", { class: "asm" }, site.instruction)),
		kind === "dirty-upper" && html("div", {}, "This code is the victim, not the cause."),
		site.object.includes("/") && html("div", { class: "quiet" }, name(site.object)),
		site.build_id && html("div", { class: "quiet" }, `build id ${site.build_id}`),
	];
}

/** @param {import("./api.js").Evidence} evidence */
function howSure({ samples, eligible, hits, lane_share: lanes, time_share: time, element }) {
	const pool = eligible || samples;
	const count = (/** @type {number} */ number) => number.toLocaleString("en");

	return [
		hits && pool && `seen in ${count(hits)} of ${plural(pool, "sample")}` +
			(samples && pool !== samples ? ` that could show it (${count(samples)} in all)` : ""),
		!hits && samples && `judged on ${plural(samples, "sample")}`,
		lanes && `${percent(lanes)} of the ${element ? `${element} ` : ""}lanes checked`,
		time && `${percent(time)} of its time`,
	].filter(Boolean).join("; ");
}

/** @param {Finding} finding */
function silence(finding) {
	if (finding.silence)
		return html("span", {}, "By ", html("code", {}, `[silence ${finding.silence}]`));
	if (!finding.silence_section)
		return null;
	return html("details", { class: "silence" },
		html("summary", {}, "Is it intended? Add this to vecmond.conf"),
		html("pre", {}, finding.silence_section),
		html("button", { "type": "button", "data-copy": finding.silence_section }, "Copy"),
		quiet(" Then ", html("code", {}, "systemctl reload vecmond"), "."));
}

/**
 * @param {Finding} finding
 * @param {Status} status
 */
function details(finding, status) {
	const { slowdown, before, after } = finding.evidence, now = epoch(status.time);

	return html("div", { class: "columns" },
		facts([
			["Since", `${moment(epoch(finding.first_seen), now)} or earlier`,
				quiet(`, last seen ${moment(epoch(finding.last_seen), now)}`)],
			["Your code", ...yourCode(finding)],
			["Suspects", ...finding.suspects.map(site => html("div", {}, place(site)))],
			["Was", before],
			["Is", after],
			["Fix", ...withCode(finding.advice)],
			["Silence", silence(finding)],
			["Link", html("a", { href: linkTo("finding", finding.id) }, "This finding"),
				finding.job && ", ",
				finding.job && html("a", { href: linkTo("job", finding.job) }, "its job")],
		]),
		facts([
			["Seen in", ...where(finding)],
			["Process", ...who(finding)],
			["How sure", howSure(finding.evidence)],
			["Slowdown", slowdown !== null && estimate(`${slowdown.toFixed(slowdown < 10 ? 1 : 0)}×`)],
		]),
		callStack(finding));
}

/**
 * The state of the card, and its words if they are not the state's name.
 * @param {Finding} finding
 * @returns {[string, string?]}
 */
function standing({ state, severity, outcome }) {
	if (state !== "resolved")
		return [state === "active" ? severity : state];
	return outcome ? [outcome, OUTCOMES[outcome]] : ["ended", "resolved"];
}

/**
 * @param {Finding} finding
 * @param {Status} status
 * @param {{leading: boolean, isTarget: boolean}} role
 */
function card(finding, status, { leading, isTarget }) {
	const over = finding.state === "resolved", now = epoch(status.time);
	const [state, words] = standing(finding);

	return html("details", {
		"class": `card finding ${state}${isTarget ? " target" : ""}`,
		"data-key": `${finding.id} ${finding.severity}`, /* So that it opens when it gets worse. */
		"open": leading && (state === "critical" || state === "warning"),
	}, html("summary", {}, badge(state, words),
		html("span", { class: "what" }, ...subject(finding),
			` ${over ? `had ${fault(finding.kind)}.` : sentence(finding.summary)}`),
		quiet(over
			? `last seen ${duration(now - epoch(finding.last_seen))} ago`
			: `for ${duration(now - epoch(finding.first_seen))}`)),
	details(finding, status));
}

/**
 * @param {PublicFinding} finding
 * @param {Status} status
 * @param {boolean} isTarget
 */
function publicCard(finding, status, isTarget) {
	return html("div", { class: `card finding ${finding.severity}${isTarget ? " target" : ""}` },
		html("div", { class: "line", tabindex: -1 }, badge(finding.severity),
			html("span", { class: "what" }, ...subject(finding), ` has ${fault(finding.kind)}.`),
			quiet(`for ${duration(epoch(status.time) - epoch(finding.first_seen))}`)));
}

/** @param {Model} model */
function noTarget({ status, refusal }) {
	return html("p", { class: "notice target" }, "The finding that this link names is not listed. ",
		status.sees_all && !refusal
			? "It has ended, and is no longer kept."
			: "It has ended, or is hidden from this client.");
}

/** @param {Status} status */
function noFindings(status) {
	return html("p", { class: "panel empty" }, isUp(status, "registers")
		? "None to show. vecmond watches for NaN, infinities, denormals, dirty upper state, " +
			"changes of floating-point mode, and code that runs far slower than it could."
		: "None, but most faults cannot be found while registers are not sampled.");
}

/**
 * navigator.clipboard is missing from pages served over plain HTTP, and a selection that is copied
 * loses its last newline.
 * @param {string} text
 * @param {Element} button
 */
function copy(text, button) {
	const fill = (/** @type {ClipboardEvent} */ event) => {
		event.preventDefault();
		/** @type {DataTransfer} */ (event.clipboardData).setData("text/plain", text);
		button.textContent = "Copied";
	};

	/** @type {Selection} */ (getSelection()).selectAllChildren(/** @type {Node} */ (button.previousSibling));
	document.addEventListener("copy", fill);
	document.execCommand("copy");
	document.removeEventListener("copy", fill);
}

/** @param {import("./feed.js").Draw} draw */
export function findingsSection(draw) {
	const pages = pager("finding-list", ".card > :first-child", LISTED, () => draw(section));

	/** @param {Model} model */
	function section(model) {
		const { status, findings, others } = model;
		const active = findings.filter(finding => finding.state === "active");
		const all = [...active, ...others, ...findings.filter(finding => finding.state !== "active")];
		const targets = targetsAmong(all, Boolean(model.refusal));

		show("finding-list",
			targetsFindings() && targets.length === 0 && noTarget(model),
			...all.filter((finding, index) => index < pages.limit || targets.includes(finding))
				.map((finding, index) => "id" in finding
					? card(/** @type {Finding} */ (finding), status,
						{ leading: index < OPENED, isTarget: targets.includes(finding) })
					: publicCard(finding, status, targets.includes(finding))),
			pages.button(all.length),
			all.length === 0 && noFindings(status));
	}

	on("finding-list", "click", "copy", copy);
	return section;
}
