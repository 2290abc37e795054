"""A deletion takes out its sources' part, restores what they retired, and lists what remains."""

import json
from datetime import timedelta
from uuid import uuid4
from zipfile import ZipFile

import pytest
from django.utils import timezone

from awareness.core.ids import digest_id
from memories.models import CardVersion, Event, Skill, SkillRevision, Tombstone
from squads.schedules.firing import fire_due
from tests.compatibility.facts import EVERY_TABLE
from tests.support.api import CARDS, whole_database
from tests.support.histories import export, import_into
from tests.support.statements import statements

PAGE = "pages/people/sam"


def delete(agent, session, **more):
    return agent.ok("POST", "content/delete", {"session_id": session, **more})


def reasons(reply):
    return {each["id"]: each["reason"] for each in reply.get("remaining", [])}


def ids(reply, name):
    return [each["id"] for each in reply[name]]


def card_of(agent, card):
    return agent.ok("GET", f"{CARDS}/{card['id']}")


def test_a_page_loses_the_deleted_sections_and_gets_back_the_one_that_they_replaced(agent):
    for session, section, content in (
        ("first", "Habits", "Runs at dawn."),
        ("gone", "Habits", "Rides a zebra."),
        ("gone", "Zebras", "Has two."),
        ("last", "Plans", "Moves in May."),
    ):
        body = {"session_id": session, "section": section, "content": content}
        page = agent.ok("PUT", PAGE, body)
    reply = delete(agent, "gone")
    assert (ids(reply, "changed"), reply["remaining"]) == ([page["id"]], [])
    left = "## Habits\n\nRuns at dawn.\n\n## Plans\n\nMoves in May."
    assert (agent.ok("GET", PAGE)["summary"], "zebra" in whole_database().lower()) == (left, False)
    delete(agent, "first")
    page = agent.ok("GET", PAGE)
    assert (page["title"], page["summary"]) == ("sam", "## Plans\n\nMoves in May.")


def test_a_section_that_two_wrote_stays_for_either(agent):
    for session, section in (("a", "Zebras"), ("a", "Plans"), ("b", "Plans")):
        agent.ok("PUT", PAGE, {"session_id": session, "section": section, "content": section[:-1]})
    delete(agent, "a")
    assert agent.ok("GET", PAGE)["summary"] == "## Plans\n\nPlan"
    delete(agent, "b")
    assert "Plan" not in str(export(agent))


def test_a_state_section_loses_the_lines_that_were_carried_forward(agent):
    agent.card("- Feed the zebra", key="today", session_id="gone")
    agent.card("- Feed the zebra\n- Ship it", key="today", session_id="stays")
    delete(agent, "gone")
    assert (agent.cards(), "zebra" in whole_database()) == (["- Ship it"], False)


def test_every_tool_that_writes_lists_the_session_and_passes_it_on(agent):
    tools = agent.ok("POST", "/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/list"})
    listed = {x["name"]: x["inputSchema"]["properties"] for x in tools["result"]["tools"]}
    for name, arguments in (
        ("awareness_card", {"summary": "zebra card"}),
        ("awareness_card", {"page": "topics/zebra", "summary": "zebra page"}),
        ("awareness_task", {"action": "create", "title": "zebra task"}),
        ("awareness_schedule", {"title": "zebra run", "cron": "0 9 * * *"}),
    ):
        assert "session_id" in listed[name]
        assert "id" in agent.tool(name, **arguments, session_id="gone")
    assert agent.tool("awareness_forget", ids=[], session_id="gone")["code"] == "INVALID_ARGUMENT"
    assert agent.tool("awareness_forget", session_id="gone", dry_run=True)["totals"]["removed"] == 4
    assert agent.tool("awareness_forget", session_id="gone")["totals"]["removed"] == 4
    assert "zebra" not in whole_database()


@pytest.mark.parametrize("source", [{"session_id": "s"}, {"user_id": "ann"}])
@pytest.mark.parametrize("narrower", [{"card_id": "1"}, {"query": "zebra"}, {"tags": ["zoo"]}])
def test_the_tool_forgets_no_whole_source_when_less_was_meant(agent, source, narrower):
    agent.record("Keep this.", **source)
    assert agent.tool("awareness_forget", **source, **narrower)["code"] == "INVALID_ARGUMENT"
    assert agent.contents() == ["Keep this."]


def test_a_sentence_that_another_reworded_stays_and_is_listed(agent):
    card = agent.card("The zebra is out. Teh gate is open.", session_id="gone")
    agent.ok("PATCH", f"{CARDS}/{card['id']}", {"summary": "The zebra is out. The gate is open."})
    assert reasons(delete(agent, "gone")) == {card["id"]: "reworded_by_others"}
    assert (agent.cards(), "zebra" in whole_database()) == (["The gate is open."], False)


def test_a_corrected_copy_and_a_skill_that_others_drew_from_a_card_are_listed(agent):
    card = agent.card("Feed the zebra at six.", session_id="gone")["id"]
    copy = agent.card("Feed the zebra at seven.", supersedes=card, session_id="stays")
    drawn = {"name": "Feeding", "summary": "Hay.", "source_card_ids": [card], "session_id": "stays"}
    skill = agent.ok("POST", "skills", drawn)
    left = {copy["id"]: "reworded_by_others", skill["id"]: "cites_removed_card"}
    assert reasons(delete(agent, "gone")) == left


@pytest.mark.parametrize("label", ["session_id", "user_id"])
def test_an_imported_card_keeps_its_source(agent, label):
    for text in ("zebra", "zebra again"):
        note = {"external_id": "note", "key": "note", "summary": text, label: "gone"}
        agent.ok("POST", "import", {"type": "card", "records": [note]})
    assert agent.cards() == ["zebra again"]
    agent.ok("POST", "content/delete", {label: "gone"})
    assert "zebra" not in whole_database()


@pytest.mark.parametrize("said", [{"title": 5}, {"workspace_id": "x"}, {"priority": "urgent"}])
def test_a_forged_contribution_is_refused(agent, said):
    agent.move(agent.post_task("One", session_id="a"), title="Two")
    row = json.loads(export(agent)["data/contributions.jsonl"].splitlines()[-1])
    forged = row | {"id": str(uuid4()), "said": said}
    reply = agent.ok("POST", "import", {"type": "archived_contribution", "records": [forged]})
    assert reply["results"][0]["reason"] == "said: not as an export writes it."


def test_what_names_no_source_is_listed_if_the_same_key_saved_it_meanwhile(agent):
    earlier = agent.card("Saved last week.")
    CardVersion.across_tenants.update(created_at=timezone.now() - timedelta(days=7))
    agent.record("Hello.", session_id="gone")
    meanwhile = agent.tool("awareness_card", summary="The zebra is out.")
    agent.narrowed().card("By another key.")
    agent.card("From another conversation.", session_id="stays")
    assert reasons(delete(agent, "gone")) == {meanwhile["id"]: "no_source"}
    assert card_of(agent, earlier)["status"] == "active"


def test_a_note_and_a_report_that_name_no_session_are_listed_and_can_be_deleted(agent):
    task = agent.post_task("Count them", session_id="stays")
    agent.record("Saved last week.")
    Event.across_tenants.update(recorded_at=timezone.now() - timedelta(days=7))
    agent.record("Hello.", session_id="gone")
    agent.narrowed().record("By another key.")
    agent.tool("awareness_record", content="The zebra is out.")
    agent.move(task, "done", result="One zebra.")
    listed = reasons(delete(agent, "gone", dry_run=True))
    assert [*listed.values()] == ["no_source"] * 2
    page = agent.browser().post(f"/memories/{agent.memory_id}/session", {"id": "gone"}, follow=True)
    assert "all that came from it" not in page.text
    agent.ok("POST", "content/delete", {"ids": [*listed]})
    assert "zebra" not in whole_database()
    assert sorted(agent.contents()) == ["By another key.", "Saved last week."]


def test_a_resent_cards_new_title_and_tags_go_with_their_sender(agent):
    card = agent.card("Deploy on Monday.", key="k", title="Deploys", tags=["ops"], session_id="a")
    agent.card("Deploy on Monday.", key="k", title="Zebra", tags=["zebra"], session_id="b")
    assert reasons(delete(agent, "b")) == {card["id"]: "said_by_others"}
    assert [card_of(agent, card)[name] for name in ("title", "tags")] == ["Deploys", ["ops"]]
    assert "zebra" not in whole_database().lower()


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_what_two_sources_said_stays_until_both_have_gone(agent, order):
    for session in "ab":
        agent.submit(
            knowledge_cards=["zebra card"],
            action_items=["zebra task"],
            skills=[{"name": "zebra skill", "methods": ["zebra step"]}],
            relations=[{"source": "zebra a", "target": "zebra b"}],
            session_id=session,
        )
        turn = {"session_id": session, "external_id": session, "actor": "user"}
        rule = turn | {"content": "From now on, always feed the zebra first."}
        agent.ok("POST", "import", {"type": "turn", "records": [rule]})
    first = delete(agent, order[0])
    assert (first["removed"], [*reasons(first).values()]) == ([], ["said_by_others"] * 7)
    assert len(agent.cards()) == 2
    assert sorted(ids(delete(agent, order[1]), "removed")) == sorted(reasons(first))
    assert "zebra" not in whole_database()


def test_a_skill_goes_back_to_what_it_was_before_a_deleted_revision(agent):
    skill = agent.ok("POST", "skills", {"name": "Release", "methods": ["Tag", "Push"]})
    path = f"skills/{skill['id']}"
    agent.ok("PATCH", path, {"methods": ["Pet the zebra", "Push"], "session_id": "gone"})
    agent.ok("PATCH", path, {"methods": ["Test", "Pet the zebra", "Push"]})
    delete(agent, "gone")
    steps = [(each["step"], each["description"]) for each in agent.ok("GET", path)["methods"]]
    assert steps == [(1, "Test"), (2, "Tag"), (3, "Push")]
    assert "zebra" not in whole_database()


RETIREMENTS = {
    "a new card": lambda card: ("POST", CARDS, {"summary": "zebra", "supersedes": card}),
    "superseding": lambda card: ("PATCH", f"{CARDS}/{card}/supersede", {}),
    "archiving": lambda card: ("PATCH", f"{CARDS}/{card}", {"status": "archived"}),
}


@pytest.mark.parametrize("way", RETIREMENTS)
def test_a_card_returns_when_all_who_retired_it_have_gone(agent, way):
    told = agent.record("Monday.", insights={"knowledge_cards": ["Deploy on Monday."]})
    (card,) = told["card_ids"]
    method, path, body = RETIREMENTS[way](card)
    for session in "ab":
        agent.ok(method, path, body | {"session_id": session})
    delete(agent, "a")
    assert "Deploy on Monday." not in agent.cards()
    assert ids(delete(agent, "b"), "restored") == [card]
    assert agent.recalled("deploy")[0] == "Deploy on Monday."
    assert "outdated_by" not in agent.ok("GET", f"content/{told['id']}")


def test_a_card_stays_retired_if_another_has_taken_its_key(agent):
    card = agent.card("Monday", key="k")
    agent.ok("PATCH", f"{CARDS}/{card['id']}/supersede", {"session_id": "gone"})
    agent.card("Friday", key="k", session_id="stays")
    assert (reasons(delete(agent, "gone")), agent.cards()) == (
        {card["id"]: "key_taken"},
        ["Friday"],
    )


def test_anothers_report_outlasts_its_task_and_an_earlier_handoff_returns(agent):
    task = agent.post_task("Groom the zebra", session_id="gone")
    agent.move(task, "open", handoff="Half is done.", session_id="stays")
    agent.move(task, "open", handoff="The zebra bites.", session_id="gone")
    assert reasons(delete(agent, "gone")) == {task: "worked_on_by_others"}
    left = agent.task(task)
    assert (left["title"], left["handoff"]) == ("(deleted)", {"notes": "Half is done."})
    assert (agent.claim_next()["claimed"], agent.board()["totals"]["blocked"]) == (False, 1)
    assert "zebra" not in whole_database()


def test_a_schedules_tasks_and_flag_follow_its_sources(agent):
    wanted = {"name": "zebra", "title": "Feed the zebra", "cron": "* * * * *", "session_id": "a"}
    agent.ok("POST", "schedules", wanted)
    agent.ok("PATCH", "schedules/zebra", {"detail": "Use okapi hay.", "session_id": "b"})
    fire_due(timezone.now() + timedelta(minutes=2))
    (task,) = agent.board()["action_items"]
    agent.move(task["id"], "failed", session_id="a")
    fire_due(timezone.now())
    assert agent.ok("GET", "insights/flags")["total"] == 1
    delete(agent, "b")
    assert ("okapi" in whole_database(), agent.task(task["id"])["title"]) == (
        False,
        wanted["title"],
    )
    delete(agent, "a")
    assert "zebra" not in whole_database()


def test_rows_from_an_archive_of_the_release_are_reported_as_unknown(agent):
    agent.record("Hello.", session_id="gone", insights={"knowledge_cards": ["zebra"]})
    agent.ok("PUT", PAGE, {"content": "Who wrote this?"})
    agent.card("Another's.", session_id="stays")
    files = {name: x.replace(',"traced":true', "") for name, x in export(agent).items()}
    import_into(other := agent.new_memory(), files)
    reply = delete(other, "gone")
    assert reasons(reply) == {other.ok("GET", PAGE)["id"]: "unknown_sources"}
    assert sorted(other.cards()) == ["Another's.", "Who wrote this?"]


def test_every_conversation_of_the_releases_own_archive_can_be_deleted(agent):
    with ZipFile(EVERY_TABLE / "export.zip") as archive:
        import_into(agent, {name: archive.read(name).decode() for name in archive.namelist()})
    events = Event.across_tenants.filter(kind="event").exclude(session_id="")
    replies = [delete(agent, each) for each in set(events.values_list("session_id", flat=True))]
    left = [x for each in replies for x in each.get("remaining", [])]
    assert {x["reason"] for x in left if x["type"] != "event"} == {"unknown_sources"}
    assert {x["reason"] for x in left if x["type"] == "event"} == {"no_source"}
    assert not events.exists()


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_a_skill_in_which_the_release_mixed_two_sources_is_kept_and_reported(agent, order):
    skill = agent.ok("POST", "skills", {"name": "Release", "summary": "Tag.", "session_id": "a"})
    Skill.across_tenants.update(traced=False)
    home = Skill.across_tenants.get().home.columns
    SkillRevision.across_tenants.create(**home, skill_id=skill["id"], session_id="b", traced=False)
    assert reasons(delete(agent, order[0])) == {skill["id"]: "unknown_sources"}
    assert agent.ok("GET", "skills")["total"] == 1


def test_the_dashboard_says_what_remains(agent):
    browser, path = agent.browser(), f"/memories/{agent.memory_id}/session"
    for session in "ab":
        (card,) = agent.record("Hi.", session_id=session, insights=["zebra"])["card_ids"]
    first, second = (browser.post(path, {"id": each}, follow=True).text for each in "ab")
    assert ("all that came from it" in first, f"/cards/{card}" in first) == (False, True)
    assert "Another source said the same." in first
    assert ("all that came from it" in second, card in second) == (True, False)


def test_supermemorys_deletion_of_a_conversation_is_that_of_its_session(agent):
    messages = [{"role": "user", "content": "Hello."}]
    body = {"conversationId": "gone", "containerTags": [agent.memory_id], "messages": messages}
    document = agent.ok("POST", "/v4/conversations", body)["id"]
    agent.card("zebra", session_id="gone")
    assert agent.send("DELETE", f"/v3/documents/{document}").status_code == 204
    assert "zebra" not in whole_database()


def test_rows_that_one_source_wrote_are_deleted_together(agent):
    def cost(session, count):
        names = [f"{session} {n}" for n in range(count)]
        relations = [{"source": name, "target": f"{name} end"} for name in names]
        skills = [{"name": name, "summary": name} for name in names]
        lists = {"knowledge_cards": names, "action_items": names, "skills": skills}
        agent.submit(**lists, relations=relations, session_id=session)
        return len(statements(lambda: delete(agent, session)))

    assert cost("few", 2) == cost("many", 12)


def test_each_user_has_external_ids_of_their_own(agent):
    def send(user):
        reply = agent.record(f"Of {user}.", external_id="msg-1", user_id=user)
        card = {"summary": f"Of {user}.", "external_id": "card-1", "user_id": user}
        return reply["written"], agent.submit(knowledge_cards=[card])["cards_created"]

    assert [send(user) for user in ("ann", "bob", "", "ann")] == [(1, 1), (1, 1), (1, 1), (0, 0)]
    agent.ok("POST", "content/delete", {"ids": [x["id"] for x in agent.recall("", limit=20)]})
    assert [send(user) for user in ("ann", "", "cy")] == [(0, 0), (0, 0), (1, 1)]


def test_a_users_external_id_from_the_release_is_still_known(agent):
    event = agent.record("Hello.", external_id="msg-1", user_id="ann")["id"]
    Event.across_tenants.update(identity=digest_id(agent.memory_id, "msg-1"))
    assert agent.record("Hello.", external_id="msg-1", user_id="ann")["id"] == event
    assert agent.record("Hello.", external_id="msg-1", user_id="bob")["written"] == 1
    agent.ok("DELETE", f"content/{event}")
    assert Tombstone.across_tenants.get().of_user
    assert agent.record("Hello.", external_id="msg-1", user_id="ann")["written"] == 0


def test_pages_the_graph_and_reviews_keep_to_a_user(agent):
    for user in ("ann", "bob"):
        agent.ok("PUT", PAGE, {"content": f"As {user} knows him.", "user_id": user})
        agent.submit(relations=[{"source": "Sam", "target": f"{user}'s dog"}], user_id=user)
        for limit in (100, 600):
            agent.card(f"The rate limit of {user} is {limit} requests a minute.", user_id=user)
    paths = ("pages", PAGE, "graph/entities", "graph/entities/sam/neighbors", "insights/reviews")
    replies = [agent.ok("GET", f"{path}?user_id=bob") for path in paths]
    replies += [
        agent.tool("awareness_lookup", type=each, user_id="bob")
        for each in ("pages", "graph", "reviews")
    ]
    assert [("bob" in str(x), "ann" in str(x)) for x in replies] == [(True, False)] * 8
    assert agent.ok("GET", "pages")["total"] == 2


@pytest.mark.parametrize(
    ("gone", "shared_left", "own_left"),
    [
        ({"user_id": "ann"}, ["Zebras", "Habits"], ["Zebras", "Habits"]),
        ({"session_id": "Zebras"}, ["Habits"], ["Habits", "Plans"]),
    ],
)
def test_a_users_first_section_keeps_the_rest_of_a_shared_page(agent, gone, shared_left, own_left):
    def headings(user):
        text = agent.ok("GET", f"{PAGE}?user_id={user}")["summary"]
        return [line[3:] for line in text.split("\n") if line.startswith("## ")]

    for name in ("Zebras", "Habits"):
        page = agent.ok("PUT", PAGE, {"section": name, "content": f"{name}.", "session_id": name})
    own = {"section": "Plans", "content": "Moves in May.", "user_id": "ann"}
    assert agent.send("PUT", PAGE, own | {"version": 1}).status_code == 409
    assert agent.ok("GET", "pages")["total"] == 1
    agent.ok("PUT", PAGE, own | {"version": page["version"]})
    assert headings("ann") == ["Zebras", "Habits", "Plans"]
    assert headings("bob") == ["Zebras", "Habits"]
    agent.ok("POST", "content/delete", gone)
    assert (headings("bob"), headings("ann")) == (shared_left, own_left)
