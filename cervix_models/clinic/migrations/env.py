"""Alembic runs this inside the transaction of `Store`, so a migration happens wholly or not at all."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], render_as_batch=True)
context.run_migrations()
