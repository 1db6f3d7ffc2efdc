// Tells a request that may bring content from a long poll or one whose answer is ignored.

const LISTENER = /poll|listen|subscribe|heartbeat|keep_?alive/i;
const MAX_HANDLER_CHARS = 2000;
// A loop that can end is reading pages of content, and one that pauses is answered at once.
const BRANCH_OR_DELAY = /\b(?:if|switch|while|setTimeout|await|then)\b|\?|&&|\|\|/;
const STATUS_CHECK = /\bif\s*\((?:\s*[\w$.]+\.(?:readyState|status)\s*[!=]==?\s*[\w.]+\s*(?:&&|\|\|)?)+\)/g;
const nativeFetch = window.fetch;
const nativeThen = Promise.prototype.then;
const openRequests = new Set();

/** The names of the functions that are running, without the addresses of their scripts. */
const callers = () =>
  [...String(new Error().stack).matchAll(/at (?:async )?(?:\w+\.)*([\w$]+) \(/g)].map((at) => at[1]);

const requestUrl = (address) => URL.parse(address, document.baseURI)?.href.split("#")[0];

function noteRequest(address) {
  const names = callers();
  const loops = names.some((name) => LISTENER.test(name));
  const request = { url: requestUrl(address), names, awaited: false, loops, repeats: false };
  openRequests.add(request);
  return request;
}

/** Whether a handler always calls, at once and with no arguments, a function that made the request. */
function asksAgain(handler, names) {
  if (typeof handler !== "function") return false;
  const source = Function.prototype.toString.call(handler);
  if (source.length > MAX_HANDLER_CHARS || BRANCH_OR_DELAY.test(source.replace(STATUS_CHECK, ""))) return false;
  const body = source.slice(source.search(/=>|\{/));
  return [...body.matchAll(/(?<![\w$])(?<!(?<!this)\.)([\w$]+)\(\)/g)].some(([, called]) => names.includes(called));
}

/** Notes whether the promise gets a handler, and whether that is the calling function itself: a polling loop. */
function trackHandlers(promise, request) {
  function then(onAnswer, onFailure) {
    const next = nativeThen.call(this, onAnswer, onFailure);
    if (typeof onAnswer !== "function") return trackHandlers(next, request);
    request.awaited = true;
    request.loops ||= request.names.includes(onAnswer.name) && onAnswer.length === 0;
    request.repeats ||= asksAgain(onAnswer, request.names);
    return next;
  }
  // `await` calls `then` only on a promise whose constructor it does not know.
  const hidden = (value) => ({ value, configurable: true, writable: true });
  return Object.defineProperties(promise, { constructor: hidden(undefined), then: hidden(then) });
}

window.fetch = function fetch(resource, ...rest) {
  const request = noteRequest(resource?.url ?? resource);
  const ended = nativeFetch.call(window, resource, ...rest).finally(() => openRequests.delete(request));
  return trackHandlers(ended, request);
};

const answerListeners = new WeakMap(); // by XMLHttpRequest
XMLHttpRequest.prototype.addEventListener = function addEventListener(type, listener, ...rest) {
  if (/^(load|loadend|readystatechange)$/.test(type)) {
    answerListeners.set(this, [...(answerListeners.get(this) ?? []), listener]);
  }
  // Looked up now, as frameworks replace it with their own.
  return EventTarget.prototype.addEventListener.call(this, type, listener, ...rest);
};

const nativeOpen = XMLHttpRequest.prototype.open;
XMLHttpRequest.prototype.open = function open(method, address, ...rest) {
  const request = Object.assign(noteRequest(address), { awaited: true, xhr: this });
  this.addEventListener("loadend", () => openRequests.delete(request));
  return nativeOpen.call(this, method, address, ...rest);
};

// The end of a shared worker's script is reported to the worker, so to the page it looks open for good.
const sharedWorkerUrls = new Set();
if (window.SharedWorker) {
  window.SharedWorker = new Proxy(SharedWorker, {
    construct(target, args, subclass) {
      sharedWorkerUrls.add(requestUrl(args[0]));
      return Reflect.construct(target, args, subclass);
    },
  });
}

function isLongPoll({ repeats, xhr, names }) {
  if (!xhr) return repeats;
  const handlers = [xhr.onload, xhr.onloadend, xhr.onreadystatechange, ...(answerListeners.get(xhr) ?? [])];
  return handlers.some((handler) => asksAgain(handler, names));
}

const urlsOf = (isWanted) => [...openRequests].filter(isWanted).map(({ url }) => url);
const longPolls = () => urlsOf(isLongPoll);
const idleRequests = () => urlsOf((request) => request.loops || !request.awaited || isLongPoll(request));
