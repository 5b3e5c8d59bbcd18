/* Numbers and times as people read them. */

/**
 * @param {number} count
 * @param {string} one
 */
export function plural(count, one, many = `${one}s`) {
	return `${count.toLocaleString("en")} ${count === 1 ? one : many}`;
}

/** @param {number} share */
export function percent(share) {
	const rounded = Math.round(share * 100), noise = 1e-6;

	if (rounded === 0 && share > noise)
		return "<1%";
	return rounded === 100 && share < 1 - noise ? ">99%" : `${rounded}%`;
}

/**
 * A number of CPUs, to about three digits.
 * @param {number} cpus
 */
export function amount(cpus) {
	if (cpus >= 100)
		return cpus.toFixed(0);
	return cpus.toFixed(cpus >= 10 ? 1 : 2);
}

/**
 * With an SI prefix, as in "2.5 G".
 * @param {number} value
 */
export function scaled(value) {
	const rounded = Number(value.toPrecision(3));
	const step = Math.min(Math.max(Math.floor(Math.log10(rounded) / 3), 0), 6);

	return `${Number((rounded / 1000 ** step).toPrecision(3))} ${" kMGTPE"[step].trim()}`;
}

/** @param {number} perSecond */
export function flops(perSecond) {
	return `${scaled(perSecond)}FLOP/s`;
}

/** @param {number} length In seconds. */
export function duration(length) {
	const minutes = Math.floor(length / 60), hours = Math.floor(minutes / 60);

	if (minutes < 1)
		return `${Math.max(Math.floor(length), 0)} s`;
	if (hours < 1)
		return `${minutes} min`;
	if (hours < 48)
		return minutes % 60 ? `${hours} h ${minutes % 60} min` : `${hours} h`;
	return `${Math.floor(hours / 24)} days`;
}

/** @param {number} seconds Of one core. */
export function coreTime(seconds) {
	const inUnit = (/** @type {number} */ count, /** @type {string} */ unit) =>
		`${count.toFixed(count < 10 ? 1 : 0)} core-${unit}`;

	if (seconds >= 3600)
		return inUnit(seconds / 3600, "hours");
	return seconds >= 120 ? inUnit(seconds / 60, "minutes") : inUnit(seconds, "seconds");
}

/**
 * Seconds since 1970.
 * @param {string} time
 */
export function epoch(time) {
	return Date.parse(time) / 1000;
}

/**
 * The time of day where the reader is.
 * @param {number} time
 */
export function clock(time) {
	return new Date(time * 1000).toLocaleTimeString("en-GB");
}

/**
 * A time with its zone, and its date unless that is today's.
 * @param {number} time
 * @param {number} now
 */
export function moment(time, now) {
	const date = new Date(time * 1000);
	const options = /** @type {const} */ (
		{ hour: "2-digit", minute: "2-digit", second: "2-digit", timeZoneName: "short" });

	return date.toDateString() === new Date(now * 1000).toDateString()
		? date.toLocaleTimeString("en-GB", options)
		: `${date.toDateString()}, ${date.toLocaleTimeString("en-GB", options)}`;
}

/**
 * The daemon's reasons are clauses.
 * @param {string} text
 */
export function sentence(text) {
	return /[.!?]$/.test(text) ? text : `${text}.`;
}

/** @param {string} path */
export function baseName(path) {
	return path.slice(path.lastIndexOf("/") + 1);
}
