"""What Django writes by itself names the workspace, and does what it always did."""

from contextlib import contextmanager

import pytest
from django.db import IntegrityError, connection, transaction
from django.db.models import Count

from awareness.accounts.models import ApiKey, Member, Workspace
from awareness.core.tenancy import ACROSS_TENANTS
from memories.models import Card, CardVersion, Memory
from tests.support.api import whole_database
from tests.tenancy import scoping


@contextmanager
def all_scoped():
    sent = []

    def note(execute, statement, *rest):
        sent.append(statement)
        return execute(statement, *rest)

    with connection.execute_wrapper(note):
        yield
    assert sent
    assert [x for x in sent if scoping.read(x).untied or ACROSS_TENANTS in x] == []


@pytest.fixture
def cards(agent):
    agent.card("First"), agent.card("Second")
    return Card.objects.of(agent.caller.workspace_id).order_by("id")


def test_a_row_is_saved_reloaded_and_followed(cards):
    with all_scoped():
        first, second = cards.only("id")
        first.superseded_by, first.title = second, "Changed"
        first.save()
        first.refresh_from_db()
        assert (first.title, first.summary) == ("Changed", "First")
        assert cards.get(id=first.id).superseded_by.memory.name == "Default"
        assert cards.select_related("superseded_by").first().superseded_by == second


def test_rows_are_joined_grouped_changed_and_deleted_together(cards, agent):
    versions = CardVersion.objects.of(agent.caller.workspace_id)
    with all_scoped():
        assert [x.joined for x in versions.annotate(joined=Count("card__title"))] == [1, 1]
        assert versions.filter(card__summary="First").update(title="Joined") == 1
        assert versions.exclude(card__summary="First").delete()[0] == 1
        (left,) = versions.all()
        assert left.title == "Joined"
        left.number = 7
        versions.bulk_update([left], ["number"])
        assert versions.get().number == 7


def test_postgres_deletes_and_unlinks_what_points_to_a_row(cards, agent):
    first, second = cards
    cards.filter(id=first.id).update(superseded_by=second)
    with all_scoped():
        second.delete()
    assert second.pk is None
    assert [(x.id, x.superseded_by_id) for x in cards.all()] == [(first.id, None)]
    assert [x.card_id for x in CardVersion.across_tenants.all()] == [first.id]
    with all_scoped():
        Member.objects.of(agent.caller.workspace_id).get().delete()
    assert not ApiKey.across_tenants.exists()


def test_a_row_cannot_point_into_another_workspace(cards, outsider):
    theirs = outsider.card("Theirs")["id"]
    for link in ({"superseded_by": theirs}, {"memory": outsider.memory_id}):
        with pytest.raises(IntegrityError), transaction.atomic():
            cards.update(**link)
            connection.check_constraints()


@pytest.mark.parametrize("model", [Memory, Workspace])
def test_a_program_that_deletes_through_the_orm_leaves_nothing(agent, model):
    agent.record("A zebra"), agent.card("A zebra's card"), agent.post_task("Feed the zebra")
    assert "zebra" in whole_database()
    model._default_manager.all().delete()
    assert "zebra" not in whole_database()
