"""The IPython magic, the command line and the JupyterLab extension."""
