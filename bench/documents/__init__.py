"""Measures how well tables are read from PDF files, and text from scans."""
