/* The table of processes or workloads: its columns, order, filter and open rows. */
import { byId, html, on, show } from "./dom.js";
import { amount, percent } from "./format.js";
import { choose, chosen, searchField } from "./links.js";
import { hasWidth, sum } from "./mix.js";
import { isUp } from "./overview.js";
import { processRows, workloadRows } from "./rows.js";
import { badge, choices, estimate, mixBar, name, pager, quiet, shares, stateLabel } from "./widgets.js";

/**
 * @typedef {import("./feed.js").Model} Model
 * @typedef {import("./rows.js").Row} Row
 * @typedef {{row: Row, index: number}} Pin An open row, and its place.
 * @typedef {object} Column
 * @property {string} key Also its class.
 * @property {Record<string, string>} titles By view. A view without one lacks the column.
 * @property {boolean} falling Whether it is first sorted from the largest down.
 * @property {(row: Row) => string | number} order
 * @property {(larger: number, smaller: number) => boolean} [differs] Whether by more than noise.
 * @property {(row: Row, open: boolean) => import("./dom.js").Child[]} cell
 */

const PAGE_ROWS = 25;
/* A row's figures rest on a few dozen samples, so those of like processes differ by this much. */
const NOISE_FACTOR = 1.5;
const NOISE_CPUS = 0.1;
const NOISE_BITS = 128;
const collator = new Intl.Collator("en", { numeric: true });

/** @param {string} title */
function inBoth(title) {
	return { processes: title, workloads: title };
}

/**
 * @param {string} key
 * @param {string} title
 * @param {(row: Row) => ?number} cpusOf
 * @returns {Column}
 */
function cpusColumn(key, title, cpusOf) {
	return {
		key, titles: inBoth(title), falling: true,
		order: row => cpusOf(row) || 0,
		differs: (larger, smaller) => larger > NOISE_FACTOR * smaller + NOISE_CPUS,
		cell: row => [cpusOf(row) === null ? quiet("–") : estimate(amount(Number(cpusOf(row))))],
	};
}

/**
 * The one that has most of the row's time, with its share.
 * @param {Row} row
 */
function mainWidth(row) {
	return shares(row.widths()).filter(hasWidth).sort((left, right) => right.value - left.value)[0];
}

/** @param {Row} row */
function widthCell(row) {
	const main = mainWidth(row);

	return [mixBar(row.widths()), main ? quiet(`${main.label} ${percent(main.value)}`) : null];
}

/**
 * In bits. Scalar code comes between the narrowest vectors and none.
 * @param {Row} row
 */
function meanWidth(row) {
	return sum(shares(row.widths()).filter(hasWidth).map(band => band.value * (Number(band.name) || 32)));
}

/** @type {Column[]} */
const COLUMNS = [
	{
		key: "name", titles: { processes: "Command", workloads: "Workload" }, falling: false,
		order: row => row.name,
		cell: (row, open) => [
			html("button", { "type": "button", "aria-expanded": String(open) }, name(row.name)),
			row.note && quiet(` ${row.note}`),
		],
	},
	{
		key: "pid", titles: { processes: "Pid" }, falling: false,
		order: row => row.pid || 0,
		cell: row => [String(row.pid)],
	},
	{
		key: "owner", titles: { processes: "User" }, falling: false,
		order: row => row.owner,
		cell: row => [name(row.owner)],
	},
	{
		key: "context", titles: { processes: "Workload", workloads: "Commands" }, falling: false,
		order: row => row.context,
		cell: row => [name(row.context)],
	},
	{
		key: "verdict", titles: inBoth("Verdict"), falling: true,
		order: row => ["healthy", "unknown", "silenced", "sick"].indexOf(row.verdict || ""),
		cell: row => [row.verdict ? badge(row.verdict) : quiet("no alert")],
	},
	cpusColumn("busy", "CPUs", row => row.cpus),
	cpusColumn("vector", "Vector unit", row => row.vectorCpus),
	{
		key: "widths", titles: inBoth("Time by width"), falling: true,
		order: meanWidth,
		differs: (larger, smaller) => larger > NOISE_FACTOR * smaller + NOISE_BITS,
		cell: widthCell,
	},
];

/**
 * Every word that a row shows, and its paths.
 * @param {Row} row
 */
function wordsOf(row) {
	const main = mainWidth(row);

	return [
		row.name, row.note, row.pid, row.owner, row.context, main && main.label, row.text,
		row.verdict ? `${row.verdict} ${stateLabel(row.verdict)}` : "no alert",
	];
}

/**
 * @param {Row[]} rows
 * @param {{column: Column, falling: boolean}} sort
 */
function sorted(rows, { column, falling }) {
	return rows.map(row => ({ row, value: column.order(row) }))
		.sort(({ value: left }, { value: right }) => (falling ? -1 : 1) * (
			typeof left === "string" ? collator.compare(left, String(right)) : left - Number(right)))
		.map(({ row }) => row);
}

/**
 * Keeps the order in which the reader last saw the rows, but for those that now clearly belong
 * elsewhere. So rows do not swap places under the reader's eyes because of noise.
 * @param {Row[]} rows Exactly sorted.
 * @param {Map<string, number>} places Where each key was.
 * @param {{column: Column, falling: boolean}} sort
 */
function steadied(rows, places, { column, falling }) {
	const { order, differs } = column;

	if (!differs)
		return rows;

	const placeOf = (/** @type {Row} */ row) =>
		places.has(row.key) ? Number(places.get(row.key)) : places.size;
	/** @type {{row: Row, value: number}[]} */
	const result = [];

	for (const row of [...rows].sort((left, right) => placeOf(left) - placeOf(right))) {
		const value = Number(order(row));
		const passed = result.findIndex(each =>
			falling ? differs(value, each.value) : differs(each.value, value));

		result.splice(passed < 0 ? result.length : passed, 0, { row, value });
	}
	return result.map(({ row }) => row);
}

/** The sort that the address names, as "busy" or "-busy" for the other direction. */
function chosenSort() {
	const key = chosen("sort").replace(/^-/, "");
	const [column] = [key, "vector"].flatMap(wanted => COLUMNS.filter(each => each.key === wanted));

	return { column, falling: column.falling !== chosen("sort").startsWith("-") };
}

/**
 * @param {Column} column
 * @param {string} view
 * @param {{column: Column, falling: boolean}} sort
 */
function header(column, view, sort) {
	const direction = sort.falling ? "descending" : "ascending";

	return html("th", { "class": column.key, "aria-sort": column === sort.column && direction },
		html("button", { "type": "button", "data-sort": column.key }, column.titles[view]));
}

/**
 * @param {Row} row
 * @param {Column[]} columns
 * @param {boolean} open
 */
function rowElements(row, columns, open) {
	return [
		html("tr", { "data-key": row.key, "data-row": row.key }, ...columns.map(column =>
			html("td", { class: column.key }, ...column.cell(row, open)))),
		open && html("tr", { "class": "opened", "data-key": `${row.key}\nopened` },
			html("td", { colspan: columns.length }, row.details())),
	];
}

/**
 * @param {Model} model
 * @param {string} view
 */
function whyEmpty({ status }, view) {
	if (!isUp(status, "instructions"))
		return "Nothing is being sampled. Sources, below, says why.";
	return view === "processes" && !status.sees_all
		? "None of your processes has been sampled. Other people's count among the workloads."
		: "Nothing has been sampled. Only running code gives samples.";
}

/**
 * @param {Model} model
 * @param {string} view
 * @param {string} workload
 */
function viewButtons({ refusal, status }, view, workload) {
	if (refusal)
		return [html("a", { href: "#access" }, "Processes are hidden")];
	return [
		workload && html("button", { "type": "button", "data-choice": "processes" },
			"Only ", name(workload), " ✕"),
		...choices([
			["processes", status.sees_all ? "Processes" : "Your processes"],
			["workloads", "Workloads"],
		], view),
	];
}

/**
 * Why the daemon no longer lists a row. After a restart, it knows only what it has sampled since.
 * @param {Row} row
 * @param {string} started
 */
function lostNote(row, started) {
	if (row.note === "exited")
		return row.note;
	return row.listedBy === started ? "no longer listed" : "not sampled since vecmond restarted";
}

/**
 * Puts open rows back where the reader left them, even those that the daemon no longer lists.
 * @param {Row[]} rows
 * @param {Row[]} all
 * @param {Pin[]} pins In order of index.
 * @param {string} started When the daemon did.
 */
function withPinned(rows, all, pins, started) {
	const result = rows.filter(row => !pins.some(pin => pin.row.key === row.key));

	for (const { row, index } of pins)
		result.splice(index, 0, all.find(each => each.key === row.key) ||
			{ ...row, note: lostNote(row, started), cpus: null, vectorCpus: null, widths: () => [] });
	return result;
}

/**
 * @param {import("./feed.js").Draw} draw
 * @param {Set<number>} openPids Kept up to date for the feed, which fetches their sites.
 * @param {() => void} pollNow
 */
export function tableSection(draw, openPids, pollNow) {
	const pages = pager("task-table", "td.name button", PAGE_ROWS, () => draw(section));
	const matches = searchField("filter", rearrange);
	const opened = new Set();
	/** @type {Pin[]} */
	let pins = [];
	/** @type {Map<string, number>} */
	let places = new Map();
	let pinnedFor = "";

	/**
	 * @param {Row[]} all
	 * @param {string} source What the rows are of. Pins do not outlast it, nor the right to see them.
	 * @param {string} started
	 */
	function arrange(all, source, started) {
		const sort = chosenSort(), same = source === pinnedFor;
		const exact = sorted(all.filter(row => matches(() => wordsOf(row))), sort);
		const rows = withPinned(same ? steadied(exact, places, sort) : exact, all, same ? pins : [], started);

		places = new Map(rows.map((row, index) => [row.key, index]));
		pinnedFor = source;
		pins = rows.slice(0, pages.limit).map((row, index) => ({ row, index }))
			.filter(({ row }) => opened.has(row.key));
		openPids.clear();
		pins.forEach(({ row }) => row.pid && openPids.add(row.pid));
		return rows;
	}

	/** @param {Model} model */
	function section(model) {
		const view = model.refusal || chosen("view") === "workloads" ? "workloads" : "processes";
		const workload = view === "processes" ? chosen("workload") : "";
		const all = view === "processes" ? processRows(model, workload) : workloadRows(model);
		const columns = COLUMNS.filter(column =>
			column.titles[view] && (column.key !== "context" || all.some(row => row.context)));
		const rows = arrange(all, [view, workload, model.status.sees_all].join(), model.status.started);

		show("task-views", ...viewButtons(model, view, workload));
		show("task-table",
			html("table", {},
				html("thead", {}, html("tr", {}, ...columns.map(each => header(each, view, chosenSort())))),
				html("tbody", {}, ...rows.slice(0, pages.limit)
					.flatMap(row => rowElements(row, columns, opened.has(row.key))))),
			rows.length === 0 && html("p", { class: "empty" }, all.length || workload
				? "No row matches the filter."
				: whyEmpty(model, view)),
			pages.button(rows.length));
	}

	function rearrange() {
		pinnedFor = "";
		draw(section);
	}

	on("task-views", "click", "choice", view => {
		choose("view", view === "workloads" ? view : "");
		choose("workload", "");
		rearrange();
	});
	on("task-table", "click", "row", (key, element) => {
		/* Dragging over a pid selects it, and ends in a click. */
		if (String(getSelection()) && element.contains(/** @type {Selection} */ (getSelection()).anchorNode))
			return;
		if (!opened.delete(key))
			opened.add(key);
		draw(section);
		pollNow();
	});
	on("task-table", "click", "workload", workload => {
		const filter = /** @type {HTMLInputElement} */ (byId("filter"));

		choose("view", "");
		choose("workload", workload);
		choose("filter", filter.value = "");
		filter.focus();
		rearrange();
	});
	on("task-table", "click", "sort", key => {
		const { column, falling } = chosenSort();

		choose("sort", column.key === key && falling === column.falling ? `-${key}` : key);
		rearrange();
	});
	document.addEventListener("keydown", event => {
		if (event.key !== "/" || event.target instanceof HTMLInputElement)
			return;
		event.preventDefault();
		byId("filter").focus();
	});
	return section;
}
