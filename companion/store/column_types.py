"""Columns that hold the same values in SQLite and in PostgreSQL."""

from datetime import UTC, datetime
from typing import Any

import numpy as np
import sqlalchemy as sa

DIMENSIONS = 384


class UtcTime(sa.TypeDecorator[datetime]):
    """SQLite forgets time zones, so times are stored in UTC and come back aware."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class Words(sa.TypeDecorator[str]):
    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and storable(value)


def storable(text: str) -> str:
    """A NUL and half a surrogate pair are valid in JSON, but cannot be stored."""
    return text.encode(errors="replace").decode().replace("\0", "")


class PgVector(sa.types.UserDefinedType[Any]):
    """pgvector's own type for SQLAlchemy goes through text, a number at a time. This leaves it to the binary codec."""

    cache_ok = True

    def get_col_spec(self, **_: Any) -> str:
        return f"vector({DIMENSIONS})"


class Embedding(sa.TypeDecorator[bytes]):
    """The bytes of a float32 vector."""

    impl = sa.LargeBinary
    cache_ok = True

    def load_dialect_impl(self, dialect: sa.Dialect) -> sa.types.TypeEngine[Any]:
        return dialect.type_descriptor(PgVector() if dialect.name == "postgresql" else sa.LargeBinary())

    def process_bind_param(self, value: bytes | None, dialect: sa.Dialect) -> Any:
        return np.frombuffer(value, np.float32) if value and dialect.name == "postgresql" else value

    def process_result_value(self, value: Any, dialect: sa.Dialect) -> bytes:
        return value if isinstance(value, bytes) else bytes(value.to_numpy().astype(np.float32).tobytes())
