/* What this client is not shown, how to be shown more, and the form to log in. The password is kept
 * for as long as the tab is open. */
import { logIn } from "./api.js";
import { byId, html, show } from "./dom.js";

/** @typedef {import("./feed.js").Model} Model */

const STORED_LOGIN = "vecmond login";
const DEFAULT_PORT = "9465";

/**
 * Neither a password nor a tunnel helps then.
 * @param {Model} model
 */
export function detailIsOff({ status }) {
	return status.process_detail === "none";
}

/**
 * The command and the address that show a user of the host what is theirs. Behind a proxy, the
 * page's own host and port are not the daemon's.
 * @param {Model} model
 * @param {string} fragment What to open there.
 */
export function tunnelHint({ status }, fragment) {
	const direct = location.pathname === "/" && location.port !== "";
	const port = direct ? location.port : DEFAULT_PORT;
	const host = direct ? location.hostname.replace(/[[\]]/g, "") : status.host;

	return [
		"run ", html("code", {}, `ssh -L ${port}:localhost:${port} ${host}`), " and open ",
		html("code", {}, `${direct ? location.protocol : "http:"}//localhost:${port}/${fragment}`), ".",
	];
}

/** @param {Model} model */
function limits(model) {
	if (detailIsOff(model))
		return [html("b", {}, "Names, processes and code are hidden from everybody."),
			" The daemon runs with ", html("code", {}, "[http] process_detail = none"), "."];
	if (!model.refusal)
		return [html("b", {}, "You see your own processes and jobs."),
			" Other people's are counted, but not named."];
	return [
		html("b", {}, "Names, processes and code are hidden from this client."),
		" The daemon says: ", html("q", {}, model.refusal),
		" To see your own as a user of the host, ", ...tunnelHint(model, location.hash),
	];
}

/**
 * @param {() => void} readAgain
 * @param {() => void} forget Takes all that the daemon has said off the page.
 */
export function accessSection(readAgain, forget) {
	const form = /** @type {HTMLFormElement} */ (byId("login"));
	const stored = sessionStorage.getItem(STORED_LOGIN);
	/* The browser may have a password of its own, from the address. */
	let loggedIn = stored !== null, sentPassword = true;

	/** @param {?string} login */
	function change(login) {
		logIn(login);
		loggedIn = sentPassword = login !== null;
		if (login === null)
			sessionStorage.removeItem(STORED_LOGIN);
		else
			sessionStorage.setItem(STORED_LOGIN, login);
		readAgain();
	}

	/** @param {Model} model */
	function section(model) {
		const { sees_all: seesAll, login } = model.status;

		byId("access").hidden = seesAll && !model.refusal;
		form.hidden = seesAll || !login || detailIsOff(model);
		byId("log-out").hidden = !(loggedIn && seesAll);
		show("access-limits", ...limits(model));
	}

	/** A password that was refused is not sent again. The daemon may answer without one. */
	function refused() {
		byId("access").hidden = form.hidden = false;
		byId("log-out").hidden = true;
		show("access-limits", html("b", {}, "The daemon wants a user and a password."));
		if (!sentPassword)
			return;
		show("login-error", "The password was refused.");
		change(null);
	}

	form.addEventListener("submit", event => {
		const fields = new FormData(form);

		event.preventDefault();
		form.reset();
		show("login-error");
		change(`${fields.get("user")}:${fields.get("password")}`);
	});
	byId("log-out").addEventListener("click", () => {
		byId("log-out").hidden = true;
		forget();
		change(null);
	});
	if (stored !== null)
		logIn(stored);
	return { section, refused };
}
