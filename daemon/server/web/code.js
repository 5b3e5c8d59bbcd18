/* Places in a program: one in words, and a call stack of them. */
import { html } from "./dom.js";
import { baseName, plural, sentence } from "./format.js";
import { quiet } from "./widgets.js";

/** @typedef {import("./api.js").Frame} Frame */

/**
 * As "function in file:line", or else "function in object+offset".
 * @param {Partial<import("./api.js").Site & Frame>} code
 */
export function place({ function: named, symbol, file, line, object, offset, guessed }) {
	const called = named || symbol;
	const within = file
		? `${baseName(file)}${line ? `:${line}` : ""}`
		: `${baseName(object || "[unknown]")}${offset ? `+${offset}` : ""}`;

	return html("span", { title: file || object || null },
		called ? html("code", {}, called) : null, called ? " in " : null, html("code", {}, within),
		object === "[anon]" && " (generated code)",
		Boolean(guessed) && " ", Boolean(guessed) && html("span", {
			class: "tag estimated", title: "Found by searching the stack, so it may be a leftover",
		}, "guessed"));
}

/**
 * Neighbouring frames of libraries go together. Any other frame is alone.
 * @param {Frame[]} frames
 */
function runsOf(frames) {
	/** @type {Frame[][]} */
	const runs = [];

	frames.forEach((frame, index) => {
		if (index === 0 || !frame.library || !frames[index - 1].library)
			runs.push([]);
		runs[runs.length - 1].push(frame);
	});
	return runs;
}

/** @param {Frame} frame */
function frameItem(frame) {
	return html("li", { class: frame.library ? "library" : "own" }, place(frame));
}

/** @param {Frame[]} run */
function foldedItem(run) {
	const files = [...new Set(run.map(frame => baseName(frame.object || frame.file || "[unknown]")))];
	const guessed = run.filter(frame => frame.guessed).length;

	return html("li", { class: "library" }, html("details", {},
		html("summary", {}, `${run.length} library frames${guessed ? `, ${guessed} guessed` : ""}: `,
			files.slice(0, 3).join(", "), files.length > 3 && " and more"),
		html("ol", {}, ...run.map(frameItem))));
}

/** @param {import("./api.js").Finding} finding */
export function callStack({ stack, stack_complete: complete, stack_note: note }) {
	if (stack.length === 0)
		return note && html("p", { class: "stack quiet" }, `No call stack: ${sentence(note)}`);
	return html("details", { class: "stack" },
		html("summary", {}, `Call stack, ${plural(stack.length, "frame")}`, !complete && ", cut short"),
		html("ol", {}, ...runsOf(stack).map(run => run.length > 1 ? foldedItem(run) : frameItem(run[0]))),
		quiet(!complete && "The calls that led to these are not known. ", note && sentence(note)));
}
