/* The kinds of finding in words, where the daemon's own summary is hidden or no longer true. */

/** @type {Record<string, [label: string, fault: string]>} */
const KINDS = {
	"nan": ["NaN", "NaNs in its arithmetic"],
	"inf": ["Infinity", "infinities in its arithmetic"],
	"denormal": ["Denormals", "subnormal numbers slowing its arithmetic"],
	"dirty-upper": ["Dirty upper state", "SSE code running with upper register halves in use"],
	"fp-mode": ["FP mode", "a floating-point mode other than the default"],
	"fallback": ["Slow code", "code that runs far slower than it could"],
	"avx512": ["AVX-512", "512-bit instructions in use"],
};

/** @param {string} kind */
export function kindLabel(kind) {
	return kind in KINDS ? KINDS[kind][0] : kind;
}

/**
 * Follows "has" or "had".
 * @param {string} kind
 */
export function fault(kind) {
	return kind in KINDS ? KINDS[kind][1] : `a finding of the kind ${kind}`;
}

/** @param {string} kind */
export function onlyCostsTime(kind) {
	return ["denormal", "dirty-upper", "fallback"].includes(kind);
}
