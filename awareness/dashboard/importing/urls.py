"""The addresses of the page that imports files."""

from django.urls import path

from awareness.dashboard.importing import views

in_a_memory = [
    path("import", views.import_page, name="import"),
    path("import/uploads", views.begin_upload, name="begin_upload"),
    path("import/uploads/<upload_id>/parts", views.add_part, name="upload_part"),
    path("import/uploads/<upload_id>/stop", views.stop_upload, name="stop_upload"),
    path("import/uploads/<upload_id>/report", views.whole_report, name="upload_report"),
]
