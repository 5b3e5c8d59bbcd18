/* CPU time by class and width: its arithmetic, and the bands in which every figure stacks it. */

/**
 * @typedef {import("./api.js").Split} Split
 * @typedef {{classes: Split, widths: Split}} Mix In any one unit: seconds, CPUs or shares.
 * @typedef {{name: string, label: string, value: number}} Band The name selects its colour.
 */

/** @type {Record<string, string>} */
const VECTOR_CLASSES = {
	fp_fma: "FMA",
	fp_mul: "Multiply",
	fp_add: "Add",
	fp_div: "Divide",
	fp_other: "Other FP",
	matrix: "Matrix",
	vector_int: "Integer",
	crypto: "Crypto",
	vector_move: "Move",
};

/** @type {Record<string, string>} */
const OTHER_CLASSES = { non_vector: "Non-vector", kernel: "Kernel", unobserved: "Unobserved" };

const WIDTHS = ["2048", "1024", "512", "256", "128", "64", "scalar"];

/** @param {number[]} values */
export function sum(values) {
	return values.reduce((left, right) => left + right, 0);
}

/** @param {Mix} mix */
export function busyTime(mix) {
	return sum(Object.values(mix.classes));
}

/** @param {Mix} mix */
export function observedTime(mix) {
	return Math.max(busyTime(mix) - (mix.classes.unobserved || 0), 0);
}

/** @param {Mix} mix */
export function vectorTime(mix) {
	return sum(Object.keys(VECTOR_CLASSES).map(name => mix.classes[name] || 0));
}

/**
 * In vectors of 256 bits or more.
 * @param {Mix} mix
 */
export function wideTime(mix) {
	return sum(WIDTHS.filter(bits => Number(bits) >= 256).map(bits => mix.widths[bits] || 0));
}

/**
 * The sum of mixes, each times its weight.
 * @param {[Mix, number][]} terms
 * @returns {Mix}
 */
export function combine(terms) {
	/** @type {Mix} */
	const total = { classes: {}, widths: {} };

	for (const [mix, weight] of terms)
		for (const axis of /** @type {const} */ (["classes", "widths"]))
			for (const [name, value] of Object.entries(mix[axis]))
				total[axis][name] = (total[axis][name] || 0) + value * weight;
	return total;
}

/** @param {string} name */
export function classLabel(name) {
	return VECTOR_CLASSES[name] || OTHER_CLASSES[name] || name;
}

/** @param {string} name */
export function widthLabel(name) {
	if (name === "none")
		return "No width";
	return name === "scalar" ? "Scalar" : `${name}-bit`;
}

/**
 * @param {Mix} mix
 * @param {Record<string, string>} labels
 */
function bandsOf(mix, labels) {
	return Object.entries(labels).map(([name, label]) =>
		({ name, label, value: mix.classes[name] || 0 }));
}

/**
 * Always the same bands, in the same order.
 * @param {Mix} mix
 */
export function classBands(mix) {
	return [...bandsOf(mix, VECTOR_CLASSES), ...bandsOf(mix, OTHER_CLASSES)];
}

/** @param {Split} widths */
function bandsWithWidth(widths) {
	return WIDTHS.map(name => ({ name, label: widthLabel(name), value: widths[name] || 0 }));
}

/**
 * Likewise. The width "none" is split by class, since unobserved time is not known to be narrow.
 * @param {Mix} mix
 */
export function widthBands(mix) {
	const sized = bandsWithWidth(mix.widths);
	const unsized = vectorTime(mix) - sum(sized.map(band => band.value));
	const roundingError = 0.001;

	return [
		...sized,
		{ name: "none", label: "Other vector", value: unsized > roundingError ? unsized : 0 },
		...bandsOf(mix, OTHER_CLASSES),
	];
}

/**
 * Where the classes are not known.
 * @param {Split} widths
 */
export function sizedBands(widths, total = 1) {
	const sized = bandsWithWidth(widths);
	const rest = Math.max(total - sum(sized.map(band => band.value)), 0);

	return [...sized, { name: "non_vector", label: "The rest", value: rest }];
}

/** @param {Band} band */
export function hasWidth(band) {
	return WIDTHS.includes(band.name);
}
