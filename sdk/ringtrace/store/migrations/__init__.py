"""Alembic's revisions of the store. `Store.open` applies them."""
