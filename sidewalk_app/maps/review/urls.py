"""The URLs of the review grid."""

from django.urls import path

from sidewalk_app.maps.review import api, views

urlpatterns = [
    path("studies/<str:name>/review/", views.show_review, name="review"),
    path("api/studies/<str:name>/review/", api.list_unreviewed_people, name="api-review"),
]
