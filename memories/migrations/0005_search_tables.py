from typing import Any

import django.contrib.postgres.fields
from django.db import migrations, models, transaction

from awareness.core.migrating import (
    InSteps,
    KeyByWorkspace,
    Step,
    link,
    replace_unique,
    report_progress,
)
from awareness.core.tenancy import TenantForeignKey

PARTITIONS = 32
VECTORS_PER_BATCH = 5000
CARD_BLOCK = 2**31 - 1

# Dropping the HNSW indexes first makes the move quick. The worker builds them again.
# pgvector 0.8.1 can overflow a buffer in a parallel build, so no partition allows one.
PARTITION_VECTORS: list[Any] = [
    """
    DO $$ DECLARE name regclass; BEGIN
        FOR name IN SELECT indexrelid FROM pg_index
                    WHERE indrelid = 'memories_vector'::regclass AND NOT indisprimary
        LOOP EXECUTE 'DROP INDEX ' || name; END LOOP;
    END $$
    """,
    "UPDATE memories_searchstate SET hnsw_model = ''",
    "ALTER TABLE memories_vector RENAME TO vectors_to_move",
    "ALTER INDEX memories_vector_pkey RENAME TO vectors_to_move_pkey",
    """
    CREATE TABLE memories_vector (
        passage_id bigint NOT NULL, workspace_id uuid NOT NULL, memory_id uuid NOT NULL,
        retry_at timestamptz, attempts integer NOT NULL, draw smallint NOT NULL,
        model text NOT NULL, embedding halfvec
    ) PARTITION BY LIST (model)
    """,
    "CREATE TABLE memories_vector_waiting PARTITION OF memories_vector FOR VALUES IN ('')",
    """CREATE TABLE memories_vector_made PARTITION OF memories_vector DEFAULT
       PARTITION BY HASH (memory_id)""",
    *(
        f"""CREATE TABLE memories_vector_{number:02} PARTITION OF memories_vector_made
            FOR VALUES WITH (MODULUS {PARTITIONS}, REMAINDER {number}) WITH (parallel_workers = 0)"""
        for number in range(PARTITIONS)
    ),
    # A key on the whole table would have to hold the model's label, and be twice the size.
    "ALTER TABLE memories_vector_waiting ADD PRIMARY KEY (memory_id, passage_id, workspace_id)",
    "ALTER TABLE memories_vector_made ADD PRIMARY KEY (memory_id, passage_id, workspace_id)",
    "CREATE INDEX vector_of_memory ON memories_vector_made (memory_id, model, draw)",
    "CREATE INDEX vector_model ON memories_vector_made (model)",
]

VECTOR_COLUMNS = "passage_id, workspace_id, memory_id, retry_at, attempts, draw, model, embedding"
MOVE_VECTORS = f"""
WITH moved AS (
    DELETE FROM vectors_to_move WHERE passage_id = ANY(ARRAY(
        SELECT passage_id FROM vectors_to_move WHERE passage_id > %s
        ORDER BY passage_id LIMIT {VECTORS_PER_BATCH}
    )) RETURNING *
), added AS (
    INSERT INTO memories_vector ({VECTOR_COLUMNS}) SELECT {VECTOR_COLUMNS} FROM moved
)
SELECT count(*), max(passage_id) FROM moved
"""

# The totals stay as they are, since the same passages are packed afterwards as before.
PLAN_LISTS: list[Any] = [
    """INSERT INTO memories_unpackedpassage (workspace_id, memory_id, passage_id)
       SELECT workspace_id, memory_id, id FROM memories_passage WHERE block IS NULL""",
    f"""UPDATE memories_passage p SET block = {CARD_BLOCK} FROM memories_card c
        WHERE c.id = p.event_id AND c.workspace_id = p.workspace_id""",
    "UPDATE memories_passage SET block = 0 WHERE block IS NULL",
    "TRUNCATE memories_postinglist",
    "CREATE TABLE blocks_to_pack AS SELECT DISTINCT memory_id, block FROM memories_passage",
]
PACK_BLOCK = """
WITH taken AS (DELETE FROM blocks_to_pack WHERE memory_id = %(memory)s AND block = %(block)s)
INSERT INTO memories_postinglist (workspace_id, memory_id, lexeme, block, entries)
SELECT p.workspace_id, p.memory_id, word.lexeme COLLATE "C", p.block, string_agg(
    int8send((p.id << 18) + (least(cardinality(word.positions), 63) << 12) + least(p.length, 4095))
    || substr(int8send(p.thread_id), 5), '')
FROM memories_passage p, unnest(p.lexemes) word
WHERE p.memory_id = %(memory)s AND p.block = %(block)s AND NOT EXISTS (
    SELECT FROM memories_unpackedpassage WHERE memory_id = %(memory)s AND passage_id = p.id)
GROUP BY 3, 1, 2, 4 ORDER BY 3
"""


def move_vectors(apps: Any, editor: Any) -> None:
    with editor.connection.cursor() as cursor:
        cursor.execute("SELECT count(*) FROM vectors_to_move")
        total, done, last = cursor.fetchone()[0], 0, 0
        while last is not None:
            cursor.execute(MOVE_VECTORS, [last])
            moved, last = cursor.fetchone()
            report_progress("vectors", done := done + moved, total)


def pack_blocks(apps: Any, editor: Any) -> None:
    with editor.connection.cursor() as cursor:
        cursor.execute("SELECT memory_id, block FROM blocks_to_pack")
        blocks = cursor.fetchall()
        for done, (memory, block) in enumerate(blocks, 1):
            with transaction.atomic():
                cursor.execute(PACK_BLOCK, {"memory": memory, "block": block})
            report_progress("keyword lists", done, len(blocks))


def analyse(apps: Any, editor: Any) -> None:
    """Unless they are empty: Postgres would then plan for tables that stay so."""
    if apps.get_model("memories", "Event").across_tenants.exists():
        editor.execute(
            "ANALYZE memories_event, memories_passage, memories_postinglist, memories_vector"
        )


def unchecked(model: str, name: str, to: str, **options: Any) -> migrations.AlterField:
    return link(model, name, to, models.DO_NOTHING, db_constraint=False, **options)


def in_memory() -> list[tuple[str, Any]]:
    unindexed: dict[str, Any] = {"db_constraint": False, "db_index": False, "related_name": "+"}
    return [
        ("workspace", models.ForeignKey("accounts.workspace", models.DO_NOTHING, **unindexed)),
        ("memory", TenantForeignKey("memories.memory", models.CASCADE, **unindexed)),
    ]


MANAGERS: Any = [("across_tenants", models.Manager())]


class Migration(InSteps):
    dependencies = [("memories", "0004_workspace_in_keys")]

    operations = [
        Step(
            "the queues of the worker",
            migrations.CreateModel(
                "UnpackedPassage",
                [
                    (
                        "pk",
                        models.CompositePrimaryKey(
                            "memory",
                            "passage_id",
                            blank=True,
                            editable=False,
                            primary_key=True,
                            serialize=False,
                        ),
                    ),
                    ("passage_id", models.BigIntegerField()),
                    *in_memory(),
                ],
                options={"abstract": False},
                managers=MANAGERS,
            ),
            migrations.CreateModel(
                "Purge",
                [
                    (
                        "id",
                        models.BigAutoField(
                            auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                        ),
                    ),
                    (
                        "events",
                        django.contrib.postgres.fields.ArrayField(models.UUIDField(), null=True),
                    ),
                    *in_memory(),
                ],
                options={"indexes": [models.Index(fields=["memory"], name="purge_of_memory")]},
                managers=MANAGERS,
            ),
            migrations.CreateModel(
                "ActiveModel",
                [
                    ("id", models.SmallIntegerField(primary_key=True, serialize=False)),
                    ("label", models.TextField()),
                    ("name", models.TextField()),
                    ("revision", models.TextField()),
                    ("has_strays", models.BooleanField(default=True)),
                ],
            ),
            *map(KeyByWorkspace, ("unpackedpassage", "purge")),
        ),
        Step(
            "the links of passages",
            unchecked("event", "thread", "memories.thread"),
            unchecked("passage", "event", "memories.event"),
            unchecked("passage", "thread", "memories.thread", db_index=False),
            migrations.AlterField(
                "vector",
                "passage",
                models.OneToOneField(
                    "memories.passage",
                    models.DO_NOTHING,
                    db_constraint=False,
                    primary_key=True,
                    related_name="+",
                    serialize=False,
                ),
            ),
        ),
        Step(
            "events",
            migrations.AddField("event", "occurrence", models.IntegerField(null=True)),
            migrations.RemoveIndex("event", "event_identity"),
            migrations.AddConstraint(
                "event",
                models.UniqueConstraint(
                    fields=("identity", "occurrence", "workspace"), name="one_event_per_occurrence"
                ),
            ),
            *replace_unique(
                "event",
                "one_event_per_external_id",
                ("memory", "external_id", "workspace"),
                condition=~models.Q(external_id=""),
            ),
            KeyByWorkspace("event"),
            # Without this, Postgres takes a memory's share of its own workspace for tiny.
            migrations.RunSQL(
                "CREATE STATISTICS event_memory (dependencies) ON memory_id, workspace_id FROM memories_event"
            ),
        ),
        Step(
            "threads and counts",
            *replace_unique("thread", "one_thread_per_key", ("memory", "key", "workspace")),
            *replace_unique(
                "daycount", "one_count_per_stripe", ("memory", "day", "stripe", "workspace")
            ),
            *map(KeyByWorkspace, ("thread", "daycount", "tombstone", "searchstate")),
        ),
        Step("passages", migrations.RunSQL(PLAN_LISTS)),
        Step("the keys of passages", *map(KeyByWorkspace, ("passage", "postinglist"))),
        Step("keyword lists", migrations.RunPython(pack_blocks), atomic=False),
        Step(
            "partitions",
            migrations.RunSQL(
                PARTITION_VECTORS,
                state_operations=[migrations.RemoveIndex("vector", "vector_pending")],
            ),
        ),
        Step("vectors", migrations.RunPython(move_vectors), atomic=False),
        Step(
            "what is left over",
            migrations.RunSQL("DROP TABLE vectors_to_move, blocks_to_pack"),
            migrations.RemoveIndex("passage", "passage_block"),
            migrations.RemoveIndex("passage", "passage_unpacked"),
            migrations.RunPython(analyse),
        ),
    ]
