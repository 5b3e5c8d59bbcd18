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
		const { findings } = await get("findings");
		const { processes } = await get("processes");
		return { processes, findings, refusal: null };
	} catch (error) {
		if (error instanceof Refusal && error.status === 403)
			return { processes: [], findings: [], refusal: error.message || "Forbidden" };
		throw error;
	}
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
			status,
			history,
			cpus: cpuRates(this.cpus),
			workloads: workloadRates(this.workloads),
			rateSeconds: this.cpus.seconds,
		};
	}
}
