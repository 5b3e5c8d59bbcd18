/* Findings as sentences: who, what, since when, where, how sure, the cost and the fix. */
import { html, on, show } from "./dom.js";
import { duration, epoch, moment, percent, plural, sentence } from "./format.js";
import { isUp } from "./overview.js";
import { badge, estimate, facts, name, place, quiet } from "./widgets.js";

/**
 * @typedef {import("./api.js").Finding} Finding
 * @typedef {import("./feed.js").Model} Model
 */

const LISTED = 8; /* Until the reader asks for all. */
const OPENED = 2;

/**
 * In place of a finding's own summary, for a client that may know only its kind.
 * @type {Record<string, string>}
 */
const GISTS = {
	"nan": "has NaNs in its arithmetic",
	"inf": "has infinities in its arithmetic",
	"denormal": "is slowed by subnormal numbers",
	"dirty-upper": "runs SSE code while upper register halves are in use",
	"fp-mode": "runs in a floating-point mode other than the default",
	"fallback": "uses far less SIMD than it used to",
	"avx512": "runs 512-bit instructions",
};

/**
 * "host" and "unknown" stand for the lack of a workload, and would read oddly in a sentence.
 * @param {{command: ?string, workload: string}} finding
 */
function subject({ command, workload }) {
	const named = workload !== "host" && workload !== "unknown";

	return [
		command ? html("b", {}, name(command)) : "A process",
		named && " in ",
		named && html("b", {}, name(workload)),
	];
}

/** @param {Finding} finding */
function who({ pid, tid, thread, executable, workload_id: cgroup }) {
	return [
		`pid ${pid}`,
		tid !== null && tid !== pid && `, thread ${tid}${thread ? ` (${thread})` : ""}`,
		executable && ", ",
		executable && html("code", {}, executable),
		cgroup && cgroup !== "/" && html("div", { class: "quiet" }, "cgroup ", name(cgroup)),
	];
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

	return [
		hits && pool && `seen in ${hits} of ${plural(pool, "sample")}` +
			`${eligible && eligible !== samples ? ` that could show it (${samples} in all)` : ""}`,
		!hits && samples && `judged on ${plural(samples, "sample")}`,
		lanes && `${percent(lanes)} of the ${element ? `${element} ` : ""}lanes checked`,
		time && `${percent(time)} of its time`,
	].filter(Boolean).join("; ");
}

/** @param {Finding} finding */
function silence(finding) {
	if (finding.silence)
		return html("span", {}, "By ", html("code", {}, `[silence ${finding.silence}]`));
	return html("details", { class: "silence" },
		html("summary", {}, "Is it intended? Add this to vecmond.conf"),
		html("pre", {}, finding.silence_section),
		html("button", { "type": "button", "data-copy": true }, "Copy"),
		quiet(" Then ", html("code", {}, "systemctl reload vecmond"), "."));
}

/**
 * @param {Finding} finding
 * @param {number} now
 */
function details(finding, now) {
	const { slowdown, before, after } = finding.evidence;

	return html("div", { class: "columns" },
		facts([
			["Who", ...who(finding)],
			["Since", moment(epoch(finding.first_seen), now),
				quiet(`, last seen ${moment(epoch(finding.last_seen), now)}`)],
			["Where", ...where(finding)],
			["Suspects", ...finding.suspects.map(site => html("div", {}, place(site)))],
		]),
		facts([
			["How sure", howSure(finding.evidence)],
			["Was", before],
			["Is", after],
			["Slowdown", slowdown !== null && estimate(`${slowdown.toFixed(slowdown < 10 ? 1 : 0)}×`)],
			["Fix", finding.advice],
			["Silence", silence(finding)],
		]));
}

/**
 * @param {Finding} finding
 * @param {number} now
 * @param {boolean} leading
 */
function card(finding, now, leading) {
	const active = finding.state === "active";
	const state = active ? finding.severity : finding.state;
	const age = finding.state === "resolved"
		? `ended ${duration(now - epoch(finding.last_seen))} ago`
		: `for ${duration(now - epoch(finding.first_seen))}`;

	return html("details", {
		"class": `finding ${state}`,
		"data-key": `${finding.id} ${finding.severity}`, /* So that it opens when it gets worse. */
		"open": leading && active && state !== "info",
	}, html("summary", {}, badge(state),
		html("span", { class: "what" }, ...subject(finding), ` ${sentence(finding.summary)}`),
		quiet(age)),
	details(finding, now));
}

/**
 * @param {import("./api.js").PublicFinding} finding
 * @param {number} now
 */
function publicCard(finding, now) {
	return html("div", { class: `finding ${finding.severity}` }, html("div", { class: "line" },
		badge(finding.severity),
		html("span", { class: "what" }, ...subject(finding),
			` ${GISTS[finding.kind] || `has a finding: ${finding.kind}`}.`),
		quiet(`for ${duration(now - epoch(finding.first_seen))}`)));
}

/** @param {string} refusal */
function accessNote(refusal) {
	return html("div", { class: "notice", id: "access" },
		html("b", {}, "Pids, code sites and evidence are hidden from this client"),
		html("p", {}, "The daemon says: ", html("q", {}, refusal)),
		html("p", {}, "With ", html("code", {}, "process_detail = local"),
			", they are shown on the host itself, as through ",
			html("code", {}, "ssh -L 9465:localhost:9465 HOST"),
			", and to a client with a password or a certificate."));
}

/** @param {Element} button */
function copyBeside(button) {
	const selection = getSelection();

	if (!selection || !button.previousSibling)
		return;
	/* navigator.clipboard is missing from pages served over plain HTTP. */
	selection.selectAllChildren(button.previousSibling);
	if (document.execCommand("copy"))
		button.textContent = "Copied";
}

/** @param {(section: (model: Model) => void) => void} draw */
export function findingsSection(draw) {
	let limit = LISTED;

	/** @param {Model} model */
	function section({ status, findings, refusal }) {
		const now = epoch(status.time);
		const count = (refusal ? status.active_findings : findings).length;
		const cards = refusal
			? status.active_findings.slice(0, limit).map(finding => publicCard(finding, now))
			: findings.slice(0, limit).map((finding, index) => card(finding, now, index < OPENED));

		show("finding-list", ...cards,
			count > limit && html("button", { "type": "button", "data-all": true },
				`Show ${count - limit} more`),
			count === 0 && html("p", { class: "panel empty" }, isUp(status, "registers")
				? "None. vecmond watches for NaN, infinities, denormals, dirty upper state, " +
					"changes of floating-point mode and lost SIMD."
				: "None, but most faults cannot be found while registers are not sampled."),
			refusal && accessNote(refusal));
	}

	on("finding-list", "click", "copy", (_, button) => copyBeside(button));
	on("finding-list", "click", "all", () => {
		limit = Infinity;
		draw(section);
	});
	return section;
}
