"""The window that pages see, and how much of it is drawn."""

WIDTH, HEIGHT = 1280, 720

# Arguments of `Emulation.setDeviceMetricsOverride`. A page cannot tell the two apart.
DRAWN = {
    "width": WIDTH,
    "height": HEIGHT,
    "screenWidth": WIDTH,
    "screenHeight": HEIGHT,
    "deviceScaleFactor": 1,
    "mobile": False,
}
# Reading needs layout but no pixels, so the part that is drawn is one pixel far outside the page.
UNDRAWN = DRAWN | {"viewport": {"x": -20_000, "y": -20_000, "width": 1, "height": 1, "scale": 1}}
