"""The command and the code that make the chosen map again. Each map brings its own recipe."""

from beltrami.report.section import Panel, Section

SECTION = Section(name="reproduce", title="Reproduce", panel=Panel("reproduce", place=50))
