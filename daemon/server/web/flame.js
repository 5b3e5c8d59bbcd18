/* A flame graph of the last minute, coloured by vector width. The daemon takes whole stacks only while
 * somebody asks for profiles, so the page asks only while the graph is open. */
import { request } from "./api.js";
import { byId, html, on, show, svg } from "./dom.js";
import { percent } from "./format.js";
import { widthBands } from "./mix.js";
import { readProfile } from "./pprof.js";
import { estimate, mixFigure, name, quiet, shares } from "./widgets.js";

/**
 * @typedef {{key: string, name: string, seconds: number, mix: import("./mix.js").Mix,
 *     children: Map<string, Call>}} Call The key is the path from the root.
 * @typedef {{call: Call, depth: number, x: number, width: number}} Box In shares of the graph's width.
 */

const WINDOW_SECONDS = 60;
const PERIOD_MS = 5000;
const ROW_PIXELS = 22;
const STRIP_PIXELS = 5;
const NARROWEST = 0.003;

/**
 * @param {string} key
 * @param {string} called
 * @returns {Call}
 */
function newCall(key, called) {
	return { key, name: called, seconds: 0, mix: { classes: {}, widths: {} }, children: new Map() };
}

/** @param {import("./pprof.js").Sample[]} samples */
function callTree(samples) {
	const root = newCall("", "All");

	for (const { frames, labels, seconds } of samples) {
		const path = [root];

		for (const frame of [labels.workload, ...frames]) {
			const { key, children } = path[path.length - 1];
			const call = children.get(frame) || newCall(`${key}\n${frame}`, frame);

			children.set(frame, call);
			path.push(call);
		}
		for (const call of path) {
			const { classes, widths } = call.mix;

			call.seconds += seconds;
			classes[labels.class] = (classes[labels.class] || 0) + seconds;
			widths[labels.width] = (widths[labels.width] || 0) + seconds;
		}
	}
	return root;
}

/**
 * Callees go by name, so that they keep their places. Those on the way to zoom take the whole width.
 * @param {Box} box
 * @param {string} zoom
 * @returns {Box[]}
 */
function layOut(box, zoom) {
	const callees = [...box.call.children.values()].sort((left, right) => left.name < right.name ? -1 : 1);
	const zoomed = callees.find(call => `${zoom}\n`.startsWith(`${call.key}\n`));
	let x = box.x;

	return [box, ...(zoomed ? [zoomed] : callees).flatMap(call => {
		const width = zoomed ? 1 : box.width * call.seconds / box.call.seconds;

		x += width;
		return width < NARROWEST ? [] : layOut({ call, depth: box.depth + 1, x: x - width, width }, zoom);
	})];
}

/**
 * Tinted as most of its time, above a strip that shows all of it. The inner svg clips the name.
 * @param {Box} box
 * @param {boolean} chosen
 */
function drawBox({ call, depth, x, width }, chosen) {
	const bands = shares(widthBands(call.mix));
	const [main] = [...bands].sort((left, right) => right.value - left.value);
	const height = ROW_PIXELS - 1;
	let used = 0;

	return svg("svg", {
		"class": chosen ? "call chosen" : "call", "data-key": call.key, "data-call": call.key,
		"x": `${100 * x}%`, "width": `${100 * width}%`, "y": depth * ROW_PIXELS, height,
	},
	...bands.map(band => svg("rect", {
		class: `band band-${band.name}`, x: `${100 * ((used += band.value) - band.value)}%`,
		width: `${100 * band.value}%`, y: height - STRIP_PIXELS, height: STRIP_PIXELS,
	})),
	svg("rect", { class: `tint band-${main ? main.name : "none"}`, width: "100%", height }),
	svg("text", { x: 4, y: 12 }, call.name));
}

/**
 * @param {Box[]} boxes
 * @param {Box} from
 * @param {string} key
 */
function neighbour(boxes, from, key) {
	const row = (/** @type {number} */ step) => boxes.filter(box => box.depth === from.depth + step);
	const within = (/** @type {Box} */ inner, /** @type {Box} */ outer) =>
		inner.call.key.startsWith(`${outer.call.key}\n`);

	if (key === "ArrowUp")
		return row(-1).find(box => within(from, box));
	if (key === "ArrowDown")
		return row(1).filter(box => within(box, from)).sort((left, right) => right.width - left.width)[0];
	return row(0)[row(0).indexOf(from) + (key === "ArrowLeft" ? -1 : 1)];
}

/** @param {import("./feed.js").Draw} draw */
export function flameSection(draw) {
	const panel = /** @type {HTMLDetailsElement} */ (byId("flame"));
	let root = callTree([]), zoom = "", chosenKey = "", problem = "", due = 0, seesAll = false;
	/** @type {Box[]} */
	let boxes = [];

	function chosen() {
		return boxes.find(box => box.call.key === chosenKey) || boxes[0];
	}

	function paint() {
		boxes = layOut({ call: root, depth: 0, x: 0, width: 1 }, zoom);
		const { call } = chosen(), rows = 1 + Math.max(...boxes.map(box => box.depth));

		show("flame-graph", root.seconds > 0 && svg("svg",
			{ "height": rows * ROW_PIXELS, "aria-hidden": "true" },
			...boxes.map(box => drawBox(box, box.call === call))));
		show("flame-detail", ...(root.seconds > 0
			? [html("p", {}, html("code", {}, name(call.name)), " ",
				estimate(percent(call.seconds / root.seconds)), quiet(" of the sampled time")),
			mixFigure(widthBands(call.mix))]
			: [quiet(problem || "Nothing has been sampled yet. Stacks are taken from now on.")]));
	}

	async function read() {
		due = performance.now() + PERIOD_MS;
		try {
			const body = await request(`debug/pprof/profile?seconds=${WINDOW_SECONDS}&wait=0`,
				reply => reply.arrayBuffer());
			root = callTree(readProfile(new Uint8Array(body)));
			problem = "";
		} catch (error) {
			root = callTree([]);
			problem = `The profile cannot be read: ${/** @type {Error} */ (error).message}`;
		}
		paint();
	}

	/** @param {import("./feed.js").Model} model */
	function section({ refusal, status }) {
		panel.hidden = Boolean(refusal);
		if (seesAll !== status.sees_all) {
			seesAll = status.sees_all;
			root = callTree([]);
			due = 0;
			paint();
		}
		if (panel.open && !refusal && performance.now() >= due)
			read();
	}

	/**
	 * @param {string} key
	 * @param {string} zoomKey
	 */
	function choose(key, zoomKey = zoom) {
		if (key === chosenKey && zoomKey === zoom)
			return;
		chosenKey = key;
		zoom = zoomKey;
		paint();
	}

	panel.addEventListener("toggle", () => draw(section));
	on("flame-graph", "pointermove", "call", key => choose(key));
	on("flame-graph", "click", "call", key => choose(key, key));
	byId("flame-graph").addEventListener("keydown", event => {
		if (!/^(Arrow|Enter|Escape)/.test(event.key) || root.seconds === 0)
			return;
		event.preventDefault();
		if (event.key.startsWith("Arrow"))
			choose((neighbour(boxes, chosen(), event.key) || chosen()).call.key);
		else
			choose(chosenKey, event.key === "Enter" ? chosenKey : "");
		document.querySelectorAll(".call.chosen").forEach(box => box.scrollIntoView({ block: "nearest" }));
	});
	return section;
}
