"""Sphinx settings. Build the site with `sphinx-build -W docs site`."""

project = "notebook_outliers"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme = "furo"
html_title = project
html_show_copyright = False
default_role = "code"
myst_heading_anchors = 3
autodoc_member_order = "bysource"
autodoc_typehints = "none"
autodoc_default_options = {"members": True, "exclude-members": "set_fit_request"}
napoleon_use_ivar = True
