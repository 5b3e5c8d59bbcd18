/* Turns the totals of the CPUs and workloads into rates over the last half minute at most. */
import { combine, sum } from "./mix.js";

/**
 * @typedef {import("./api.js").Cpu} Cpu
 * @typedef {import("./api.js").MixTotals} MixTotals
 * @typedef {import("./mix.js").Mix} Mix
 * @typedef {{cpu: Cpu, mix: ?Mix, counts: Map<string, number>, coverage: ?number}} CpuRates
 *     The mix is in CPUs and the counts are per second. Neither is known before a second reading.
 * @typedef {{name: string, commands: string[], total: Mix, mix: ?Mix}} WorkloadRates
 */

const WINDOW_SECONDS = 30;
const NOW_SECONDS = 10; /* As the daemon measures the load of a process. */

/**
 * The recent replies of one route.
 * @template {import("./api.js").Clock} Reply
 */
export class Readings {
	constructor() {
		/** @type {Reply[]} */
		this.replies = [];
	}

	/** @param {Reply} reply */
	add(reply) {
		const earlier = this.replies.filter(each =>
			each.started === reply.started && each.clock_seconds < reply.clock_seconds);
		const recent = earlier.filter(each =>
			reply.clock_seconds - each.clock_seconds <= WINDOW_SECONDS);

		this.replies = [...(recent.length ? recent : earlier.slice(-1)), reply];
	}

	get oldest() {
		return this.replies[0];
	}

	get newest() {
		return this.replies[this.replies.length - 1];
	}

	get seconds() {
		return this.newest.clock_seconds - this.oldest.clock_seconds;
	}

	/** The last few seconds alone, but two replies if there are as many. */
	get lately() {
		const { replies, newest } = this;
		const oldest = replies.find((each, index) => index === replies.length - 2 ||
			newest.clock_seconds - each.clock_seconds <= NOW_SECONDS) || newest;

		return { oldest, newest, seconds: newest.clock_seconds - oldest.clock_seconds };
	}
}

/** @param {MixTotals} totals */
function mixOf(totals) {
	return { classes: totals.class_seconds, widths: totals.width_seconds };
}

/**
 * Totals start at 0, also when a workload's has been dropped and made anew.
 * @param {MixTotals | undefined} before
 * @param {MixTotals} after
 * @param {number} seconds
 * @returns {[Mix, number][]}
 */
function rateTerms(before, after, seconds) {
	if (!before || before.sampled_seconds > after.sampled_seconds)
		return [[mixOf(after), 1 / seconds]];
	return [[mixOf(after), 1 / seconds], [mixOf(before), -1 / seconds]];
}

/**
 * The software clock says nothing about the work.
 * @param {Cpu} cpu
 */
function eventsOf(cpu) {
	return cpu.events.filter(count => count.name !== "cpu-clock");
}

/**
 * By event name, which sums the series of "flops".
 * @param {Cpu} before
 * @param {Cpu} after
 * @param {number} seconds
 */
function countRates(before, after, seconds) {
	/** @type {Map<string, number>} */
	const rates = new Map();

	for (const count of eventsOf(after)) {
		const earlier = before.events.find(each => each.name === count.name &&
			each.precision === count.precision && each.width === count.width);

		/* A total that stood still while nothing counted it is not a rate of 0. */
		if (earlier && (count.value > earlier.value || count.coverage > 0))
			rates.set(count.name,
				(rates.get(count.name) || 0) + (count.value - earlier.value) / seconds);
	}
	return rates;
}

/**
 * @param {{oldest: import("./api.js").Cpus, newest: import("./api.js").Cpus, seconds: number}} readings
 * @returns {CpuRates[]}
 */
export function cpuRates({ oldest, newest, seconds }) {
	const earlier = new Map(oldest.cpus.map(cpu => [cpu.cpu, cpu]));

	return newest.cpus.map(cpu => {
		const before = seconds > 0 && earlier.get(cpu.cpu);
		const coverages = eventsOf(cpu).map(count => count.coverage);

		return {
			cpu,
			mix: before ? combine(rateTerms(before, cpu, seconds)) : null,
			counts: before ? countRates(before, cpu, seconds) : new Map(),
			coverage: coverages.length ? sum(coverages) / coverages.length : null,
		};
	});
}

/**
 * Of all CPUs together, lately.
 * @param {Readings<import("./api.js").Cpus>} readings
 */
export function hostRates({ lately }) {
	return lately.seconds > 0
		? combine(cpuRates(lately).flatMap(each => each.mix ? [[each.mix, 1]] : []))
		: null;
}

/**
 * One entry for each workload, whatever its commands.
 * @param {Readings<import("./api.js").Workloads>} readings
 * @returns {WorkloadRates[]}
 */
export function workloadRates({ lately: { oldest, newest, seconds } }) {
	const key = (/** @type {import("./api.js").Workload} */ each) =>
		`${each.workload}\n${each.command}`;
	const earlier = new Map(oldest.workloads.map(each => [key(each), each]));
	/** @type {Map<string, import("./api.js").Workload[]>} */
	const groups = new Map();

	for (const each of newest.workloads)
		groups.set(each.workload, [...(groups.get(each.workload) || []), each]);
	return [...groups].map(([name, members]) => ({
		name,
		commands: members.sort((left, right) => right.sampled_seconds - left.sampled_seconds)
			.flatMap(each => each.command || []),
		total: combine(members.map(each => [mixOf(each), 1])),
		mix: seconds > 0
			? combine(members.flatMap(each => rateTerms(earlier.get(key(each)), each, seconds)))
			: null,
	}));
}
