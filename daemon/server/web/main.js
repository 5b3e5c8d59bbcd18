/* Keeps the page up to date, and says so when it cannot. */
import { accessSection } from "./access.js";
import { Refusal, Superseded, needsPassword, underOneLogin } from "./api.js";
import { byId, clearWithin, show } from "./dom.js";
import { Feed, activeFindings } from "./feed.js";
import { findingsSection } from "./findings.js";
import { flameSection } from "./flame.js";
import { clock, duration, epoch } from "./format.js";
import { heatMapSection } from "./heat-map.js";
import { historySection } from "./history.js";
import { jobsSection } from "./jobs.js";
import { goToTarget } from "./links.js";
import { opportunitiesSection } from "./opportunities.js";
import { showOverview, showTitle } from "./overview.js";
import { showSources } from "./sources.js";
import { tableSection } from "./table.js";

const FIRST_PERIOD_MS = 1000; /* Until there are two readings to take rates from. */
const PERIOD_MS = 2000;
const SLOW_PERIOD_MS = 5000; /* A large host's replies cost the daemon more. */
const MANY_CPUS = 128;
const OUTDATED_MS = 12000;

const feed = new Feed();
const access = accessSection(() => pause(false), () => adopt(null));
const sections = [
	showOverview,
	access.section,
	findingsSection(draw),
	jobsSection(draw),
	opportunitiesSection(draw),
	flameSection(draw),
	historySection(draw),
	heatMapSection(draw),
	tableSection(draw, feed.openPids, pollNow),
	showSources,
];
let paused = false, readAt = 0, trouble = "";
let timer = 0, polling = false, hurried = false;

/** @type {import("./feed.js").Draw} */
function draw(section) {
	if (feed.model)
		section(feed.model);
}

function showConnection() {
	const { model } = feed;
	const time = model && clock(epoch(model.status.time));
	const live = !trouble && (paused || Date.now() - readAt < OUTDATED_MS);
	const state = paused ? "Paused" : "Live";

	document.body.classList.toggle("outdated", !live);
	document.body.classList.toggle("paused", paused);
	show("updated", time && `${live ? state : "Not live"} · ${time}`);
	show("connection", trouble, trouble && time && ` The figures below are from ${time}.`);
	if (trouble)
		document.title = `Not live · ${model ? model.status.host : "vecmond"}`;
	if (model && model.live !== live)
		showOverview(Object.assign(model, { live }));
}

/** @param {unknown} error */
function explain(error) {
	if (!(error instanceof Refusal))
		return "Lost the daemon: it does not answer. Retrying.";
	if (error.status === 503)
		return "The daemon is starting, or has no fresh snapshot. Retrying.";
	return `Lost the daemon: the reply was HTTP ${error.status}. Retrying.`;
}

/** @param {?import("./feed.js").Model} model */
function adopt(model) {
	const first = !feed.model;

	feed.model = model;
	byId("main").hidden = !model;
	if (!model) {
		clearWithin(byId("main"));
		return;
	}
	showTitle(model.status.host, activeFindings(model));
	sections.forEach(draw);
	readAt = Date.now();
	if (first)
		goToTarget();
}

/** A tab in the background only keeps its title true. */
async function read() {
	const { status, age } = await feed.readStatus();
	const model = !document.hidden || !feed.model ? await feed.read(status) : null;

	return { status, age, model };
}

/** @param {unknown} error */
async function failed(error) {
	if (error instanceof Superseded)
		return trouble;
	if (!await needsPassword(error))
		return explain(error);
	adopt(null);
	access.refused();
	return "";
}

/** Returns what is wrong, if anything. */
function refresh() {
	return underOneLogin(read).then(({ status, age, model }) => {
		if (!model)
			showTitle(status.host, status.active_findings);
		else if (!paused || !feed.model)
			adopt(model);
		return age > 3 * status.interval_seconds + 5
			? `The daemon answers, but has measured nothing for ${duration(age)}.`
			: "";
	}, failed);
}

function period() {
	if (feed.model && feed.model.rateSeconds === 0)
		return FIRST_PERIOD_MS;
	return document.hidden || (feed.model && feed.model.cpus.length > MANY_CPUS)
		? SLOW_PERIOD_MS
		: PERIOD_MS;
}

async function poll() {
	polling = true;
	hurried = false;
	try {
		if (!paused || !feed.model)
			trouble = await refresh();
		showConnection();
	} finally {
		polling = false;
		timer = setTimeout(poll, hurried ? 0 : period());
	}
}

function pollNow() {
	hurried = true;
	if (polling)
		return;
	clearTimeout(timer);
	poll();
}

/** @param {boolean} wanted */
function pause(wanted) {
	paused = wanted;
	show("pause", paused ? "Resume" : "Pause");
	showConnection();
	pollNow();
}

byId("pause").addEventListener("click", () => pause(!paused));
document.addEventListener("visibilitychange", () => {
	showConnection();
	pollNow();
});
window.addEventListener("hashchange", () => {
	sections.forEach(draw);
	goToTarget();
});
window.addEventListener("resize", () => sections.forEach(draw));
/* A reply that is slow to come must not leave the last one looking live. */
setInterval(showConnection, 1000);
poll();
