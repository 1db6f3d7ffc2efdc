"""Undoes Cloudflare's scrambling of email addresses, which also catches `name@version` in code."""

from crawl_mcp.extract.element_index import ElementIndex
from crawl_mcp.extract.markdown.nodes import attribute

PROTECTED_PATH = "/cdn-cgi/l/email-protection"


def restore_emails(index: ElementIndex) -> None:
    for node in index.classed({"__cf_email__"}):
        if node.parent is not None and (text := unscramble(attribute(node, "data-cfemail"))):
            node.replace_with(text)


def unscramble(digits: str) -> str:
    """The first byte is the key that the others are XORed with. Empty if the digits are not hexadecimal."""
    try:
        key, *scrambled = bytes.fromhex(digits)
    except ValueError:
        return ""
    return bytes(byte ^ key for byte in scrambled).decode(errors="replace").replace("\0", "")
