/* A flame graph of the last minute, coloured by vector width. The daemon takes whole stacks only while
 * somebody asks for profiles, so the page asks only while the graph is open. */
import { Superseded, request, underOneLogin } from "./api.js";
import { byId, html, on, show, svg } from "./dom.js";
import { baseName, percent } from "./format.js";
import { linkTo } from "./links.js";
import { widthBands } from "./mix.js";
import { readProfile } from "./pprof.js";
import { estimate, mixFigure, name, program, quiet, shares } from "./widgets.js";

/**
 * @typedef {import("./api.js").Process} Process
 * @typedef {import("./pprof.js").Frame & {job?: string}} Level A function, or whose it is.
 * @typedef {object} Call
 * @property {string} key The path from the root.
 * @property {string} name
 * @property {string} file
 * @property {string} job That it runs in, or "".
 * @property {Map<number, number>} lines The seconds at each line of the file.
 * @property {number} seconds
 * @property {import("./mix.js").Mix} mix
 * @property {Map<string, Call>} children
 * @typedef {{call: Call, depth: number, x: number, width: number}} Box In shares of the graph's width.
 */

const PROFILE = "debug/pprof/profile?seconds=60&wait=0&pid=each";
const PERIOD_MS = 5000;
const ROW_PIXELS = 22;
const STRIP_PIXELS = 5;
const NARROWEST = 0.003;

/**
 * The names that stand where frames are missing, and why they are.
 * @type {Record<string, string>}
 */
const GAPS = {
	"[Python frames not copied]": "Sampled before vecmond had found the interpreter, or with no stack.",
	"[Python frames not readable]": "This build of Python is not supported, or the code was freed too soon.",
	"[thread runs no Python]": "A library's own thread. It is not known which thread it works for.",
	"[stack not read]": "The process ended first, too many samples were waiting, or names are turned off.",
	"[too many stacks]": "This user's stacks have filled their share of the profile's memory.",
};

/**
 * @param {string} key
 * @param {{name: string, file: string, job?: string}} level
 * @returns {Call}
 */
function newCall(key, { name: called, file, job = "" }) {
	return {
		key, name: called, file, job, lines: new Map(), seconds: 0, mix: { classes: {}, widths: {} },
		children: new Map(),
	};
}

/**
 * The levels above a stack: its job or workload, and its program.
 * @param {Record<string, string>} labels
 * @param {Process | undefined} process
 * @returns {Level[]}
 */
function ownerLevels(labels, process) {
	const level = (/** @type {string} */ called) => ({ name: called, file: "", line: 0 });

	if (!process)
		return [level(labels.workload)];

	const { job, user } = process, running = program(process) || "";
	if (job)
		return [{ ...level(`job ${job}${user ? ` of ${user}` : ""}`), job }, level(running)];
	return [level(labels.workload), level(user ? `${user}’s ${running}` : running)];
}

/**
 * @param {import("./pprof.js").Sample[]} samples
 * @param {Process[]} processes
 */
function callTree(samples = [], processes = []) {
	const root = newCall("", { name: "All", file: "" });
	const byPid = new Map([...processes].reverse().map(process => [String(process.pid), process]));

	for (const { frames, labels, seconds } of samples) {
		const path = [root];

		for (const level of [...ownerLevels(labels, byPid.get(labels.pid)), ...frames]) {
			const { key, job, children } = path[path.length - 1];
			const id = level.file ? `${level.file}\t${level.name}` : level.name;
			const call = children.get(id) || newCall(`${key}\n${id}`, { job, ...level });

			children.set(id, call);
			call.lines.set(level.line, (call.lines.get(level.line) || 0) + seconds);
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
	svg("rect", {
		class: `tint band-${main ? main.name : "none"}`, width: "100%", height: height - STRIP_PIXELS,
	}),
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

/**
 * With the line that has most of its time.
 * @param {Call} call
 * @param {Call} root
 */
function describe(call, root) {
	const [[line] = [0]] = [...call.lines].sort((left, right) => right[1] - left[1]);

	return html("p", {}, html("code", {}, name(call.name)),
		call.file && " in ",
		call.file && html("span", { title: call.file },
			name(`${baseName(call.file)}${line ? `:${line}` : ""}`)),
		" ", estimate(percent(call.seconds / root.seconds)), quiet(" of the sampled time "),
		call.job && html("a", { href: linkTo("job", call.job) }, "Job ", name(call.job)),
		call.name.startsWith("[") && GAPS[call.name] && html("div", {}, GAPS[call.name]));
}

/** @param {import("./feed.js").Draw} draw */
export function flameSection(draw) {
	const panel = /** @type {HTMLDetailsElement} */ (byId("flame"));
	let root = callTree(), zoom = "", chosenKey = "", problem = "", due = 0, seesAll = false;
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
			? [describe(call, root), mixFigure(widthBands(call.mix))]
			: [quiet(problem || "Nothing has been sampled yet. Stacks are taken from now on.")]));
	}

	/** @param {Process[]} processes */
	async function read(processes) {
		due = performance.now() + PERIOD_MS;
		try {
			const body = await underOneLogin(() => request(PROFILE, reply => reply.arrayBuffer()));

			root = callTree(readProfile(new Uint8Array(body)), processes);
			problem = "";
		} catch (error) {
			if (error instanceof Superseded)
				return;
			root = callTree();
			problem = `The profile cannot be read: ${/** @type {Error} */ (error).message}`;
		}
		paint();
	}

	/** @param {import("./feed.js").Model} model */
	function section({ processes, refusal, status }) {
		panel.hidden = Boolean(refusal);
		if (seesAll !== status.sees_all) {
			seesAll = status.sees_all;
			root = callTree();
			due = 0;
			paint();
		}
		if (panel.open && !refusal && performance.now() >= due)
			read(processes);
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
