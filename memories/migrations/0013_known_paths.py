from django.db import migrations, models

from awareness.core.migrating import InSteps, KeyByWorkspace, Step
from awareness.core.tenancy import TenantForeignKey

# No longer one fits into an index.
_FITS = "octet_length(named) <= 2000"

# Expecting an early match, the planner would read through the events for a path that none has.
_TRIGGERS = f"""
CREATE FUNCTION memories_drop_paths(workspace uuid, memory uuid, paths text[]) RETURNS void
LANGUAGE sql SET enable_seqscan = off SET enable_indexscan = off AS $$
    DELETE FROM memories_knownpath k
    WHERE k.workspace_id = workspace AND k.memory_id = memory AND k.path = ANY(paths)
      AND NOT EXISTS (
        SELECT FROM memories_event e
        WHERE e.workspace_id = workspace AND e.memory_id = memory
          AND e.files <> '{{}}' AND e.files @> ARRAY[k.path COLLATE "default"])
$$;

CREATE FUNCTION memories_add_paths(workspace uuid, memory uuid, paths text[]) RETURNS void
LANGUAGE plpgsql SET enable_seqscan = off AS $$
BEGIN
    INSERT INTO memories_knownpath (workspace_id, memory_id, path)
    SELECT workspace, memory, named FROM unnest(paths) named
    WHERE {_FITS} AND NOT EXISTS (
        SELECT FROM memories_knownpath k
        WHERE k.workspace_id = workspace AND k.memory_id = memory AND k.path = named OFFSET 0);
END $$;

CREATE FUNCTION memories_follow_files() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'DELETE' THEN
        PERFORM memories_drop_paths(workspace_id, memory_id, array_agg(DISTINCT named))
        FROM deleted, unnest(files) named GROUP BY workspace_id, memory_id;
        RETURN NULL;
    END IF;
    PERFORM memories_add_paths(NEW.workspace_id, NEW.memory_id, NEW.files);
    IF TG_OP = 'UPDATE' AND NOT NEW.files @> OLD.files THEN
        PERFORM memories_drop_paths(OLD.workspace_id, OLD.memory_id, OLD.files);
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER files_added AFTER INSERT ON memories_event
FOR EACH ROW WHEN (NEW.files <> '{{}}') EXECUTE FUNCTION memories_follow_files();
CREATE TRIGGER files_changed AFTER UPDATE OF files ON memories_event
FOR EACH ROW WHEN (NEW.files <> OLD.files) EXECUTE FUNCTION memories_follow_files();
CREATE TRIGGER files_deleted AFTER DELETE ON memories_event REFERENCING OLD TABLE AS deleted
FOR EACH STATEMENT EXECUTE FUNCTION memories_follow_files();
"""
_NO_TRIGGERS = (
    "DROP FUNCTION memories_follow_files, memories_add_paths, memories_drop_paths CASCADE"
)
# A deleted memory's events outlast it until they are purged.
_FILL = f"""
INSERT INTO memories_knownpath (workspace_id, memory_id, path)
SELECT DISTINCT e.workspace_id, e.memory_id, named
FROM memories_event e
JOIN memories_memory m ON (m.workspace_id, m.id) = (e.workspace_id, e.memory_id),
unnest(e.files) named
WHERE e.files <> '{{}}' AND {_FITS}
"""

_TABLE = migrations.CreateModel(
    name="KnownPath",
    fields=[
        (
            "id",
            models.BigAutoField(
                auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
            ),
        ),
        ("path", models.TextField(db_collation="C")),
        (
            "memory",
            TenantForeignKey(
                db_index=False, on_delete=models.CASCADE, related_name="+", to="memories.memory"
            ),
        ),
        (
            "workspace",
            models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=models.DO_NOTHING,
                related_name="+",
                to="accounts.workspace",
            ),
        ),
    ],
    managers=[("across_tenants", models.Manager())],
)
_INDEX = models.Index(fields=["memory", "path"], name="known_path")


class Migration(InSteps):
    dependencies = [("memories", "0012_editors_and_lists")]

    operations = [
        Step(
            "the table of paths",
            _TABLE,
            migrations.AddIndex("knownpath", _INDEX),
            KeyByWorkspace("knownpath"),
        ),
        Step(
            "the paths that events name",
            migrations.RunSQL([_TRIGGERS], _NO_TRIGGERS),
            migrations.RunSQL([_FILL], migrations.RunSQL.noop),
        ),
    ]
