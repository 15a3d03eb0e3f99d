from alembic import context

# `Database.open` passes the connection, and owns its transaction.
context.configure(connection=context.config.attributes["connection"], render_as_batch=True)
context.run_migrations()
