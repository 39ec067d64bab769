"""The URLs of the dashboard app."""

from django.urls import include, path, re_path

from sidewalk_app.dashboard import api, job_views, views

_study_pages = [
    path("progress/", views.show_progress, name="progress"),
    re_path(r"^progress/(?P<action>pause|resume|retry)/$", views.control_study, name="control"),
    path("jobs/<int:job_id>/", job_views.show_job, name="job"),
    path("settings/", views.edit_settings, name="settings"),
    path("clocks/", views.edit_clocks, name="clocks"),
    path("views/<int:sideview_pk>.jpg", views.serve_view_image, name="view-image"),
]
_study_api = [
    path("", api.retrieve_study, name="api-study"),
    path("jobs/<int:job_id>/", api.retrieve_job, name="api-job"),
]
urlpatterns = [
    path("", views.list_studies, name="studies"),
    path("new/", views.create_study, name="create"),
    path("simulate/", views.create_example_study, name="simulate"),
    path("api/studies/", api.handle_studies, name="api-studies"),
    path("", include("sidewalk_app.dashboard.photos.urls")),
    path("studies/<str:name>/", include(_study_pages)),
    path("api/studies/<str:name>/", include(_study_api)),
]
