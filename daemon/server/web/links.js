/* The page's address, which can be sent to somebody else. Its query holds the filters. Its fragment
 * is a section's id, job=ID, finding=ID, or the labels of a finding's metric, as alerts give them. */
import { byId } from "./dom.js";

/** @type {Record<string, "kind" | "workload" | "job" | "user" | "command">} */
const LABELS = { kind: "kind", workload: "workload", job_id: "job", user: "user", command: "command" };

/** @param {string} key */
export function chosen(key) {
	return new URLSearchParams(location.search).get(key) || "";
}

/**
 * @param {string} key
 * @param {string} value
 */
export function choose(key, value) {
	const url = new URL(location.href);

	if (value)
		url.searchParams.set(key, value);
	else
		url.searchParams.delete(key);
	history.replaceState(null, "", url.href);
}

/**
 * Keeps a search field in the address, and returns a test of whether a text has all its words.
 * @param {string} id
 * @param {() => void} changed
 */
export function searchField(id, changed) {
	const field = /** @type {HTMLInputElement} */ (byId(id));

	field.value = chosen(id);
	field.addEventListener("input", () => {
		choose(id, field.value);
		changed();
	});
	return (/** @type {() => unknown[]} */ describe) => {
		const text = field.value && describe().join("\n").toLowerCase();

		return field.value.toLowerCase().split(/\s+/).every(word => text.includes(word));
	};
}

/** @param {string} key */
export function target(key) {
	return new URLSearchParams(location.hash.slice(1)).get(key) || "";
}

/**
 * @param {"job" | "finding"} key
 * @param {string} id
 */
export function linkTo(key, id) {
	return `#${new URLSearchParams({ [key]: id })}`;
}

export function targetsFindings() {
	return ["finding", ...Object.keys(LABELS)].some(target);
}

/**
 * @param {import("./api.js").PublicFinding} finding
 * @param {boolean} hiddenFits Whether a name that is hidden from this client may be the one wanted.
 */
function fitsLabels(finding, hiddenFits) {
	return Object.entries(LABELS).every(([label, member]) => !target(label) ||
		finding[member] === target(label) || (hiddenFits && !finding[member] && member !== "job"));
}

/**
 * The findings that the fragment names. A client that sees no names is given all that could be
 * meant. One that sees its own is never led to somebody else's.
 * @template {import("./api.js").PublicFinding & {id?: string}} Finding
 * @param {Finding[]} findings
 * @param {boolean} seesNoNames
 */
export function targetsAmong(findings, seesNoNames) {
	if (target("finding"))
		return findings.filter(finding => finding.id === target("finding"));
	return targetsFindings() ? findings.filter(finding => fitsLabels(finding, seesNoNames)) : [];
}

/** Sections give the class "target" to what the fragment names. The browser cannot find that. */
export function goToTarget() {
	const element = document.querySelector(".target") || byId(location.hash.slice(1));

	if (!element)
		return;
	if (element instanceof HTMLDetailsElement) {
		element.open = true;
		/** @type {HTMLElement} */ (element.firstElementChild).focus({ preventScroll: true });
	}
	element.scrollIntoView();
}

/* The header stays on top of the page, at a height that depends on the screen and the host's name. */
new ResizeObserver(([{ contentRect }]) => {
	document.documentElement.style.scrollPaddingTop = `${contentRect.height + 12}px`;
}).observe(byId("header"));
