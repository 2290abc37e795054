"""The addresses of the pages about what is known."""

from django.urls import path

from awareness.dashboard.knowledge import cards, graph, journal, schedules, views

in_a_memory = [
    path("cards", cards.listing, {"kind": "card"}, name="cards"),
    path("risks", cards.listing, {"kind": "risk"}, name="risks"),
    path("flags", cards.listing, {"kind": "flag"}, name="flags"),
    path("cards/new", cards.edit, name="new_card"),
    path("cards/<card_id>", cards.one_card, name="card"),
    path("cards/<card_id>/edit", cards.edit, name="edit_card"),
    path("cards/<card_id>/change", cards.change, name="change_card"),
    path("reviews", cards.review_list, name="reviews"),
    path("skills", views.skill_list, name="skills"),
    path("skills/<skill_id>", views.one_skill, name="skill"),
    path("state", views.state, name="state"),
    path("journal", journal.journal, name="journal"),
    path("pages", views.page_list, name="pages"),
    path("schedules", schedules.schedule_list, name="schedules"),
    path("schedules/<schedule_id>", schedules.one_schedule, name="schedule"),
    path("graph", graph.neighbourhood, name="graph"),
    path("graph/<entity_id>", graph.neighbourhood, name="entity"),
]
