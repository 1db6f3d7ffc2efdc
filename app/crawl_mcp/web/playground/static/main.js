// Wires the page together: the tools' forms on one side, the history of results on the other.

import { restore, run } from "./calls.js";
import { showClients } from "./connect.js";
import { byId, choices } from "./dom.js";
import { toolForm } from "./form.js";
import { replaceEntry, shownEntry, startHistory } from "./history.js";
import { showLogins } from "./logins.js";
import { listTools, offers } from "./mcp.js";
import { emptyView, failureView } from "./states.js";

const forms = new Map();

function choose(name) {
  byId("arguments").replaceChildren(forms.get(name).node);
  for (const radio of byId("tools").querySelectorAll("input")) radio.checked = radio.value === name;
}

function runExample(name, args) {
  choose(name);
  forms.get(name).fill(args);
  run(name, args);
}

async function start() {
  try {
    for (const tool of await listTools()) {
      const form = toolForm(tool, (args) => run(tool.name, args));
      forms.set(tool.name, form);
    }
  } catch (error) {
    return byId("output").replaceChildren(failureView("Not connected", error, start).node);
  }
  const names = [...forms.keys()];
  byId("tools").replaceChildren(...choices(names, choose));
  byId("sites").hidden = !offers("crawl_job");
  choose(names[0]);
  showLogins();
  startHistory((bookmark) => restore(bookmark) || replaceEntry("").setView(emptyView(runExample)));
  byId("arguments").querySelector("input, textarea").focus();
}

byId("sites").onclick = () => run("crawl_job", {});
byId("connect").onclick = showClients;
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !document.querySelector("dialog[open]")) shownEntry()?.cancel?.();
});
start();
