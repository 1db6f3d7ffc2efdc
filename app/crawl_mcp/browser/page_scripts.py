"""The JavaScript that runs in every frame before the page's own."""

from importlib.resources import files

# Where the exported functions are found, under a key that no page's own names can collide with.
EXPORTS = "window[Symbol.for('reader')]"

# The files share one scope, in this order. Each is listed with the functions that Python calls.
_FILES = {
    "dom.js": "isSelector, isPassword",
    "clock.js": "",
    "requests.js": "",
    "probe.js": "probe, restart, drawn",
    "visibility.js": "",
    "snapshot.js": "snapshot, frames",
    "lists.js": "",
    "scroll.js": "scrollScreens, scrollLists",
    "triggers.js": "hasTriggers, scrollToTriggers",
    "more.js": "contentSize, hasLoadMore, clickLoadMore, visibleText, hasNextPage, clickNextPage",
    "consent.js": "proseBesideConsent, hasRefusal, refuseConsent",
    "dismantle.js": "dismantle",
    "controls.js": "listControls, findTarget, stayInTab",
}
_SOURCE = "\n".join((files(__package__) / "scripts" / name).read_text("utf-8") for name in _FILES)
_NAMES = ", ".join(filter(None, _FILES.values()))

INIT_SCRIPT = f"(() => {{ 'use strict';\n{_SOURCE}\n{EXPORTS} = {{ {_NAMES} }}; }})()"
