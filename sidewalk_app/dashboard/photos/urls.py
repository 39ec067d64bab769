"""The URLs of the photo list."""

from django.urls import path

from sidewalk_app.dashboard.photos import api, views

urlpatterns = [
    path("studies/<str:name>/photos/", views.show_photos, name="photo-list"),
    path(
        "studies/<str:name>/photos/<int:photo_id>.jpg",
        views.serve_thumbnail,
        name="photo-thumbnail",
    ),
    path("api/studies/<str:name>/photos/index/", api.list_photos, name="api-photo-index"),
    path("api/studies/<str:name>/photos/actions/", api.change_photos, name="api-photo-actions"),
]
