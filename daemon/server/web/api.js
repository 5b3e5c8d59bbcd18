/* The daemon's JSON routes, as far as the page reads them. docs/api.md describes each field. */

/**
 * @typedef {Record<string, number>} Split Amounts by class or by width.
 * @typedef {{reason: ?string, remedy: ?string}} Problem
 * @typedef {{time: string, started: string, clock_seconds: number}} Clock
 * @typedef {{class_seconds: Split, width_seconds: Split, sampled_seconds: number}} MixTotals
 * @typedef {Problem & {name: string, up: boolean, backend: ?string}} Source
 * @typedef {{kind: string, severity: string, workload: string, command: ?string,
 *     first_seen: string}} PublicFinding
 * @typedef {Clock & {version: string, host: string, microarch: ?string, scope: string,
 *     scope_warning: ?string, sources: Source[], interval_seconds: number,
 *     active_findings: PublicFinding[], reload: Problem, state: Problem,
 *     overflows: Record<string, number>}} Status
 *
 * @typedef {{name: string, precision?: string, width?: string, value: number,
 *     coverage: number}} Count
 * @typedef {MixTotals & {cpu: number, socket: number, core: number, online: boolean,
 *     sampled: boolean, events: Count[]}} Cpu
 * @typedef {Clock & {cpus: Cpu[]}} Cpus
 * @typedef {MixTotals & {workload: string, command: ?string}} Workload
 * @typedef {Clock & {workloads: Workload[]}} Workloads
 *
 * @typedef {{object: ?string, offset: ?string, build_id: ?string, symbol: ?string,
 *     instruction: ?string}} Site
 * @typedef {{pid: number, command: string, workload: string, workload_id: ?string,
 *     executable: ?string}} Owner
 * @typedef {Owner & {build_id: ?string, samples: number, verdict: string, exited: boolean,
 *     cpus: number, vector_cpus: number, sampled_seconds: number, vector_seconds: number,
 *     width_share: Split, class_share: Split,
 *     sites: (Site & {class: string, width: string, share: number})[]}} Process
 * @typedef {{rule: ?string, samples: ?number, eligible: ?number, hits: ?number,
 *     lane_share: ?number, time_share: ?number, element: ?string, slowdown: ?number,
 *     before: ?string, after: ?string}} Evidence
 * @typedef {Owner & {id: string, kind: string, severity: string, state: string, silence: ?string,
 *     first_seen: string, last_seen: string, tid: ?number, thread: ?string, site: Site,
 *     suspects: Site[], evidence: Evidence, summary: string, advice: string,
 *     silence_section: string}} Finding
 *
 * @typedef {{time: string, seconds: number, cpus: number, class_cpus: ?Split, width_cpus: ?Split,
 *     flops_per_second: ?number, coverage: ?number}} Point
 * @typedef {{kind: string, severity: string, workload: string, start: string, end: string,
 *     active: boolean}} Mark
 * @typedef {{step_seconds: number, points: Point[], starts: {time: string}[],
 *     findings: Mark[]}} History
 *
 * @typedef {{status: Status, cpus: Cpus, workloads: Workloads, history: History,
 *     processes: {processes: Process[]}, findings: {findings: Finding[]}}} Routes
 */

const TIMEOUT_MS = 10000;

/** A reply other than 200. The message is the daemon's own explanation. */
export class Refusal extends Error {
	/**
	 * @param {number} status
	 * @param {string} message
	 */
	constructor(status, message) {
		super(message);
		this.status = status;
	}
}

/**
 * @template {keyof Routes} Name
 * @param {Name} name
 * @returns {Promise<Routes[Name]>}
 */
export async function get(name) {
	/* Relative to the page, for proxies, but without any user name: fetch() refuses those. */
	const url = new URL(`api/v1/${name}`, location.origin + location.pathname);
	const abort = new AbortController();
	const timer = setTimeout(() => abort.abort(), TIMEOUT_MS);

	try {
		const reply = await fetch(url.href, { cache: "no-store", signal: abort.signal });
		if (!reply.ok)
			throw new Refusal(reply.status, (await reply.text()).trim().slice(0, 500));
		return await reply.json();
	} finally {
		clearTimeout(timer);
	}
}
