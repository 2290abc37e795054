from typing import Any

from django.db import migrations, models
from django.db.models import Q

from awareness.core.migrating import InSteps, KeyByWorkspace, Step, link, replace_unique


def in_memory(model: str, **options: Any) -> migrations.AlterField:
    return link(model, "memory", "memories.memory", db_index=False, **options)


LARGE = ("daycount", "event", "passage", "postinglist", "thread", "tombstone", "vector")


class Migration(InSteps):
    """The primary key of memories changes in squads.0005, once no foreign key needs it."""

    dependencies = [("memories", "0003_journal")]

    operations = [
        Step(
            "memories",
            migrations.AddConstraint(
                "memory",
                models.UniqueConstraint(
                    fields=("workspace", "id"), name="id_of_memory_in_workspace"
                ),
            ),
            *(in_memory(model, db_constraint=False) for model in LARGE),
            migrations.AlterField(
                "searchstate",
                "memory",
                models.OneToOneField(
                    "memories.memory",
                    models.CASCADE,
                    db_constraint=False,
                    primary_key=True,
                    related_name="+",
                    serialize=False,
                ),
            ),
        ),
        Step(
            "cards",
            *map(in_memory, ("card", "cardversion", "review")),
            link("card", "superseded_by", "memories.card", models.SET_NULL, null=True),
            link("cardversion", "card", "memories.card"),
            link("review", "card", "memories.card", db_index=False),
            link("review", "other", "memories.card", null=True),
            *replace_unique(
                "card",
                "one_live_card_per_key",
                ("memory", "key", "user_id", "workspace"),
                condition=Q(live=True) & ~Q(key=""),
            ),
            *replace_unique(
                "card",
                "one_card_per_external_id",
                ("memory", "external_id", "workspace"),
                condition=~Q(external_id=""),
            ),
            *replace_unique(
                "review",
                "one_review_per_pair",
                ("card", "other", "workspace"),
                nulls_distinct=False,
            ),
            *map(KeyByWorkspace, ("card", "cardversion", "review")),
        ),
        Step(
            "skills",
            *map(in_memory, ("skill", "skillrevision")),
            link("skillrevision", "skill", "memories.skill"),
            *replace_unique("skill", "one_skill_per_name", ("memory", "name_digest", "workspace")),
            migrations.AddIndex(
                "skillrevision", models.Index(fields=["memory"], name="revision_of_memory")
            ),
            *map(KeyByWorkspace, ("skill", "skillrevision")),
        ),
        Step(
            "the graph",
            *map(in_memory, ("entity", "relation")),
            link("relation", "source", "memories.entity", db_index=False),
            link("relation", "target", "memories.entity"),
            *replace_unique(
                "entity", "one_entity_per_name", ("memory", "folded_name", "workspace")
            ),
            *replace_unique(
                "relation", "one_relation", ("source", "predicate", "target", "workspace")
            ),
            *map(KeyByWorkspace, ("entity", "relation")),
        ),
    ]
