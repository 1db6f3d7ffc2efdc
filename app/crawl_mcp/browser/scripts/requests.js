// Tells a request that may bring content from a long poll or one whose answer is ignored.

const LISTENER = /poll|listen|subscribe|heartbeat|keep_?alive/i;
const nativeFetch = window.fetch;
const nativeThen = Promise.prototype.then;
const openRequests = new Set();

/** The names of the functions that are running, without the addresses of their scripts. */
const callers = () =>
  [...String(new Error().stack).matchAll(/at (?:async )?(?:\w+\.)*([\w$]+) \(/g)].map((at) => at[1]);

const requestUrl = (address) => URL.parse(address, document.baseURI)?.href.split("#")[0];

function noteRequest(address, names) {
  const request = { url: requestUrl(address), awaited: false, loops: names.some((name) => LISTENER.test(name)) };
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

const idleRequests = () => [...openRequests].filter(({ awaited, loops }) => loops || !awaited).map(({ url }) => url);
