"""The pages about people, projects and topics."""

from django.http import HttpResponse

from awareness.core.errors import Invalid
from awareness.dashboard.knowledge.reach import tell_saved
from awareness.dashboard.pages import memory_page
from awareness.dashboard.visits import MemoryVisit
from awareness.protocol.knowledge.pages import PageInput
from awareness.workflows import curation
from memories.knowledge import pages


@memory_page
def page_list(visit: MemoryVisit) -> HttpResponse:
    if visit.posted:
        form = visit.form
        if not form.get("name", "").strip("/ \t"):
            raise Invalid("name: required.")
        given = PageInput.parse({"content": form.get("content")})
        change = given.change(f"{form.get('kind', '')}/{form['name']}")
        saved = curation.create_page(visit.caller, visit.memory, change)
        return tell_saved(visit, "The page is created.", saved, "card", saved.card.id)
    every = pages.all_pages(visit.memory).defer("summary")
    if part := visit.query.get("query", "").strip():
        every = every.filter(key__contains=part.casefold()) | every.filter(title__icontains=part)
    return visit.render("knowledge/pages", pages=visit.paged(every))
