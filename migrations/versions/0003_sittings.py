"""A run may have later sittings and notes, and a trial may be discarded."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("trials", sa.Column("sitting", sa.Integer(), nullable=False, server_default="1"))
    op.add_column("trials", sa.Column("reference", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("trials", sa.Column("discarded", sa.Text()))
    op.create_table(
        "extensions",
        sa.Column("run_id", sa.Integer(), sa.ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("sitting", sa.Integer(), primary_key=True),
        sa.Column("added", sa.JSON(), nullable=False),
        sa.Column("repeat", sa.Integer(), nullable=False),
    )
    op.create_table(
        "notes",
        sa.Column("run_id", sa.Integer(), sa.ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("number", sa.Integer(), primary_key=True),
        sa.Column("time", sa.BigInteger(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
    )
