"""Reads scanned pages and the text in images, with Tesseract."""
