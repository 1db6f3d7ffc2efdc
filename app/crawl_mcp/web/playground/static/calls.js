// Runs a call as an entry of the history, and rebuilds entries after a reload.

import { announce, byId } from "./dom.js";
import { pushEntry, replaceEntry, shownEntry } from "./history.js";
import { noteLogin, withLogin } from "./logins.js";
import { acceptedArguments, callTool } from "./mcp.js";
import { resultView } from "./result.js";
import { noteJob } from "./sites.js";
import { cancelledView, failureView, forgottenView, runningView } from "./states.js";

// A background crawl starts faster than the two clicks of a double click.
const DOUBLE_CLICK_MS = 1000;
// The arguments of crawl_job that only read, so that a reload may repeat them.
const JOB_VIEW = [
  "job_id",
  "query",
  "include",
  "exclude",
  "changes",
  "cursor",
  "limit",
  "page",
  "offset",
  "max_chars",
];
let latest;

/** `context` is for the result's view, and is not sent. */
export function run(name, given, context = {}) {
  const args = acceptedArguments(name, withLogin(given));
  const key = JSON.stringify([name, args]);
  const isRepeat = latest?.key === key && latest.entry === shownEntry();
  if (isRepeat && (latest.entry.cancel || performance.now() - latest.at < DOUBLE_CLICK_MS)) return;
  latest = { key, entry: pushEntry(labelOf(name, args)), at: performance.now() };
  runIn(latest.entry, { name, args, context });
}

async function runIn(entry, call) {
  const { name, args } = call;
  const controller = new AbortController();
  entry.cancel = () => controller.abort();
  const running = runningView(name, entry.cancel);
  const started = performance.now();
  entry.setView(running);
  entry.setBookmark(bookmarkOf(name, args));
  announce(`Running ${name}`);
  try {
    const reply = await callTool(name, args, { signal: controller.signal, onProgress: running.advance });
    noteLogin(args, reply.data);
    noteJob(call, reply.data);
    if (reply.data.job_id && name !== "crawl_job") {
      entry.setBookmark(bookmarkOf("crawl_job", { job_id: reply.data.job_id }));
    }
    entry.setView(resultView({ ...call, follow: run }, reply, performance.now() - started));
    announce(`${name} has ended`);
  } catch (error) {
    const again = () => runIn(entry, call);
    entry.setView(
      controller.signal.aborted ? cancelledView(again) : failureView("The call failed", error, again),
    );
  } finally {
    entry.cancel = undefined;
  }
}

/** Returns false if the bookmark names no call. Only reading a job is repeated without being asked for. */
export function restore({ hash, call }) {
  const link = new URLSearchParams(hash.slice(1));
  if (link.has("job") || link.has("sites")) {
    call ??= { name: "crawl_job", args: link.has("job") ? { job_id: link.get("job") } : {} };
  }
  if (!call) return false;
  const entry = replaceEntry(labelOf(call.name, call.args));
  const again = () => runIn(entry, { ...call, context: {} });
  entry.setBookmark({ call });
  if (call.name === "crawl_job") again();
  else entry.setView(forgottenView(again));
  return true;
}

function bookmarkOf(name, args) {
  if (name === "crawl_job") {
    const view = Object.fromEntries(Object.entries(args).filter(([key]) => JOB_VIEW.includes(key)));
    return {
      hash: args.job_id ? `#job=${encodeURIComponent(args.job_id)}` : "#sites",
      call: { name, args: view },
    };
  }
  const mayHoldSecret =
    args.headers || args.actions || args.session || `${args.url ?? args.urls}`.includes("@");
  return mayHoldSecret ? {} : { call: { name, args } };
}

function labelOf(name, args) {
  const subject = (args.url ?? args.urls?.[0] ?? args.job_id)?.replace(/^(\w+:\/\/)?[^/]*@/, "$1");
  return [name, subject, args.query].filter(Boolean).join(" · ");
}
