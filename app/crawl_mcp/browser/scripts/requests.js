// Tells a request that may bring content from a long poll or one whose answer is ignored.

const LISTENER = /poll|listen|subscribe|heartbeat|keep_?alive/i;
const nativeFetch = window.fetch;
const nativeThen = Promise.prototype.then;
const openRequests = new Set();

/** The names of the functions that are running, without the addresses of their scripts. */
const callers = () => [...String(new Error().stack).matchAll(/at (?:async )?(?:\w+\.)*([\w$]+) \(/g)].map((at) => at[1]);

function noteRequest(address, names) {
  const url = URL.parse(address, document.baseURI)?.href.split("#")[0];
  const request = { url, awaited: false, loops: names.some((name) => LISTENER.test(name)) };
  openRequests.add(request);
  return request;
}

/** Notes whether the promise gets a handler, and whether that is the calling function itself: a polling loop. */
function trackHandlers(promise, request, names) {
  function then(onAnswer, onFailure) {
    const next = nativeThen.call(this, onAnswer, onFailure);
    if (typeof onAnswer !== "function") return trackHandlers(next, request, names);
    request.awaited = true;
    request.loops ||= names.includes(onAnswer.name) && onAnswer.length === 0;
    return next;
  }
  // `await` calls `then` only on a promise whose constructor it does not know.
  const hidden = (value) => ({ value, configurable: true, writable: true });
  return Object.defineProperties(promise, { constructor: hidden(undefined), then: hidden(then) });
}

window.fetch = function fetch(resource, ...rest) {
  const names = callers();
  const request = noteRequest(resource?.url ?? resource, names);
  const ended = nativeFetch.call(window, resource, ...rest).finally(() => openRequests.delete(request));
  return trackHandlers(ended, request, names);
};

const nativeOpen = XMLHttpRequest.prototype.open;
XMLHttpRequest.prototype.open = function open(method, address, ...rest) {
  const request = Object.assign(noteRequest(address, callers()), { awaited: true });
  this.addEventListener("loadend", () => openRequests.delete(request));
  return nativeOpen.call(this, method, address, ...rest);
};

const idleRequests = () => [...openRequests].filter(({ awaited, loops }) => loops || !awaited).map(({ url }) => url);
