"""The tables as they are today. Any change here needs a migration beside it."""

from datetime import UTC, datetime

import sqlalchemy as sa


class UtcTime(sa.TypeDecorator[datetime]):
    """SQLite forgets time zones, so times are stored in UTC and come back aware."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


metadata = sa.MetaData()


def _owned_by(column: str, table: str) -> sa.Column[int]:
    return sa.Column(column, sa.Integer, sa.ForeignKey(f"{table}.id", ondelete="CASCADE"), nullable=False, index=True)


people = sa.Table(
    "people",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("handle", sa.Text, nullable=False, unique=True),
    sa.Column("created_at", UtcTime, nullable=False),
    sqlite_autoincrement=True,
)

relationships = sa.Table(
    "relationships",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    _owned_by("person_id", "people"),
    sa.Column("companion", sa.Text, nullable=False),
    sa.Column("preferences", sa.JSON, nullable=False),
    sa.Column("created_at", UtcTime, nullable=False),
    sa.UniqueConstraint("person_id", "companion", name="one_relationship_per_pair"),
    sqlite_autoincrement=True,
)

conversations = sa.Table(
    "conversations",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    _owned_by("relationship_id", "relationships"),
    sa.Column("channel", sa.Text, nullable=False),
    sa.Column("started_at", UtcTime, nullable=False),
    sa.Column("ended_at", UtcTime),
    sqlite_autoincrement=True,
)

messages = sa.Table(
    "messages",
    metadata,
    sa.Column("position", sa.Integer, primary_key=True),
    _owned_by("relationship_id", "relationships"),
    _owned_by("conversation_id", "conversations"),
    sa.Column("id", sa.Text, nullable=False),
    sa.Column("role", sa.Text, nullable=False),
    sa.Column("text", sa.Text, nullable=False),
    sa.Column("at", UtcTime, nullable=False),
    sa.Column("interrupted", sa.Boolean, nullable=False),
    # The exchange as the model saw it, with notes and tool calls, so that a resumed prompt has the same bytes.
    sa.Column("block", sa.JSON(none_as_null=True)),
    sa.Column("timings", sa.JSON(none_as_null=True)),
    sa.UniqueConstraint("relationship_id", "id", name="one_message_per_id"),
    sqlite_autoincrement=True,
)

traces = sa.Table(
    "traces",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    _owned_by("relationship_id", "relationships"),
    sa.Column("type", sa.Text, nullable=False),
    # Kept apart, so that nothing the companion made up can pass for something that the person said.
    sa.Column("said", sa.Text, nullable=False),
    sa.Column("replied", sa.Text, nullable=False),
    sa.Column("at", UtcTime, nullable=False),
    sa.Column("strength", sa.Float, nullable=False),
    sa.Column("sources", sa.JSON, nullable=False),
    sa.Column("embedding", sa.LargeBinary, nullable=False),
    sqlite_autoincrement=True,
)

stream_tokens = sa.Table(
    "stream_tokens",
    metadata,
    sa.Column("digest", sa.Text, primary_key=True),
    sa.Column("call_id", sa.Text, nullable=False),
    sa.Column("companion", sa.Text, nullable=False),
    sa.Column("person", sa.Text, nullable=False),
    sa.Column("expires_at", UtcTime, nullable=False),
)
