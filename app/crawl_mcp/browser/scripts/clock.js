// Keeps the page's timers, so that we know what can still happen and can skip the idle time before it.

const nativeSetTimeout = window.setTimeout.bind(window);
const nativeClearTimeout = window.clearTimeout.bind(window);
const nativeRequestFrame = window.requestAnimationFrame.bind(window);
const nativeNow = performance.now.bind(performance);

// A timer that has run this often without adding text is a clock or an animation.
const MAX_RUNS_WITHOUT_TEXT = 12;

const timers = new Map();
const runsWithoutText = new Map(); // by the call site that sets the timer
const pollers = new Set();
let skippedMs = 0;
let restarted = false; // by a step
let lastSkippedTo = null;
let frameAskedAt = -Infinity;
let framesRun = 0;
let frameWanted = false;
let stopped = false;

const pageNow = () => nativeNow() + skippedMs;

function arm(timer) {
  nativeClearTimeout(timer.handle);
  timer.handle = nativeSetTimeout(timer.run, Math.max(0, Math.ceil(timer.due - pageNow())));
}

function addTimer(handler, delay, args, repeats) {
  const delayMs = Math.max(0, delay | 0);
  const stack = String(new Error().stack);
  const timer = {
    callSite: delayMs + stack.split("\n", 5).join(),
    foreign: /https?:/.test(stack) && !stack.includes(location.origin),
    delayMs,
    due: pageNow() + delayMs,
    run() {
      if (stopped) return;
      runsWithoutText.set(timer.callSite, (runsWithoutText.get(timer.callSite) ?? 0) + 1);
      if (repeats) {
        timer.due = pageNow() + delayMs;
        arm(timer);
      } else {
        timers.delete(id);
      }
      if (typeof handler === "function") handler.apply(window, args);
      else (0, eval)(String(handler));
    },
  };
  const id = (timer.handle = nativeSetTimeout(timer.run, delayMs));
  timers.set(id, timer);
  return id;
}

window.setTimeout = (handler, delay, ...args) => addTimer(handler, delay, args, false);
window.setInterval = (handler, delay, ...args) => addTimer(handler, delay, args, true);
window.clearTimeout = window.clearInterval = (id) => {
  nativeClearTimeout(timers.get(Number(id))?.handle);
  timers.delete(Number(id));
};

window.requestAnimationFrame = (callback) => {
  frameAskedAt = nativeNow();
  frameWanted = true;
  return nativeRequestFrame((time) => {
    framesRun++;
    if (!stopped) callback(time + skippedMs);
  });
};

// The page's clocks move with its timers, or code that checks the time would find itself early.
const nativeDateNow = Date.now;
performance.now = pageNow;
Date.now = () => nativeDateNow() + Math.round(skippedMs);
window.Date = Date.prototype.constructor = new Proxy(Date, {
  construct: (target, args, subclass) => Reflect.construct(target, args.length ? args : [target.now()], subclass),
});

/** No timer or animation of the page runs after this. */
const stopClock = () => void (stopped = true);

const mayBringContent = (timer) =>
  !timer.stale && !pollers.has(timer.callSite) && (runsWithoutText.get(timer.callSite) ?? 0) < MAX_RUNS_WITHOUT_TEXT;

/** The first timer that may still bring content, among those due within `horizonMs` of the page's start. */
function nextTimer(horizonMs, foreignToo) {
  // A page that took long to load has used none of its horizon.
  const limit = Math.max(horizonMs, nativeNow() + horizonMs - 1000);
  let next = null;
  for (const timer of timers.values()) {
    const near = restarted ? timer.delayMs <= horizonMs : timer.due <= limit;
    const wanted = near && mayBringContent(timer) && (foreignToo || !timer.foreign);
    if (wanted && (!next || timer.due < next.due)) next = timer;
  }
  return next;
}

function skipTo(next) {
  skippedMs += Math.max(0, next.due - pageNow());
  lastSkippedTo = next.callSite;
  nativeClearTimeout(next.handle);
  for (const timer of timers.values()) if (timer !== next && mayBringContent(timer)) arm(timer);
  try {
    next.run();
  } catch (error) {
    reportError(error);
  }
}
