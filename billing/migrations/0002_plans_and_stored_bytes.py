from django.db import migrations

PLANS = """
INSERT INTO billing_plan (name, rank, is_default, price, stripe_price_id, memories, seats,
                          stored_bytes, monthly_writes, monthly_recalls, requests_per_minute,
                          held_tasks)
VALUES ('Free', 0, true, '', '', 3, 2, 100 * 2 ^ 20, 10000, 5000, 600, 3),
       ('Pro', 1, false, '', '', 25, 5, 2 * 2 ^ 30, 200000, 100000, 3000, 10),
       ('Team', 2, false, '', '', 200, 50, 20 * 2 ^ 30, 2000000, 1000000, 12000, 64)
"""
# As a share that has yet to be swept.
STORED_SO_FAR = """
INSERT INTO billing_usage (workspace_id, day, memory_id, actor_id, share, writes, recalls, growth)
SELECT workspace_id, (now() AT TIME ZONE 'UTC')::date, memory_id,
       '00000000-0000-0000-0000-000000000000', -1, 0, 0, sum(size)
FROM memories_event GROUP BY workspace_id, memory_id
"""


class Migration(migrations.Migration):
    dependencies = [("billing", "0001_initial"), ("memories", "0001_initial")]

    operations = [migrations.RunSQL([PLANS, STORED_SO_FAR], migrations.RunSQL.noop)]
