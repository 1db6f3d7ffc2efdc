"""What the browser says it is. Without this, its client hints would say "HeadlessChrome"."""

from crawl_mcp.net.identity import BRANDS, CHROME_VERSION, USER_AGENT

LANGUAGES = "en-US,en"


def user_agent_override(user_agent: str, browser_version: str) -> dict[str, object]:
    """The arguments of `Emulation.setUserAgentOverride`. An operator's own name goes with no client hints."""
    override: dict[str, object] = {"userAgent": user_agent, "acceptLanguage": LANGUAGES}
    if user_agent != USER_AGENT:
        return override
    full_version = (
        browser_version if browser_version.startswith(f"{CHROME_VERSION}.") else f"{CHROME_VERSION}.0.0.0"
    )
    full_versions = [
        {"brand": brand, "version": full_version if version == CHROME_VERSION else f"{version}.0.0.0"}
        for brand, version in BRANDS
    ]
    metadata = {
        "brands": [{"brand": brand, "version": version} for brand, version in BRANDS],
        "fullVersionList": full_versions,
        "fullVersion": full_version,
        "platform": "Linux",
        "platformVersion": "",
        "architecture": "x86",
        "bitness": "64",
        "model": "",
        "mobile": False,
    }
    return override | {"platform": "Linux x86_64", "userAgentMetadata": metadata}
