"""Office, OpenDocument, RTF and EPUB files. anydoc converts them, once what it would lose is rewritten."""
