/* Reads a profile in pprof's format, as far as a flame graph needs it. */

/**
 * @typedef {Record<number, (number | Uint8Array)[]>} Message The values of each field, by its number.
 * @typedef {{name: string, file: string, line: number}} Frame
 * @typedef {{frames: Frame[], labels: Record<string, string>, seconds: number}} Sample
 *     The frames run from the root.
 */

const PROFILE = { sample: 2, location: 4, function: 5, string: 6 };
const SAMPLE = { location: 1, value: 2, label: 3 };
const LABEL = { key: 1, text: 2 };
const LOCATION = { line: 4 };
const LINE = { function: 1, number: 2 };
const FUNCTION = { name: 2, file: 4 };
const ID = 1;
const VARINT = 0;

/** @param {Uint8Array} bytes */
function reader(bytes) {
	let at = 0;

	return {
		more: () => at < bytes.length,
		/** @param {number} length */
		take: length => bytes.subarray(at, at += length),
		/* By arithmetic, since shifts keep only 32 bits. */
		varint() {
			let value = 0;

			for (let scale = 1, byte = 128; byte >= 128; scale *= 128)
				value += (byte = bytes[at++]) % 128 * scale;
			return value;
		},
	};
}

/**
 * A profile has only varints, and fields with a length.
 * @param {number | Uint8Array} bytes
 */
function decode(bytes) {
	const input = reader(/** @type {Uint8Array} */ (bytes));
	/** @type {Message} */
	const message = {};

	while (input.more()) {
		const tag = input.varint(), value = input.varint();
		const values = message[tag >> 3] || (message[tag >> 3] = []);

		values.push((tag & 7) === VARINT ? value : input.take(value));
	}
	return message;
}

/**
 * They may be packed into one field, or come one by one.
 * @param {Message} message
 * @param {number} field
 */
function numbers(message, field) {
	return (message[field] || []).flatMap(value => {
		if (typeof value === "number")
			return [value];

		const input = reader(value), unpacked = [];
		while (input.more())
			unpacked.push(input.varint());
		return unpacked;
	});
}

/**
 * @param {Message} message
 * @param {number} field
 */
function number(message, field) {
	return numbers(message, field)[0] || 0;
}

/**
 * @param {Message} message
 * @param {number} field
 */
function messages(message, field) {
	return (message[field] || []).map(decode);
}

/**
 * @param {Uint8Array} bytes
 * @returns {Sample[]}
 */
export function readProfile(bytes) {
	const profile = decode(bytes), decoder = new TextDecoder();
	const strings = (profile[PROFILE.string] || [])
		.map(each => decoder.decode(/** @type {Uint8Array} */ (each)));
	const functions = new Map(messages(profile, PROFILE.function).map(each => [number(each, ID),
		{ name: strings[number(each, FUNCTION.name)], file: strings[number(each, FUNCTION.file)] }]));
	const locations = new Map(messages(profile, PROFILE.location).map(each => [number(each, ID),
		messages(each, LOCATION.line).map(line => ({
			name: "", file: "", ...functions.get(number(line, LINE.function)),
			line: number(line, LINE.number),
		}))]));

	return messages(profile, PROFILE.sample).map(sample => ({
		frames: numbers(sample, SAMPLE.location).flatMap(id => locations.get(id) || []).reverse(),
		labels: Object.fromEntries(messages(sample, SAMPLE.label).map(label =>
			[strings[number(label, LABEL.key)], strings[number(label, LABEL.text)]])),
		seconds: (numbers(sample, SAMPLE.value).pop() || 0) / 1e9,
	}));
}
