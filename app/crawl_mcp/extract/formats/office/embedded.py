"""A body that a Word file holds in another format, for Word to convert as it opens."""

from email import message_from_bytes, policy

from w3lib.encoding import html_to_unicode

from crawl_mcp.extract.formats.blocks import html_as_markdown


def read_chunk(name: str, data: bytes, url: str) -> str:
    """HTML, a web archive (MHT) or plain text."""
    label = None
    if name.lower().endswith((".mht", ".mhtml")) or data.lstrip().startswith(b"MIME-Version"):
        parts = message_from_bytes(data.lstrip(), policy=policy.default).walk()
        if page := next((part for part in parts if part.get_content_maintype() == "text"), None):
            content, label = page.get_payload(decode=True), str(page.get("content-type"))
            data = content if isinstance(content, bytes) else b""
    text: str = html_to_unicode(label, data)[1]
    return text.strip() if name.lower().endswith(".txt") else html_as_markdown(text, url)
