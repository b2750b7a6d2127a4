"""Edits, and the forms in which a reply gives them. `tercet.project.edits.replies` lists the forms."""
