"""The plugin's widgets. Each shows the state of a `Workbench`, and passes the user's wishes on to it."""
