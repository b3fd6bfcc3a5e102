"""The tables. Times are Unix nanoseconds. A change here needs a migration, and a new REVISION."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    text,
)

REVISION = "0002"
VERSION_TABLE = "labd_version"

metadata = MetaData()
_RUNNING = text("status = 'running'")


def _serial_id() -> Column[int]:
    # SQLite numbers rows by itself only in a column declared INTEGER, which holds 64 bits there.
    return Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True)


def _run_id(*, primary_key: bool = False) -> Column[int]:
    return Column("run_id", Integer, ForeignKey("runs.id", ondelete="CASCADE"), primary_key=primary_key)


runs = Table(
    "runs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("bench", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("simulated", Boolean, nullable=False),
    Column("error", Text),
    Column("created_at", BigInteger, nullable=False),
    Column("started_at", BigInteger),
    Column("ended_at", BigInteger),
    Column("trial_count", Integer, nullable=False),
    Column("seed", BigInteger, nullable=False),
    Column("labd_version", Text, nullable=False),
    Column("priority", Integer, nullable=False),
    Column("local_host", Text),
    Column("folder", Text),
    Column("lab", Text),
    Column("stop_as", Text),
    Column("idempotency_key", Text),
    Column("request_digest", Text),
    Column("method", Integer, nullable=False, server_default="1"),
    Index("runs_by_status", "status", "bench"),
    Index("runs_by_key", "idempotency_key", unique=True),
    # The migration gives PostgreSQL the same condition. Naming that dialect here would load it at every start.
    Index("one_run_on_a_bench", "bench", unique=True, sqlite_where=_RUNNING),
    # An id may be cited in a paper, so a deleted run's is never given again.
    sqlite_autoincrement=True,
)

benches = Table(
    "benches",
    metadata,
    Column("name", Text, primary_key=True),
    Column("host", Text, nullable=False),
    Column("local", Boolean, nullable=False),
    Column("vars", JSON, nullable=False),
    Column("report", JSON, nullable=False),
    Column("heartbeat", Double, nullable=False),
)

last_writes = Table(
    "last_writes",
    metadata,
    Column("bench", Text, primary_key=True),
    Column("token", Text, nullable=False),
)

tags = Table(
    "tags",
    metadata,
    _run_id(primary_key=True),
    Column("key", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

sources = Table(
    "sources",
    metadata,
    _run_id(primary_key=True),
    Column("file_name", Text, nullable=False),
    Column("experiment", Text, nullable=False),
    Column("overrides", JSON, nullable=False),
)

rigs = Table(
    "rigs",
    metadata,
    _run_id(primary_key=True),
    Column("since", BigInteger, primary_key=True),
    Column("lab", Text),
    Column("device", JSON, nullable=False),
    Column("instruments", JSON, nullable=False),
    Column("channels", JSON, nullable=False),
    Column("meter", Text),
    Column("cycle_rate_hz", Double),
    Column("digest", Text),
)

blobs = Table(
    "blobs",
    metadata,
    Column("sha256", Text, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

files = Table(
    "files",
    metadata,
    _run_id(primary_key=True),
    Column("path", Text, primary_key=True),
    Column("sha256", Text, ForeignKey("blobs.sha256"), nullable=False, index=True),
    Column("size", BigInteger, nullable=False),
    Column("executable", Boolean, nullable=False),
    Column("trial", Integer),
)

trials = Table(
    "trials",
    metadata,
    _run_id(primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("cell", Integer, nullable=False),
    Column("params", JSON, nullable=False),
    Column("variables", JSON, nullable=False),
    Column("uploads", JSON, nullable=False),
    Column("repetition", Integer, nullable=False),
    Column("warmup", Boolean, nullable=False),
)

attempts = Table(
    "attempts",
    metadata,
    _run_id(primary_key=True),
    Column("trial", Integer, primary_key=True),
    Column("attempt", Integer, primary_key=True),
    Column("status", Text, nullable=False),
    Column("error", Text),
    Column("started_at", BigInteger, nullable=False),
    Column("ended_at", BigInteger),
    Column("timeline", JSON(none_as_null=True)),
    Column("spans", JSON(none_as_null=True)),
    Index("attempts_by_time", "run_id", "started_at"),
)

events = Table(
    "events",
    metadata,
    _serial_id(),
    _run_id(),
    Column("time", BigInteger, nullable=False),
    Column("kind", Text, nullable=False),
    Column("trial", Integer),
    Column("message", Text, nullable=False),
    Index("events_by_run", "run_id", "id"),
)

markers = Table(
    "markers",
    metadata,
    _serial_id(),
    _run_id(),
    Column("trial", Integer, nullable=False),
    Column("attempt", Integer, nullable=False),
    Column("bench", Text, nullable=False),
    Column("time", BigInteger, nullable=False),
    Column("kind", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("number", Double),
    Column("unit", Text),
    Column("device_time", BigInteger),
    Column("instrument", Text),
    Index("markers_by_attempt", "run_id", "trial", "attempt", "id"),
    Index("markers_by_bench", "bench", "id"),
    sqlite_autoincrement=True,
)

console = Table(
    "console",
    metadata,
    _serial_id(),
    _run_id(),
    Column("trial", Integer, nullable=False),
    Column("attempt", Integer, nullable=False),
    Column("time", BigInteger, nullable=False),
    Column("source", Text, nullable=False),
    Column("content", LargeBinary, nullable=False),
    Index("console_by_attempt", "run_id", "trial", "attempt", "id"),
)

chunks = Table(
    "chunks",
    metadata,
    _serial_id(),
    _run_id(),
    Column("bench", Text, nullable=False),
    Column("channel", Text, nullable=False),
    Column("first_time", BigInteger, nullable=False),
    Column("last_time", BigInteger, nullable=False),
    Column("count", Integer, nullable=False),
    Column("minimum", Double, nullable=False),
    Column("mean", Double, nullable=False),
    Column("maximum", Double, nullable=False),
    Column("width_s", Double, nullable=False),
    Column("envelope", LargeBinary),
    Column("codec", Integer, nullable=False),
    Column("data", LargeBinary, nullable=False),
    # With the summary in the index, a view of a whole run reads none of the rows, each of which is a page or more.
    Index(
        "chunks_by_time", "run_id", "channel", "last_time", "id", "first_time", "count", "minimum", "mean", "maximum"
    ),
    Index("chunks_by_bench", "bench", "id"),
    # The live view asks for what is newer than an id, which must not be given again.
    sqlite_autoincrement=True,
)
