"""The URLs of the exports app."""

from django.urls import include, path

from sidewalk_app.exports import api
from sidewalk_app.exports.brief.views import show_brief

_study_api = [
    path("photos/", api.build_list_endpoint("photos"), name="api-photos"),
    path("sideviews/", api.build_list_endpoint("sideviews"), name="api-sideviews"),
    path("persons/", api.build_list_endpoint("persons"), name="api-persons"),
    path("groups/", api.build_list_endpoint("groups"), name="api-groups"),
    path("export/", api.download_export, name="export"),
]
urlpatterns = [
    path("studies/<str:name>/brief/", show_brief, name="brief"),
    path("api/studies/<str:name>/", include(_study_api)),
]
