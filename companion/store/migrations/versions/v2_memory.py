"""Typed traces with strength and history, attachments and jobs. The word index moves out of the database."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"

_ON_SQLITE = [
    *(f"DROP TRIGGER trace_{event}" for event in ("added", "removed", "changed")),
    "DROP TABLE trace_words",
    """UPDATE traces SET conversation = (SELECT conversation_id FROM messages
        WHERE relationship_id = traces.relationship_id AND id = json_extract(traces.sources, '$[0]'))""",
    # Every trace had the full strength, which is now a flashbulb's.
    "UPDATE traces SET strength = 0.3",
]
_WORDS = {
    "people": ["handle"],
    "conversations": ["known"],
    "messages": ["text", "speaker"],
    "traces": ["said", "replied", "label", "quote", "topic", "page"],
    "attachments": ["name", "content"],
}
_ON_POSTGRESQL = [
    "CREATE EXTENSION IF NOT EXISTS vector",
    # No release with the first schema ran on PostgreSQL, so there is nothing to convert.
    "ALTER TABLE traces ALTER embedding TYPE vector(384) USING NULL",
    # The planner's samples of a column would outlive an erasure.
    *(f"ALTER TABLE {table} ALTER {name} SET STATISTICS 0" for table, names in _WORDS.items() for name in names),
]


def _add(table: str, kind: Any, default: Any, *names: str) -> None:
    for name in names:
        op.add_column(table, sa.Column(name, kind, nullable=default is None, server_default=default))


def _owned_table(name: str, key: str, /, *parts: Any, **required: Any) -> None:
    owner = sa.ForeignKey("relationships.id", ondelete="CASCADE")
    op.create_table(
        name,
        sa.Column(key, sa.Integer, primary_key=True),
        sa.Column("relationship_id", sa.Integer, owner, nullable=False, index=True),
        *(sa.Column(column, kind, nullable=False) for column, kind in required.items()),
        *parts,
        sqlite_autoincrement=True,
    )


def upgrade() -> None:
    _add("people", sa.Text, None, "time_zone")
    _add("people", sa.Boolean, sa.false(), "shares_memory")
    _add("people", sa.Integer, "0", "version", "epoch")
    _add("conversations", sa.Text, None, "known")
    _add("messages", sa.Text, "", "speaker")
    _add("messages", sa.Boolean, sa.false(), "reflected")
    _add("traces", sa.Text, "", "label", "quote", "topic", "page")
    _add("traces", sa.Text, "talk", "origin")
    _add("traces", sa.Text, None, "attachment")
    _add("traces", sa.Float, "60", "stability")
    _add("traces", sa.Float, "0", "intensity", "valence")
    _add("traces", sa.DateTime, None, "used_at", "due_at", "superseded_at")
    _add("traces", sa.Integer, None, "conversation")
    _add("traces", sa.Integer, "0", "revision")
    op.create_index("messages_by_time", "messages", ["relationship_id", "at", "position"])
    op.create_index("messages_to_reflect_on", "messages", ["relationship_id", "reflected"])
    op.create_index("traces_by_revision", "traces", ["relationship_id", "revision", "id"])
    op.create_index("traces_by_type", "traces", ["relationship_id", "type"])
    _owned_table("attachments", "position", id=sa.Text, name=sa.Text, at=sa.DateTime, content=sa.LargeBinary)
    _owned_table(
        "jobs",
        "id",
        sa.Column("due_at", sa.DateTime, nullable=False, index=True),
        sa.Column("leased_until", sa.DateTime),
        sa.UniqueConstraint("relationship_id", "kind", name="one_job_of_a_kind"),
        kind=sa.Text,
        requests=sa.Integer,
        failures=sa.Integer,
    )
    for statement in _ON_SQLITE if op.get_bind().dialect.name == "sqlite" else _ON_POSTGRESQL:
        op.execute(statement)
