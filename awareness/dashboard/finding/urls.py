"""The addresses of the pages that find things."""

from django.urls import path

from awareness.dashboard.finding import files, search

in_a_memory = [
    path("search", search.search, name="search"),
    path("files", files.files, name="files"),
]
