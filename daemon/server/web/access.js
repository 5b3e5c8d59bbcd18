/* What this client is not shown, and the form to log in. The password is kept in memory only. */
import { logIn } from "./api.js";
import { byId, html, show } from "./dom.js";

/** @param {import("./feed.js").Model} model */
function limits({ refusal }) {
	if (!refusal)
		return [html("b", {}, "You see your own processes and jobs."),
			" Other people's are counted, but not named."];
	return [
		html("b", {}, "Names, processes and code are hidden from this client."),
		" The daemon says: ", html("q", {}, refusal), " A user of the host can see theirs through ",
		html("code", {}, "ssh -L 9465:localhost:9465 HOST"), ".",
	];
}

/** @param {() => void} readAgain */
export function accessSection(readAgain) {
	const form = /** @type {HTMLFormElement} */ (byId("login"));
	let loggedIn = false, sentPassword = true;

	/** @param {?string} login */
	function change(login) {
		logIn(login);
		loggedIn = sentPassword = login !== null;
		readAgain();
	}

	/** @param {import("./feed.js").Model} model */
	function section(model) {
		const { sees_all: seesAll, login } = model.status;

		byId("access").hidden = seesAll && !model.refusal;
		form.hidden = seesAll || !login;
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
	byId("log-out").addEventListener("click", () => change(null));
	return { section, refused };
}
