"""Edits, and the forms in which a reply gives them. `tercet.project.replies` lists the forms."""
