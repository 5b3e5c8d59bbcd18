/* Reads the daemon's routes into the one model that every section draws from. */
import { Refusal, get } from "./api.js";
import { Readings, cpuRates, workloadRates } from "./rates.js";

/**
 * @typedef {object} Details What process_detail guards.
 * @property {import("./api.js").Process[]} processes
 * @property {import("./api.js").Finding[]} findings
 * @property {?string} refusal Why this client may not see them; both lists are then empty.
 *
 * @typedef {Details & {status: import("./api.js").Status, history: import("./api.js").History,
 *     cpus: import("./rates.js").CpuRates[], workloads: import("./rates.js").WorkloadRates[],
 *     rateSeconds: number}} Model
 */

const HISTORY_MS = 4000;
const ASK_AGAIN_MS = 30000;

/** @returns {Promise<Details>} */
async function getDetails() {
	try {
		/* In this order, so that a process is never shown as sick before its finding is. */
		const { processes } = await get("processes");
		const { findings } = await get("findings");
		return { processes, findings, refusal: null };
	} catch (error) {
		if (error instanceof Refusal && error.status === 403)
			return { processes: [], findings: [], refusal: error.message || "Forbidden" };
		throw error;
	}
}

/**
 * The findings may come from a later snapshot than the status, and the verdict must agree with them.
 * @param {import("./api.js").Status} status
 * @param {import("./api.js").Finding[]} findings
 */
function withFindings(status, findings) {
	return { ...status, active_findings: findings.filter(finding => finding.state === "active") };
}

export class Feed {
	constructor() {
		/** @type {?Model} */
		this.model = null;
		/** @type {Readings<import("./api.js").Cpus>} */
		this.cpus = new Readings();
		/** @type {Readings<import("./api.js").Workloads>} */
		this.workloads = new Readings();
		this.historyDue = 0;
		this.detailsDue = 0;
	}

	/**
	 * Reads the other routes, one at a time, so as to hold one connection to the daemon.
	 * @param {import("./api.js").Status} status
	 */
	async read(status) {
		const now = performance.now();
		const last = this.model && this.model.status.started === status.started && this.model;
		const details = last && last.refusal && now < this.detailsDue ? last : await getDetails();
		const history = last && now < this.historyDue ? last.history : await get("history");

		if (details !== last)
			this.detailsDue = now + ASK_AGAIN_MS;
		if (!last || history !== last.history)
			this.historyDue = now + HISTORY_MS;
		this.cpus.add(await get("cpus"));
		this.workloads.add(await get("workloads"));
		this.model = {
			...details,
			status: details.refusal ? status : withFindings(status, details.findings),
			history,
			cpus: cpuRates(this.cpus),
			workloads: workloadRates(this.workloads),
			rateSeconds: this.cpus.seconds,
		};
	}
}
