"""Skills, pages and state sections."""

from django.http import HttpResponse

from awareness.core.errors import Conflict, Invalid
from awareness.core.ids import digest
from awareness.dashboard.pages import PAGE_SIZE, MemoryVisit, memory_page
from awareness.protocol.knowledge.cards import CardInput
from awareness.protocol.knowledge.pages import PageInput
from awareness.protocol.knowledge.skills import SkillChangeInput
from awareness.workflows import curation
from awareness.workflows.forgetting import forget
from memories.events.filters import EventFilter
from memories.knowledge import card_queries, pages, skills
from memories.knowledge.working_set import SECTION_BYTES

_SECTIONS = {
    "identity": "Who the agent is, and how it should behave.",
    "human": "Who it works for, and what they prefer.",
    "today": "What matters now.",
    "workspace": "The projects in hand, and where they stand.",
}


@memory_page
def skill_list(visit: MemoryVisit) -> HttpResponse:
    every = skills.all_skills(visit.memory).order_by("status", "-pinned", "-decay_score", "id")
    shown = every[visit.offset :][:PAGE_SIZE]
    return visit.render("skills", skills=shown, pager=visit.pager(every.count()))


@memory_page
def one_skill(visit: MemoryVisit, skill_id: str) -> HttpResponse:
    skill, form = skills.get_skill(visit.memory, skill_id), visit.form
    steps = {" ".join(each["description"].splitlines()): each for each in skill.methods}
    revision = digest(skill.name, skill.summary, skill.methods)
    if not visit.posted:
        return visit.render("skill", skill=skill, steps="\n".join(steps), revision=revision)
    if "delete" in form:
        forget(visit.caller, visit.memory, EventFilter(ids=[skill_id]))
        return visit.done("The skill is deleted.", "skills")
    if form.get("revision", revision) != revision:
        raise Conflict(
            "Someone has changed this skill since you opened it. Reload, and edit it again."
        )
    body: dict[str, object] = {**visit.form_clearing("summary")}
    if "lines" in form and form["lines"].splitlines() != [*steps]:
        # A step that was left alone keeps its hint and its line breaks.
        body["methods"] = [steps.get(line, line) for line in form["lines"].splitlines()]
    skills.edit(visit.caller, visit.memory, skill_id, SkillChangeInput.parse(body).draft())
    return visit.done("Saved.", "skill", skill_id)


@memory_page
def page_list(visit: MemoryVisit) -> HttpResponse:
    if visit.posted:
        form = visit.form
        # No page has this version, so one that is there already is not written over.
        given = PageInput.parse({"content": form.get("content"), "version": 0})
        change = given.change(f"{form.get('kind', '')}/{form.get('name', '')}")
        saved = curation.save_page(visit.caller, visit.memory, change)
        return visit.done("Saved.", "card", saved.card.id)
    every = pages.all_pages(visit.memory)
    shown = every.defer("summary")[visit.offset :][:PAGE_SIZE]
    return visit.render("pages", pages=shown, pager=visit.pager(every.count()))


@memory_page
def state(visit: MemoryVisit) -> HttpResponse:
    shared = card_queries.current_cards(visit.memory).filter(key__in=_SECTIONS, user_id="")
    by_key = {card.key: card for card in shared}
    if visit.posted:
        if (key := visit.form.get("key", "")) not in _SECTIONS:
            raise Invalid(f"key: must be one of {', '.join(_SECTIONS)}.")
        # With no version, the form was shown for a section that was still empty.
        body = {"summary": visit.form.get("summary"), "version": visit.form.get("version") or 0}
        if card := by_key.get(key):
            draft = CardInput.parse(body).draft(str(card.id))
        else:
            draft = CardInput.parse({**body, "key": key, "title": key.capitalize()}).draft()
        curation.save(visit.caller, visit.memory, draft)
        return visit.done("Saved. Agents see it at their next start.", "state")
    sections = [(key, hint, by_key.get(key)) for key, hint in _SECTIONS.items()]
    return visit.render("state", sections=sections, most_bytes=SECTION_BYTES)
