"""The URLs of the imagery app."""

from django.urls import include, path

from sidewalk_app.imagery import api, views

_study_pages = [
    path("find/", views.find_imagery, name="find"),
    path("find/<int:fetch_id>/", views.show_coverage_panel, name="coverage"),
    path("upload/", views.show_upload_page, name="upload"),
]
_study_api = [
    path("uploads/<uuid:token>/", api.handle_upload, name="api-upload"),
    path("uploads/<uuid:token>/survey/", api.preview_survey, name="api-upload-survey"),
]
urlpatterns = [
    path("studies/<str:name>/", include(_study_pages)),
    path("api/studies/<str:name>/", include(_study_api)),
]
