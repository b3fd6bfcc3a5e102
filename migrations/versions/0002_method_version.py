"""Each run records the version of the method that gave its spans, and keeps only what is safe of its lab file."""

import sqlalchemy as sa
from alembic import op

from labd.spec.stored_lab import Fingerprint, safe_text, safe_variables
from labd.spec.yaml_tree import TreeReader

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("runs", sa.Column("method", sa.Integer(), nullable=False, server_default="1"))
    op.add_column("rigs", sa.Column("digest", sa.Text()))
    _mask_lab_files(op.get_bind())


def _mask_lab_files(store: sa.Connection) -> None:
    if store.dialect.name == "sqlite":
        # Or what is replaced would stay in the file's free pages.
        store.exec_driver_sql("PRAGMA secure_delete=ON")
    rigs = sa.table("rigs", sa.column("lab"), sa.column("digest"))
    for text in store.scalars(sa.select(rigs.c.lab).where(rigs.c.lab.is_not(None)).distinct()).all():
        lab = TreeReader(text).read().plain()
        unmasked = rigs.update().where(rigs.c.lab == text, rigs.c.digest.is_(None))
        store.execute(unmasked.values(lab=safe_text(lab), digest=Fingerprint(lab).digest))
    benches = sa.table("benches", sa.column("name"), sa.column("vars", sa.JSON))
    for name, variables in store.execute(sa.select(benches)).all():
        store.execute(benches.update().where(benches.c.name == name).values(vars=safe_variables({"vars": variables})))
