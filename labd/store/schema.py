"""The tables. Times are Unix nanoseconds. A change here needs a migration, and a new REVISION."""

import sqlalchemy as sa

REVISION = "0008"
VERSION_TABLE = "labd_version"

metadata = sa.MetaData()
_RUNNING = sa.text("status = 'running'")


def _serial_id() -> sa.Column[int]:
    # SQLite numbers rows by itself only in a column declared INTEGER, which holds 64 bits there.
    return sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True)


def _run_id(*, primary_key: bool = False) -> sa.Column[int]:
    return sa.Column("run_id", sa.Integer, sa.ForeignKey("runs.id", ondelete="CASCADE"), primary_key=primary_key)


runs = sa.Table(
    "runs",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("bench", sa.Text, nullable=False),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("simulated", sa.Boolean, nullable=False),
    sa.Column("error", sa.Text),
    sa.Column("created_at", sa.BigInteger, nullable=False),
    sa.Column("started_at", sa.BigInteger),
    sa.Column("ended_at", sa.BigInteger),
    sa.Column("trial_count", sa.Integer, nullable=False),
    sa.Column("seed", sa.BigInteger, nullable=False),
    sa.Column("labd_version", sa.Text, nullable=False),
    sa.Column("priority", sa.Integer, nullable=False),
    sa.Column("local_host", sa.Text),
    sa.Column("folder", sa.Text),
    sa.Column("lab", sa.Text),
    sa.Column("stop_as", sa.Text),
    sa.Column("idempotency_key", sa.Text),
    sa.Column("request_digest", sa.Text),
    sa.Column("method", sa.Integer, nullable=False, server_default="1"),
    sa.Column("revision", sa.Integer, nullable=False, server_default="0"),
    sa.Index("runs_by_status", "status", "bench"),
    sa.Index("runs_by_key", "idempotency_key", unique=True),
    # The migration gives PostgreSQL the same condition. Naming that dialect here would load it at every start.
    sa.Index("one_run_on_a_bench", "bench", unique=True, sqlite_where=_RUNNING),
    # An id may be cited in a paper, so a deleted run's is never given again.
    sqlite_autoincrement=True,
)

benches = sa.Table(
    "benches",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("host", sa.Text, nullable=False),
    sa.Column("local", sa.Boolean, nullable=False),
    sa.Column("vars", sa.JSON, nullable=False),
    sa.Column("report", sa.JSON, nullable=False),
    sa.Column("heartbeat", sa.Double, nullable=False),
)

offers = sa.Table(
    "offers",
    metadata,
    _run_id(primary_key=True),
    sa.Column("bench", sa.Text, primary_key=True),
    sa.Column("pool", sa.Text, nullable=False),
    sa.Column("placement", sa.JSON, nullable=False),
    sa.Column("trials", sa.JSON, nullable=False),
)

reservations = sa.Table(
    "reservations",
    metadata,
    sa.Column("bench", sa.Text, primary_key=True),
    sa.Column("holder", sa.Text, nullable=False),
    sa.Column("until", sa.Double, nullable=False),
)

loans = sa.Table(
    "loans",
    metadata,
    _run_id(primary_key=True),
    sa.Column("bench", sa.Text, primary_key=True),
)

last_writes = sa.Table(
    "last_writes",
    metadata,
    sa.Column("bench", sa.Text, primary_key=True),
    sa.Column("token", sa.Text, nullable=False),
)

tags = sa.Table(
    "tags",
    metadata,
    _run_id(primary_key=True),
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("value", sa.Text, nullable=False),
)

sources = sa.Table(
    "sources",
    metadata,
    _run_id(primary_key=True),
    sa.Column("file_name", sa.Text, nullable=False),
    sa.Column("experiment", sa.Text, nullable=False),
    sa.Column("overrides", sa.JSON, nullable=False),
)

rigs = sa.Table(
    "rigs",
    metadata,
    _run_id(primary_key=True),
    sa.Column("since", sa.BigInteger, primary_key=True),
    sa.Column("lab", sa.Text),
    sa.Column("device", sa.JSON, nullable=False),
    sa.Column("instruments", sa.JSON, nullable=False),
    sa.Column("channels", sa.JSON, nullable=False),
    sa.Column("meter", sa.Text),
    sa.Column("cycle_rate_hz", sa.Double),
    sa.Column("digest", sa.Text),
)

blobs = sa.Table(
    "blobs",
    metadata,
    sa.Column("sha256", sa.Text, primary_key=True),
    sa.Column("content", sa.LargeBinary, nullable=False),
)

files = sa.Table(
    "files",
    metadata,
    _run_id(primary_key=True),
    sa.Column("path", sa.Text, primary_key=True),
    sa.Column("sha256", sa.Text, sa.ForeignKey("blobs.sha256"), nullable=False, index=True),
    sa.Column("size", sa.BigInteger, nullable=False),
    sa.Column("executable", sa.Boolean, nullable=False),
    sa.Column("trial", sa.Integer),
)

trials = sa.Table(
    "trials",
    metadata,
    _run_id(primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("cell", sa.Integer, nullable=False),
    sa.Column("params", sa.JSON, nullable=False),
    sa.Column("variables", sa.JSON, nullable=False),
    sa.Column("uploads", sa.JSON, nullable=False),
    sa.Column("repetition", sa.Integer, nullable=False),
    sa.Column("warmup", sa.Boolean, nullable=False),
    sa.Column("sitting", sa.Integer, nullable=False, server_default="1"),
    sa.Column("reference", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("discarded", sa.Text),
)

extensions = sa.Table(
    "extensions",
    metadata,
    _run_id(primary_key=True),
    sa.Column("sitting", sa.Integer, primary_key=True),
    sa.Column("added", sa.JSON, nullable=False),
    sa.Column("repeat", sa.Integer, nullable=False),
)

notes = sa.Table(
    "notes",
    metadata,
    _run_id(primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("time", sa.BigInteger, nullable=False),
    sa.Column("text", sa.Text, nullable=False),
)

summaries = sa.Table(
    "summaries",
    metadata,
    _run_id(primary_key=True),
    sa.Column("revision", sa.Integer, nullable=False),
    sa.Column("edition", sa.Text, nullable=False),
    sa.Column("outline", sa.Text, nullable=False),
)

summary_figures = sa.Table(
    "summary_figures",
    metadata,
    _run_id(primary_key=True),
    sa.Column("metric", sa.Text, primary_key=True),
    sa.Column("figures", sa.Text, nullable=False),
)

overviews = sa.Table(
    "overviews",
    metadata,
    _run_id(primary_key=True),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("content", sa.LargeBinary, nullable=False),
)

mailboxes = sa.Table(
    "mailboxes",
    metadata,
    _run_id(primary_key=True),
    sa.Column("number", sa.Integer, nullable=False),
    sa.Column("letter", sa.Text, nullable=False),
    sa.Column("reply", sa.Text),
)

attempts = sa.Table(
    "attempts",
    metadata,
    _run_id(primary_key=True),
    sa.Column("trial", sa.Integer, primary_key=True),
    sa.Column("attempt", sa.Integer, primary_key=True),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("error", sa.Text),
    sa.Column("started_at", sa.BigInteger, nullable=False),
    sa.Column("ended_at", sa.BigInteger),
    sa.Column("timeline", sa.JSON(none_as_null=True)),
    sa.Column("spans", sa.JSON(none_as_null=True)),
    sa.Index("attempts_by_time", "run_id", "started_at"),
)

events = sa.Table(
    "events",
    metadata,
    _serial_id(),
    _run_id(),
    sa.Column("time", sa.BigInteger, nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("trial", sa.Integer),
    sa.Column("message", sa.Text, nullable=False),
    sa.Index("events_by_run", "run_id", "id"),
)

markers = sa.Table(
    "markers",
    metadata,
    _serial_id(),
    _run_id(),
    sa.Column("trial", sa.Integer, nullable=False),
    sa.Column("attempt", sa.Integer, nullable=False),
    sa.Column("bench", sa.Text, nullable=False),
    sa.Column("time", sa.BigInteger, nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("number", sa.Double),
    sa.Column("unit", sa.Text),
    sa.Column("device_time", sa.BigInteger),
    sa.Column("instrument", sa.Text),
    sa.Index("markers_by_attempt", "run_id", "trial", "attempt", "id"),
    sa.Index("markers_by_bench", "bench", "id"),
    sqlite_autoincrement=True,
)

console = sa.Table(
    "console",
    metadata,
    _serial_id(),
    _run_id(),
    sa.Column("trial", sa.Integer, nullable=False),
    sa.Column("attempt", sa.Integer, nullable=False),
    sa.Column("time", sa.BigInteger, nullable=False),
    sa.Column("source", sa.Text, nullable=False),
    sa.Column("content", sa.LargeBinary, nullable=False),
    sa.Index("console_by_attempt", "run_id", "trial", "attempt", "id"),
)

chunks = sa.Table(
    "chunks",
    metadata,
    _serial_id(),
    _run_id(),
    sa.Column("bench", sa.Text, nullable=False),
    sa.Column("channel", sa.Text, nullable=False),
    sa.Column("first_time", sa.BigInteger, nullable=False),
    sa.Column("last_time", sa.BigInteger, nullable=False),
    sa.Column("count", sa.Integer, nullable=False),
    sa.Column("minimum", sa.Double, nullable=False),
    sa.Column("mean", sa.Double, nullable=False),
    sa.Column("maximum", sa.Double, nullable=False),
    sa.Column("width_s", sa.Double, nullable=False),
    sa.Column("envelope", sa.LargeBinary),
    sa.Column("codec", sa.Integer, nullable=False),
    sa.Column("data", sa.LargeBinary, nullable=False),
    # With the summary in the index, a view of a whole run reads none of the rows, each of which is a page or more.
    sa.Index(
        "chunks_by_time", "run_id", "channel", "last_time", "id", "first_time", "count", "minimum", "mean", "maximum"
    ),
    sa.Index("chunks_by_bench", "bench", "id"),
    # The live view asks for what is newer than an id, which must not be given again.
    sqlite_autoincrement=True,
)
