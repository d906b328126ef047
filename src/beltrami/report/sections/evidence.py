"""The figures of all the other sections, side by side."""

from beltrami.report.section import Panel, Section

SECTION = Section(name="evidence", title="Evidence", panel=Panel("evidence", place=40))
