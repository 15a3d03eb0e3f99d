"""People, relationships, conversations, messages, traces and stream tokens."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None

_WORD_INDEX = [
    """CREATE VIRTUAL TABLE trace_words USING fts5(
        said, replied, content='traces', content_rowid='id', tokenize='porter unicode61 remove_diacritics 2')""",
    """CREATE TRIGGER trace_added AFTER INSERT ON traces BEGIN
        INSERT INTO trace_words(rowid, said, replied) VALUES (new.id, new.said, new.replied); END""",
    """CREATE TRIGGER trace_removed AFTER DELETE ON traces BEGIN
        INSERT INTO trace_words(trace_words, rowid, said, replied) VALUES ('delete', old.id, old.said, old.replied);
        END""",
    """CREATE TRIGGER trace_changed AFTER UPDATE OF said, replied ON traces BEGIN
        INSERT INTO trace_words(trace_words, rowid, said, replied) VALUES ('delete', old.id, old.said, old.replied);
        INSERT INTO trace_words(rowid, said, replied) VALUES (new.id, new.said, new.replied); END""",
]


def _table(name: str, *parts: Any, key: str = "id") -> None:
    op.create_table(name, sa.Column(key, sa.Integer, primary_key=True), *parts, sqlite_autoincrement=True)


def _required(**columns: Any) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name, kind in columns.items()]


def _owner(column: str, table: str) -> sa.Column[int]:
    return sa.Column(column, sa.Integer, sa.ForeignKey(f"{table}.id", ondelete="CASCADE"), nullable=False, index=True)


def upgrade() -> None:
    _table("people", *_required(handle=sa.Text, created_at=sa.DateTime), sa.UniqueConstraint("handle"))
    _table(
        "relationships",
        _owner("person_id", "people"),
        *_required(companion=sa.Text, preferences=sa.JSON, created_at=sa.DateTime),
        sa.UniqueConstraint("person_id", "companion", name="one_relationship_per_pair"),
    )
    _table(
        "conversations",
        _owner("relationship_id", "relationships"),
        *_required(channel=sa.Text, started_at=sa.DateTime),
        sa.Column("ended_at", sa.DateTime),
    )
    _table(
        "messages",
        _owner("relationship_id", "relationships"),
        _owner("conversation_id", "conversations"),
        *_required(id=sa.Text, role=sa.Text, text=sa.Text, at=sa.DateTime, interrupted=sa.Boolean),
        sa.Column("block", sa.JSON),
        sa.Column("timings", sa.JSON),
        sa.UniqueConstraint("relationship_id", "id", name="one_message_per_id"),
        key="position",
    )
    _table(
        "traces",
        _owner("relationship_id", "relationships"),
        *_required(type=sa.Text, said=sa.Text, replied=sa.Text, at=sa.DateTime, strength=sa.Float),
        *_required(sources=sa.JSON, embedding=sa.LargeBinary),
    )
    op.create_table(
        "stream_tokens",
        sa.Column("digest", sa.Text, primary_key=True),
        *_required(call_id=sa.Text, companion=sa.Text, person=sa.Text, expires_at=sa.DateTime),
    )
    if op.get_bind().dialect.name == "sqlite":
        for statement in _WORD_INDEX:
            op.execute(statement)
