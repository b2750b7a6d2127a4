"""Starting, resuming and reading runs, here or on a server. The commands and the viewer are built on this."""
