"""The addresses of the board's pages."""

from django.urls import path

from awareness.dashboard.board import views

in_a_memory = [
    path("board", views.whole_board, name="board"),
    path("board/columns", views.columns, name="columns"),
    path("board/stream", views.stream, name="stream"),
    path("tasks/new", views.new_task, name="new_task"),
    path("tasks/<task_id>", views.one_task, name="task"),
    path("tasks/<task_id>/edit", views.edit_task, name="edit_task"),
    path("tasks/<task_id>/change", views.change_task, name="change_task"),
]
