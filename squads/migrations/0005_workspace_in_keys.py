from django.db import migrations, models

from awareness.core.migrating import InSteps, KeyByWorkspace, Step, link, replace_unique


def in_memory(model: str) -> migrations.AlterField:
    return link(model, "memory", "memories.memory", db_index=False)


class Migration(InSteps):
    dependencies = [
        ("accounts", "0004_workspace_in_keys"),
        ("memories", "0004_workspace_in_keys"),
        ("squads", "0004_schedules"),
    ]

    operations = [
        Step("tasks", in_memory("task"), KeyByWorkspace("task")),
        Step(
            "boards",
            in_memory("board"),
            *replace_unique("board", "one_board_per_memory", ("memory", "workspace")),
            KeyByWorkspace("board"),
        ),
        Step(
            "the boards' logs",
            in_memory("entry"),
            *replace_unique("entry", "one_entry_per_number", ("memory", "number", "workspace")),
            KeyByWorkspace("entry"),
        ),
        Step(
            "schedules",
            *map(in_memory, ("schedule", "run")),
            link("run", "schedule", "squads.schedule", db_index=False),
            *replace_unique("schedule", "one_schedule_per_name", ("memory", "name", "workspace")),
            *replace_unique("run", "one_run_when_due", ("schedule", "due_at", "workspace")),
            migrations.AddIndex("run", models.Index(fields=["memory"], name="run_of_memory")),
            *map(KeyByWorkspace, ("schedule", "run")),
        ),
        # Here, because this app's were the last foreign keys to a memory's id alone.
        Step("the key of memories", KeyByWorkspace("memories.Memory")),
    ]
