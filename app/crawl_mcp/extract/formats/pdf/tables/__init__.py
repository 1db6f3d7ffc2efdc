"""Finds the tables of a page, from its rules and from the gaps that run down through its lines.

`phrases` cuts lines at wide gaps, `regions` picks runs of rows, `columns`, `header`, `rows` and `body` give each
its cells, `checks` rejects what only looks like a table, and `finder` puts the steps together.
"""
