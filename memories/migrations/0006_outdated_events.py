from django.db import migrations, models

from awareness.core.migrating import InSteps, Step

_MARK = """
WITH RECURSIVE said AS (
    SELECT workspace_id, source_event_id AS event, card_id, title, summary
    FROM memories_cardversion WHERE source_event_id IS NOT NULL
    UNION ALL (
        SELECT DISTINCT ON (e.id, card_id) e.workspace_id, e.id, card_id, v.title, summary
        FROM memories_event e
        CROSS JOIN jsonb_array_elements_text(
            CASE WHEN jsonb_typeof(e.metadata->'drawn_from') = 'array'
            THEN e.metadata->'drawn_from' END
        ) quoted
        JOIN memories_cardversion v ON v.workspace_id = e.workspace_id AND v.memory_id = e.memory_id
          AND card_id::text = quoted AND v.created_at <= e.recorded_at
        WHERE e.event_type = 'context_checkpoint'
        ORDER BY e.id, card_id, effective_at DESC, number DESC
    )
), speakers AS (
    SELECT c.workspace_id, c.memory_id, event, c.id, c.superseded_by_id
    FROM said JOIN memories_card c ON c.workspace_id = said.workspace_id AND c.id = said.card_id
    WHERE c.status <> 'dropped' GROUP BY 1, 2, 3, 4, 5
    HAVING NOT bool_or(c.live AND (c.title, c.summary) = (said.title, said.summary))
    UNION
    SELECT c.workspace_id, c.memory_id, event, c.id, c.superseded_by_id FROM speakers s
    JOIN memories_card c ON c.workspace_id = s.workspace_id AND c.id = s.superseded_by_id
), marks AS (
    SELECT DISTINCT ON (event) workspace_id, memory_id, event, id AS card FROM speakers
    ORDER BY event, superseded_by_id IS NOT NULL, id DESC
), with_briefs AS (
    SELECT * FROM marks
    UNION ALL
    SELECT e.workspace_id, e.memory_id, e.id, card FROM marks m JOIN memories_event e
      ON e.workspace_id = m.workspace_id AND e.memory_id = m.memory_id
     AND external_id <> '' AND external_id = 'brief-of:' || event
)
UPDATE memories_event e SET outdated_by = card FROM with_briefs m
WHERE e.workspace_id = m.workspace_id AND e.memory_id = m.memory_id AND e.id = event
"""


class Migration(InSteps):
    dependencies = [("memories", "0005_search_tables")]

    operations = [
        Step(
            "the mark of outdated events",
            migrations.AddField("event", "outdated_by", models.UUIDField(null=True)),
        ),
        Step("outdated events", migrations.RunSQL(_MARK, migrations.RunSQL.noop)),
    ]
