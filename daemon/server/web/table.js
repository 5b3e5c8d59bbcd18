/* The table of processes or workloads: its columns, order, filter and open rows. */
import { byId, html, on, show } from "./dom.js";
import { amount, percent } from "./format.js";
import { busyTime, wideTime, widthBands } from "./mix.js";
import { processRows, workloadRows } from "./rows.js";
import { badge, choices, estimate, mixBar, name, quiet, shares } from "./widgets.js";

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
 * A bar, and its largest vector part in words.
 * @param {Row} row
 */
function widthCell({ mix }) {
	const [main] = shares(widthBands(mix)).filter(band => !(band.name in mix.classes))
		.sort((left, right) => right.value - left.value);

	return [mixBar(widthBands(mix)), main ? quiet(`${main.label} ${percent(main.value)}`) : null];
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
		key: "context", titles: { processes: "Workload", workloads: "Commands" }, falling: false,
		order: row => row.context,
		cell: row => [name(row.context)],
	},
	{
		key: "verdict", titles: inBoth("Verdict"), falling: true,
		order: row => ["healthy", "unknown", "sick"].indexOf(row.verdict || ""),
		cell: row => [row.verdict ? badge(row.verdict) : quiet("no alert")],
	},
	cpusColumn("busy", "CPUs", row => row.cpus),
	cpusColumn("vector", "Vector", row => row.vectorCpus),
	{
		key: "widths", titles: inBoth("Time by width"), falling: true,
		order: row => wideTime(row.mix) / (busyTime(row.mix) || 1),
		cell: widthCell,
	},
];

/**
 * @param {Row} row
 * @param {string[]} words In lower case. A row must hold them all.
 */
function matches(row, words) {
	const verdict = row.verdict === "unknown" ? "unknown too few samples" : row.verdict;
	const text = [row.name, row.context, row.pid, verdict, row.text].join("\n").toLowerCase();

	return words.every(word => text.includes(word));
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

/** @param {(section: (model: Model) => void) => void} draw */
export function tableSection(draw) {
	const filter = /** @type {HTMLInputElement} */ (byId("filter"));
	const opened = new Set();
	let chosenView = "processes", limit = PAGE_ROWS;
	let sort = { column: COLUMNS[COLUMNS.findIndex(each => each.key === "vector")], falling: true };

	/** @param {Model} model */
	function section(model) {
		const view = model.refusal ? "workloads" : chosenView;
		const columns = COLUMNS.filter(column => column.titles[view]);
		const all = view === "processes" ? processRows(model) : workloadRows(model);
		const words = filter.value.toLowerCase().split(/\s+/);
		const rows = sorted(all.filter(row => matches(row, words)), sort);

		show("task-views", ...(model.refusal
			? [html("a", { href: "#access" }, "Processes are hidden")]
			: choices([["processes", "Processes"], ["workloads", "Workloads"]], view)));
		show("task-table",
			html("table", {},
				html("thead", {}, html("tr", {}, ...columns.map(each => header(each, view, sort)))),
				html("tbody", {}, ...rows.slice(0, limit)
					.flatMap(row => rowElements(row, columns, opened.has(row.key))))),
			rows.length === 0 && html("p", { class: "empty" }, all.length
				? `None of the ${all.length} rows matches the filter.`
				: "Nothing has been sampled. Only running code gives samples."),
			rows.length > limit && html("p", { class: "empty" }, `${limit} of ${rows.length} rows `,
				html("button", { "type": "button", "data-more": true }, "Show more")));
	}

	/**
	 * @param {string} id
	 * @param {string} attribute
	 * @param {(value: string) => void} change
	 */
	function onClick(id, attribute, change) {
		on(id, "click", attribute, value => {
			change(value);
			draw(section);
		});
	}

	onClick("task-views", "choice", view => chosenView = view);
	onClick("task-table", "more", () => limit *= 4);
	onClick("task-table", "row", key => opened.delete(key) || opened.add(key));
	onClick("task-table", "workload", workload => {
		chosenView = "processes";
		filter.value = workload;
		filter.focus();
	});
	onClick("task-table", "sort", key => {
		const column = COLUMNS.find(each => each.key === key) || sort.column;
		sort = { column, falling: column === sort.column ? !sort.falling : column.falling };
	});
	filter.addEventListener("input", () => draw(section));
	document.addEventListener("keydown", event => {
		if (event.key !== "/" || event.target === filter)
			return;
		event.preventDefault();
		filter.focus();
	});
	return section;
}
