"""Using a product as its user would: a command, a session, a server, a page or a window."""
