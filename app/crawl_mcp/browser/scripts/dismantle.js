// Ends a page, so that its tab can go straight on to another.

/** Leaves the page nothing that could run its scripts again, short of a worker or socket. Returns its origin. */
async function dismantle() {
  stopClock();
  window.stop();
  // This removes every listener, and the frames with the rest of the document.
  document.open();
  // The handlers of whatever that has cancelled run first, as they may store something.
  if (!scriptsAreOff()) await new Promise((resolve) => nativeSetTimeout(resolve));
  window.name = "";
  sessionStorage.clear();
  return origin;
}
