/* Keeps the page up to date, and says so when it cannot. */
import { Refusal, get } from "./api.js";
import { byId, show } from "./dom.js";
import { Feed } from "./feed.js";
import { findingsSection } from "./findings.js";
import { clock, duration, epoch } from "./format.js";
import { heatMapSection } from "./heat-map.js";
import { historySection } from "./history.js";
import { showOverview, showTitle } from "./overview.js";
import { showSources } from "./sources.js";
import { tableSection } from "./table.js";

const FIRST_PERIOD_MS = 1000; /* Until there are two readings to take rates from. */
const PERIOD_MS = 2000;
const SLOW_PERIOD_MS = 5000; /* A large host's replies cost the daemon more. */
const MANY_CPUS = 128;

const feed = new Feed();
const sections = [
	showOverview,
	findingsSection(draw),
	historySection(draw),
	heatMapSection(draw),
	tableSection(draw),
	showSources,
];
let paused = false;
let lastSnapshot = { clockSeconds: NaN, seenAt: 0 };

/** @param {(model: import("./feed.js").Model) => void} section */
function draw(section) {
	if (feed.model)
		section(feed.model);
}

/** @param {?string} trouble */
function showConnection(trouble) {
	const time = feed.model && clock(epoch(feed.model.status.time));
	const state = trouble ? "Not live" : "Live";

	document.body.classList.toggle("outdated", Boolean(trouble));
	document.body.classList.toggle("paused", paused);
	show("updated", time && `${paused ? "Paused" : state} · ${time}`);
	show("connection", trouble, trouble && time && ` The figures below are from ${time}.`);
	if (trouble)
		document.title = `Not live · ${feed.model ? feed.model.status.host : "vecmond"}`;
}

/** @param {unknown} error */
function explain(error) {
	if (!(error instanceof Refusal))
		return "Lost the daemon: it does not answer. Retrying.";
	if (error.status === 503)
		return "The daemon is starting, or has no fresh snapshot. Retrying.";
	return `Lost the daemon: the reply was HTTP ${error.status}. Retrying.`;
}

/**
 * The server goes on answering with its last snapshot if the collector hangs.
 * @param {import("./api.js").Status} status
 */
function staleness(status) {
	if (status.clock_seconds !== lastSnapshot.clockSeconds)
		lastSnapshot = { clockSeconds: status.clock_seconds, seenAt: performance.now() };

	const age = (performance.now() - lastSnapshot.seenAt) / 1000;
	return age > 3 * status.interval_seconds + 5
		? `The daemon answers, but has measured nothing for ${duration(age)}.`
		: null;
}

/** Returns what is wrong, if anything. A tab in the background only keeps its title true. */
async function refresh() {
	let status;

	try {
		status = await get("status");
		if (!document.hidden || !feed.model)
			await feed.read(status);
	} catch (error) {
		return explain(error);
	}
	if (!paused) {
		document.querySelectorAll("main").forEach(main => main.removeAttribute("hidden"));
		showTitle(document.hidden || !feed.model ? status : feed.model.status);
		sections.forEach(draw);
	}
	return staleness(status);
}

function period() {
	if (!feed.model || feed.model.rateSeconds === 0)
		return FIRST_PERIOD_MS;
	return document.hidden || feed.model.cpus.length > MANY_CPUS ? SLOW_PERIOD_MS : PERIOD_MS;
}

async function poll() {
	try {
		if (!paused)
			showConnection(await refresh());
	} finally {
		setTimeout(poll, period());
	}
}

byId("pause").addEventListener("click", () => {
	paused = !paused;
	show("pause", paused ? "Resume" : "Pause");
	if (paused)
		showConnection(null);
});
window.addEventListener("resize", () => sections.forEach(draw));
poll();
