"""Each run records the version of the method that gave its stored spans."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("runs", sa.Column("method", sa.Integer(), nullable=False, server_default="1"))
