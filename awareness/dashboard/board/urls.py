"""The addresses of the board's pages."""

from django.urls import path

from awareness.dashboard.board import actions, editing, needs, panel, views

in_a_memory = [
    path("needs-you", needs.needs_you, name="needs_you"),
    path("board", views.whole_board, name="board"),
    path("board/columns", views.columns, name="columns"),
    path("board/stream", views.stream, name="stream"),
    path("tasks/new", editing.new_task, name="new_task"),
    path("tasks/find", editing.find_tasks, name="find_tasks"),
    path("tasks/<task_id>", panel.one_task, name="task"),
    path("tasks/<task_id>/run", panel.one_run, name="task_run"),
    path("tasks/<task_id>/log", panel.whole_log, name="task_log"),
    path("tasks/<task_id>/edit", editing.edit_task, name="edit_task"),
    path("tasks/<task_id>/decide", actions.decide_task, name="decide_task"),
    path("tasks/<task_id>/change", actions.change_task, name="change_task"),
]
