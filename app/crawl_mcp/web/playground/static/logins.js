// Sessions that browse_page kept. Later calls to the same site use them, until the tab closes or they are dropped.

import { button, byId, el } from "./dom.js";
import { originOf, originsIn } from "./origins.js";
import { stored } from "./storage.js";

const sessionByOrigin = stored("sessionStorage", "logins", {});

export function noteLogin(args, { session, final_url }) {
  if (!session || !args.keep_session) return;
  const origins = [args.url, final_url].filter(Boolean).map(originOf);
  save({ ...sessionByOrigin.get(), ...Object.fromEntries(origins.map((origin) => [origin, session])) });
}

/** Adds the session that every URL of the call has, unless the call names one. */
export function withLogin(args) {
  const known = sessionByOrigin.get();
  const sessions = new Set(originsIn(args).map((origin) => known[origin]));
  return args.session || sessions.size !== 1 ? args : { ...args, session: [...sessions][0] };
}

export function showLogins() {
  const known = sessionByOrigin.get();
  const rows = Object.keys(known).map((origin) => {
    const drop = button("Forget", () => save({ ...known, [origin]: undefined }), "quiet");
    return el("p", { className: "notice" }, el("span", {}, `Calls to ${origin} use its kept session.`), drop);
  });
  byId("logins").replaceChildren(...rows);
}

function save(known) {
  sessionByOrigin.set(Object.fromEntries(Object.entries(known).filter(([, session]) => session)));
  showLogins();
}
