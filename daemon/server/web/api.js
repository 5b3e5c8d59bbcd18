/* The daemon's JSON routes, as far as the page reads them. docs/api.md describes each field. */

/**
 * @typedef {Record<string, number>} Split Amounts by class or by width.
 * @typedef {{reason: ?string, remedy: ?string}} Problem
 * @typedef {{time: string, started: string, clock_seconds: number}} Clock
 * @typedef {{class_seconds: Split, width_seconds: Split, sampled_seconds: number}} MixTotals
 * @typedef {Problem & {name: string, up: boolean, backend: ?string}} Source
 * @typedef {{workload: string, command: ?string, user: ?string, job: ?string,
 *     script?: ?string}} Names
 * @typedef {Names & {kind: string, severity: string, first_seen: string}} PublicFinding
 * @typedef {{source: ?string, peak_share: ?number, coverage: ?number, error: ?number,
 *     reason: ?string}} Trust Where a figure of FLOPs comes from, or why there is none.
 * @typedef {Trust & {flops_per_second: ?number,
 *     peak_flops_per_core: {f64: ?number, f32: ?number}}} Arithmetic
 * @typedef {Trust & {flops: ?number, flops_per_cpu_second: ?number}} Operations
 * @typedef {Clock & {version: string, host: string, microarch: ?string, scope: string,
 *     scope_warning: ?string, sources: Source[], interval_seconds: number, sees_all: boolean,
 *     process_detail: string, login: boolean, processes: Record<string, number>,
 *     verdict: string, verdict_reason: string, verdict_text: string, arithmetic: Arithmetic,
 *     active_findings: PublicFinding[], findings_silenced: number, findings_dropped: number,
 *     reload: Problem & {loaded: string}, state: Problem,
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
 * @typedef {{function: ?string, file: ?string, line: ?number, object: ?string,
 *     offset: ?string}} Place
 * @typedef {Place & {build_id: ?string, symbol: ?string, instruction: ?string}} Site
 * @typedef {Place & {language: string, guessed: boolean, library: boolean}} Frame
 * @typedef {{reason: string, function: ?string, object: ?string, caller: ?Frame,
 *     time_share: number, gain_at_most: number, gain_likely: ?number, bound: ?string,
 *     advice: ?string}} Opportunity
 * @typedef {Frame & {time_share: number, activity: string, caller: ?Frame,
 *     flops_per_cpu_second: ?number, flops_per_byte: ?number}} HotFunction
 * @typedef {{activity_seconds: Record<string, ?number>, operations: ?Operations,
 *     functions: HotFunction[], opportunities: Opportunity[]}} Account
 * @typedef {Names & {pid: number, workload_id: ?string, executable: ?string}} Owner
 * @typedef {Owner & Account & {command: string, build_id: ?string, samples: number, verdict: string,
 *     exited: boolean, cpus: number, vector_cpus: number, width_cpus: Split,
 *     sampled_seconds: number, vector_seconds: number, width_share: Split, class_share: Split,
 *     sites: (Site & {class: string, width: string, share: number})[]}} Process
 * @typedef {{rule: ?string, samples: ?number, eligible: ?number, hits: ?number,
 *     lane_share: ?number, time_share: ?number, element: ?string, slowdown: ?number,
 *     before: ?string, after: ?string}} Evidence
 * @typedef {Owner & PublicFinding & {id: string, state: string, outcome: ?string, silence: ?string,
 *     last_seen: string, resolved: ?string, processes: ?number, tid: ?number, thread: ?string,
 *     site: Site, caller: ?Frame, stack: Frame[], stack_complete: boolean, stack_note: ?string,
 *     suspects: Site[], evidence: Evidence, summary: string, advice: string,
 *     silence_section: ?string}} Finding
 * @typedef {Account & {job: string, user: ?string, workload: string, started: string,
 *     ended: ?string, cores: ?number, physical_cores: ?number, elapsed_seconds: number,
 *     cpu_exact: boolean,
 *     verdict: string, cpu_seconds: number, sick_cpu_seconds: number, width_share: Split,
 *     findings: {id: ?string, kind: string, severity: string, caller: ?Frame,
 *         outcome: ?string, command: ?string, script: ?string, advice: ?string}[]}} Job
 *
 * @typedef {{time: string, seconds: number, cpus: number, class_cpus: ?Split, width_cpus: ?Split,
 *     flops_per_second: ?number, flops_source: ?string, peak_share: ?number,
 *     coverage: ?number}} Point
 * @typedef {{kind: string, severity: string, workload: string, start: string, end: string,
 *     active: boolean}} Mark
 * @typedef {{step_seconds: number, points: Point[], starts: {time: string}[],
 *     findings: Mark[]}} History
 *
 * @typedef {{status: Status, cpus: Cpus, workloads: Workloads, history: History,
 *     processes: {processes: Process[]}, findings: {findings: Finding[]},
 *     jobs: {jobs: Job[]}}} Routes
 */

const TIMEOUT_MS = 10000;
const PROBE_MS = 2000;

/**
 * Until the page has a login of its own, the browser sends whatever it was opened with.
 * @type {RequestInit}
 */
let identity = {};

/** The reply is to a request from before the last log-in or log-out, and must not be shown. */
export class Superseded extends Error {}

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
 * With credentials left out, the browser does not answer a 401 with a dialog of its own.
 * @param {?string} login USER:PASSWORD, or null for none.
 */
export function logIn(login) {
	const bytes = new TextEncoder().encode(login || "");

	identity = {
		credentials: "omit",
		headers: login ? { Authorization: `Basic ${btoa(String.fromCharCode(...bytes))}` } : {},
	};
}

/**
 * Runs some requests. If the log-in changes meanwhile, their result or error is Superseded.
 * @template Result
 * @param {() => Promise<Result>} requests
 */
export function underOneLogin(requests) {
	const atStart = identity;

	return requests().finally(() => {
		if (identity !== atStart)
			throw new Superseded();
	});
}

/**
 * @template Body
 * @param {string} path
 * @param {(reply: Response) => Promise<Body>} read
 */
export async function request(path, read, options = identity, timeoutMs = TIMEOUT_MS) {
	/* Relative to the page, for proxies, but without any user name: fetch() refuses those. */
	const url = new URL(path, location.origin + location.pathname);
	const abort = new AbortController();
	const timer = setTimeout(() => abort.abort(), timeoutMs);

	try {
		const reply = await fetch(url.href, { ...options, cache: "no-store", signal: abort.signal });
		if (!reply.ok)
			throw new Refusal(reply.status, (await reply.text()).trim().slice(0, 500));
		return await read(reply);
	} finally {
		clearTimeout(timer);
	}
}

/**
 * When a password of the browser's own is refused, a request hangs behind its dialog until it times
 * out. One without credentials is then refused at once.
 * @param {unknown} error
 * @returns {Promise<boolean>}
 */
export async function needsPassword(error) {
	if (error instanceof DOMException && error.name === "AbortError" && !identity.credentials)
		return request("api/v1/status", async () => false, { credentials: "omit" }, PROBE_MS)
			.catch(refusal => refusal instanceof Refusal && refusal.status === 401);
	return error instanceof Refusal && error.status === 401;
}

/**
 * @template {keyof Routes} Name
 * @param {Name} name
 * @returns {Promise<Routes[Name]>}
 */
export function get(name, query = "") {
	return request(`api/v1/${name}${query}`, reply => reply.json());
}

/**
 * The server goes on answering with its last snapshot if the collector hangs. The age of that is
 * taken by the server's own clock, since the reader's may be wrong.
 * @returns {Promise<{status: Status, age: number}>}
 */
export function getStatus() {
	return request("api/v1/status", async reply => {
		const status = await reply.json();
		const age = Date.parse(reply.headers.get("Date") || status.time) - Date.parse(status.time);

		return { status, age: Math.max(age / 1000, 0) };
	});
}
