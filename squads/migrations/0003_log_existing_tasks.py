from django.db import migrations

# Each task gets the start of a history. One with a result gets a second entry that holds it and
# names its source event, through which the result can be forgotten.
FILL = """
SET CONSTRAINTS ALL IMMEDIATE;

UPDATE squads_task SET finished_at = updated_at WHERE status IN ('done', 'failed');

INSERT INTO squads_entry (workspace_id, memory_id, number, task_id, action, status, claim,
                          agent_role, actor_id, details, source_event_id, created_at)
SELECT workspace_id, memory_id, row_number() OVER (PARTITION BY memory_id ORDER BY step, id),
       id, action, status, 0, e.role, e.actor, e.details, e.source, e.at
FROM squads_task, LATERAL (VALUES
    (1, 'created', agent_role, key_id, '{}'::jsonb, NULL::uuid, created_at),
    (2, 'noted', holder_role, NULL, jsonb_build_object('result', result), result_event_id, updated_at)
) e(step, action, role, actor, details, source, at)
WHERE step = 1 OR result <> '';

INSERT INTO squads_board (workspace_id, memory_id, last_entry, last_ready, totals)
SELECT workspace_id, memory_id, sum(entries), sum(entries), jsonb_object_agg(status, tasks)
FROM (SELECT workspace_id, memory_id, status, count(*) AS tasks,
             count(*) + count(*) FILTER (WHERE result <> '') AS entries
      FROM squads_task GROUP BY 1, 2, 3) by_status
GROUP BY 1, 2;
"""


class Migration(migrations.Migration):
    dependencies = [("squads", "0002_squad_mode")]

    operations = [
        migrations.RunSQL(FILL, "DELETE FROM squads_entry; DELETE FROM squads_board"),
        migrations.RemoveField(model_name="task", name="result_event_id"),
    ]
