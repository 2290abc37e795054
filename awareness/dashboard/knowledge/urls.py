"""The addresses of the pages about what is known."""

from django.urls import path

from awareness.dashboard.knowledge import (
    card_actions,
    card_forms,
    cards,
    graph,
    journal,
    reviews,
    schedules,
    skills,
    state,
    topic_pages,
)

in_a_memory = [
    path("cards", cards.listing, {"kind": "card"}, name="cards"),
    path("risks", cards.listing, {"kind": "risk"}, name="risks"),
    path("flags", cards.listing, {"kind": "flag"}, name="flags"),
    path("cards/new", card_forms.new, name="new_card"),
    path("cards/<card_id>", cards.one_card, name="card"),
    path("cards/<card_id>/edit", card_forms.edit, name="edit_card"),
    path("cards/<card_id>/change", card_actions.change, name="change_card"),
    path("reviews", reviews.review_list, name="reviews"),
    path("skills", skills.skill_list, name="skills"),
    path("skills/<skill_id>", skills.one_skill, name="skill"),
    path("state", state.state, name="state"),
    path("journal", journal.journal, name="journal"),
    path("pages", topic_pages.page_list, name="pages"),
    path("schedules", schedules.schedule_list, name="schedules"),
    path("schedules/<schedule_id>", schedules.one_schedule, name="schedule"),
    path("graph", graph.neighbourhood, name="graph"),
    path("graph/<entity_id>", graph.neighbourhood, name="entity"),
]
