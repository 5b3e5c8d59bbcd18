/* Reads the daemon's routes into the one model that every section draws from. */
import { Refusal, get, getStatus } from "./api.js";
import { Readings, cpuRates, hostRates, workloadRates } from "./rates.js";

/**
 * @typedef {import("./api.js").Finding} Finding
 * @typedef {import("./api.js").PublicFinding} PublicFinding
 * @typedef {import("./api.js").Status} Status
 *
 * @typedef {object} Details What this client may see: everybody's, its user's, or nothing.
 * @property {import("./api.js").Process[]} processes
 * @property {Finding[]} findings
 * @property {?string} refusal Why it is nothing.
 *
 * @typedef {object} Figures
 * @property {Status} status
 * @property {boolean} live Whether it is true of now.
 * @property {PublicFinding[]} others The active findings of which only the kind is shown.
 * @property {import("./api.js").Job[]} jobs
 * @property {import("./api.js").History} history
 * @property {?import("./mix.js").Mix} load Of the whole host in the last seconds, in CPUs.
 * @property {import("./rates.js").CpuRates[]} cpus
 * @property {import("./rates.js").WorkloadRates[]} workloads
 * @property {number} rateSeconds
 *
 * @typedef {Details & Figures} Model
 * @typedef {(section: (model: Model) => void) => void} Draw Draws a section again, at once.
 */

const SLOW_ROUTES_MS = 4000;

/**
 * @param {Set<number>} pids Those whose sites are wanted. The list has only the leading ones'.
 * @returns {Promise<Details>}
 */
async function getDetails(pids) {
	try {
		/* In this order, so that a process is never shown as sick before its finding is. */
		const { processes } = await get("processes");
		const { findings } = await get("findings");

		for (const [index, process] of processes.entries())
			if (pids.has(process.pid) && !process.sites.length) {
				const alone = await get("processes", `?pid=${process.pid}`);

				processes[index] = alone.processes.find(each => each.exited === process.exited) || process;
			}
		return { processes, findings, refusal: null };
	} catch (error) {
		if (error instanceof Refusal && error.status === 403)
			return { processes: [], findings: [], refusal: error.message || "Forbidden" };
		throw error;
	}
}

/**
 * Takes a client's own findings out of the public list. They may come from a later snapshot, in
 * which one has just ended.
 * @param {Status} status
 * @param {Details} details
 */
function othersFindings(status, { findings, refusal }) {
	const key = (/** @type {PublicFinding} */ each) =>
		[each.kind, each.workload, each.job, each.first_seen].join("\n");
	const own = findings.map(key);

	if (status.sees_all && !refusal)
		return [];
	return status.active_findings.filter(finding => {
		const index = own.indexOf(key(finding));

		if (index >= 0)
			own.splice(index, 1);
		return index < 0;
	});
}

/**
 * Everybody's.
 * @param {Model} model
 * @returns {PublicFinding[]}
 */
export function activeFindings({ findings, others }) {
	return [...findings.filter(finding => finding.state === "active"), ...others];
}

export class Feed {
	constructor() {
		/** @type {?Model} */
		this.model = null;
		/** @type {Readings<import("./api.js").Cpus>} */
		this.cpus = new Readings();
		/** @type {Readings<import("./api.js").Workloads>} */
		this.workloads = new Readings();
		/** @type {Set<number>} */
		this.openPids = new Set();
		this.slowRoutesDue = 0;
		this.snapshot = { clockSeconds: NaN, seenAt: -Infinity, takenAfter: -Infinity };
	}

	/**
	 * Returns the status, and how many seconds old it is. A proxy may put its own clock's time on a
	 * reply, so a snapshot that was seen to arrive is no older than that.
	 */
	async readStatus() {
		const { status, age } = await getStatus();
		const now = Date.now() / 1000, last = this.snapshot;
		const takenAfter = status.clock_seconds === last.clockSeconds ? last.takenAfter : last.seenAt;

		this.snapshot = { clockSeconds: status.clock_seconds, seenAt: now, takenAfter };
		return { status, age: Math.min(age, now - takenAfter) };
	}

	/**
	 * Reads the other routes, one at a time, so as to hold one connection to the daemon.
	 * @param {Status} status
	 */
	async read(status) {
		const now = performance.now(), last = this.model;
		const same = last && last.status.started === status.started &&
			last.status.sees_all === status.sees_all;
		const kept = same && now < this.slowRoutesDue && last;
		const details = kept && kept.refusal ? kept : await getDetails(this.openPids);
		const { jobs } = kept || await get("jobs");
		const history = kept ? kept.history : await get("history");

		if (!kept)
			this.slowRoutesDue = now + SLOW_ROUTES_MS;
		/* Workloads are divided by command for some clients only. */
		if (!same)
			this.workloads = new Readings();
		this.cpus.add(await get("cpus"));
		this.workloads.add(await get("workloads"));
		return {
			...details, status, jobs, history,
			live: true,
			others: othersFindings(status, details),
			load: hostRates(this.cpus),
			cpus: cpuRates(this.cpus),
			workloads: workloadRates(this.workloads),
			rateSeconds: this.cpus.seconds,
		};
	}
}
