"""Sphinx's configuration. `make manual` first has antsibull-docs write the reference."""

project = "Linkup"
author = "The Linkup developers"
extensions = ["myst_parser", "sphinx_antsibull_ext"]
myst_heading_anchors = 3
html_theme = "sphinx_rtd_theme"
html_show_copyright = False
html_show_sourcelink = False
# The generated reference points at labels in Ansible's own manual, which an offline build cannot look up.
suppress_warnings = ["ref.ref"]
