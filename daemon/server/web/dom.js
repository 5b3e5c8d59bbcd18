/* Builds elements and merges them into the page. Strings only ever become text nodes or attribute
 * values, so other people's names cannot become markup. */

/**
 * @typedef {Node | string | null | false} Child
 * @typedef {Record<string, string | number | boolean | null>} Attributes
 */

/** @param {Child[]} children */
function toNodes(children) {
	return children.flatMap(child => {
		if (!child)
			return [];
		return [typeof child === "string" ? document.createTextNode(child) : child];
	});
}

/**
 * @param {Element} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function fill(element, attributes, children) {
	for (const [name, value] of Object.entries(attributes))
		if (value !== null && value !== false)
			element.setAttribute(name, value === true ? "" : String(value));
	element.append(...toNodes(children));
	return element;
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function html(tag, attributes, ...children) {
	return fill(document.createElement(tag), attributes, children);
}

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes, ...children) {
	return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {string} id */
export function byId(id) {
	return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {Node} node */
function identity(node) {
	return `${node.nodeName} ${node instanceof Element ? node.getAttribute("data-key") : ""}`;
}

/**
 * @param {Node} shown
 * @param {Node} wanted
 */
function mergeNode(shown, wanted) {
	if (!(shown instanceof Element && wanted instanceof Element)) {
		if (shown.nodeValue !== wanted.nodeValue)
			shown.nodeValue = wanted.nodeValue;
		return;
	}
	/* Once a <details> is on the page, it is the reader who opens and closes it. */
	for (const name of shown.getAttributeNames())
		if (name !== "open" && !wanted.hasAttribute(name))
			shown.removeAttribute(name);
	for (const { name, value } of wanted.attributes)
		if (name !== "open" && shown.getAttribute(name) !== value)
			shown.setAttribute(name, value);
	mergeChildren(shown, [...wanted.childNodes]);
}

/**
 * @param {Element} parent
 * @param {Node[]} wanted
 */
function mergeChildren(parent, wanted) {
	const spare = [...parent.childNodes];
	const spareIdentities = spare.map(identity);
	const nodes = wanted.map(node => {
		const index = spareIdentities.indexOf(identity(node));
		if (index < 0)
			return node;
		spareIdentities.splice(index, 1);
		const [shown] = spare.splice(index, 1);
		mergeNode(shown, node);
		return shown;
	});

	spare.forEach(node => node.remove());
	let next = parent.firstChild;
	for (const node of nodes) {
		if (next && node === next)
			next = next.nextSibling;
		else
			parent.insertBefore(node, next);
	}
}

/** @type {Set<string>} */
const filled = new Set();

/**
 * Makes an element's content look like children, changing as little as possible, so that focus and
 * selected text survive a live update. Elements with a data-key are matched by it.
 * @param {string} id
 * @param {Child[]} children
 */
export function show(id, ...children) {
	const focused = document.activeElement;

	filled.add(id);
	mergeChildren(byId(id), toNodes(children));
	if (focused instanceof HTMLElement && focused !== document.activeElement)
		focused.focus({ preventScroll: true });
}

/**
 * Takes back all that show() has put inside an element.
 * @param {Element} parent
 */
export function clearWithin(parent) {
	for (const id of filled)
		if (parent.contains(byId(id)))
			show(id);
}

/**
 * Handles an event on anything inside an element that has the attribute data-NAME.
 * @param {string} id
 * @param {string} type
 * @param {string} name
 * @param {(value: string, element: Element) => void} handler
 */
export function on(id, type, name, handler) {
	byId(id).addEventListener(type, ({ target }) => {
		const element = target instanceof Element && target.closest(`[data-${name}]`);
		if (element)
			handler(element.getAttribute(`data-${name}`) || "", element);
	});
}
