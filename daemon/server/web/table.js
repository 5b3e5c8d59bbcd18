/* The table of processes or workloads: its columns, order, filter and open rows. */
import { byId, html, on, show } from "./dom.js";
import { amount, percent } from "./format.js";
import { choose, chosen, searchField } from "./links.js";
import { hasWidth, sum } from "./mix.js";
import { isUp } from "./overview.js";
import { processRows, workloadRows } from "./rows.js";
import { badge, choices, estimate, mixBar, name, pager, quiet, shares } from "./widgets.js";

/**
 * @typedef {import("./feed.js").Model} Model
 * @typedef {import("./rows.js").Row} Row
 * @typedef {object} Column
 * @property {string} key Also its class.
 * @property {Record<string, string>} titles By view. A view without one lacks the column.
 * @property {boolean} falling Whether it is first sorted from the largest down.
 * @property {(row: Row) => string | number} order
 * @property {(row: Row, open: boolean) => import("./dom.js").Child[]} cell
 */

const PAGE_ROWS = 25;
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
			row.exited && quiet(" exited"),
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
	cpusColumn("vector", "Vector", row => row.vectorCpus),
	{
		key: "widths", titles: inBoth("Time by width"), falling: true,
		order: meanWidth,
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
		row.name, row.exited ? "exited" : "", row.pid, row.owner, row.context, main && main.label, row.text,
		row.verdict === "unknown" ? "unknown too few samples" : row.verdict || "no alert",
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
 * Puts open rows back where the reader left them, even those that the daemon no longer lists.
 * @param {Row[]} rows
 * @param {Row[]} all
 * @param {{row: Row, index: number}[]} pins In order of index.
 */
function withPinned(rows, all, pins) {
	const result = rows.filter(row => !pins.some(pin => pin.row.key === row.key));

	for (const { row, index } of pins)
		result.splice(index, 0, all.find(each => each.key === row.key) ||
			{ ...row, exited: true, cpus: null, vectorCpus: null, widths: () => [] });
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
	/** @type {{row: Row, index: number}[]} */
	let pins = [];
	let sort = { column: COLUMNS[COLUMNS.findIndex(each => each.key === "vector")], falling: true };
	let pinnedFor = "";

	/**
	 * @param {Row[]} all
	 * @param {string} source What the rows are of. Pins do not outlast it, nor the right to see them.
	 */
	function arrange(all, source) {
		const rows = withPinned(sorted(all.filter(row => matches(() => wordsOf(row))), sort), all,
			source === pinnedFor ? pins : []);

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
		const rows = arrange(all, [view, workload, model.status.sees_all].join());

		show("task-views", ...viewButtons(model, view, workload));
		show("task-table",
			html("table", {},
				html("thead", {}, html("tr", {}, ...columns.map(each => header(each, view, sort)))),
				html("tbody", {}, ...rows.slice(0, pages.limit)
					.flatMap(row => rowElements(row, columns, opened.has(row.key))))),
			rows.length === 0 && html("p", { class: "empty" }, all.length || workload
				? "No row matches the filter."
				: whyEmpty(model, view)),
			pages.button(rows.length));
	}

	function rearrange() {
		pins = [];
		draw(section);
	}

	on("task-views", "click", "choice", view => {
		choose("view", view === "workloads" ? view : "");
		choose("workload", "");
		rearrange();
	});
	on("task-table", "click", "row", key => {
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
		const column = COLUMNS.find(each => each.key === key) || sort.column;

		sort = { column, falling: column === sort.column ? !sort.falling : column.falling };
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
