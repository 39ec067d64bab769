"""The URLs of the annotation app."""

from django.urls import URLPattern, URLResolver, include, path, re_path

from sidewalk_app.annotation import api, labeling_views, views
from sidewalk_app.annotation.corrections import api as corrections_api

_benchmark_pages = [
    path("", views.show_benchmark, name="benchmark"),
    re_path(r"^label/(?P<task>crop|view)/$", labeling_views.show_labeling, name="label"),
    path("my-labels/", labeling_views.list_own_labels, name="own-labels"),
    re_path(r"^(?P<action>stop|resume)/$", labeling_views.change_participation, name="participate"),
    path("delete/", views.delete_from_benchmark, name="benchmark-delete"),
    path("adjudicate/", labeling_views.adjudicate_dispute, name="adjudicate"),
    path("runs/<int:run>/", views.show_run, name="run"),
    path("add/", views.add_to_benchmark, name="benchmark-add"),
    path("files/<str:file>", views.download_file, name="benchmark-file"),
    re_path(
        r"^items/(?P<item>\d{1,18})/(?P<kind>crop|view)\.jpg$",
        labeling_views.serve_item_image,
        name="item-image",
    ),
]
_study_pages: list[URLPattern | URLResolver] = [
    path("validation/", views.show_validation, name="validation"),
    re_path(
        r"^validation/(?P<action>draw|check|queue|refit|adopt|revert)/$",
        views.handle_validation_action,
        name="act",
    ),
    path("benchmarks/<int:benchmark>/", include(_benchmark_pages)),
    path("views/<int:view>/crop.jpg", corrections_api.serve_crop, name="view-crop"),
]
_study_api = [
    path("corrections/", corrections_api.correct_person, name="api-correction"),
    path("corrections/reviews/", corrections_api.save_reviews, name="api-reviews"),
    path("corrections/views/<int:view>/", corrections_api.handle_scene, name="api-scene"),
    re_path(r"^corrections/(?P<batch>[0-9a-f]{32})/$", corrections_api.undo_batch, name="api-undo"),
    path("benchmarks/<int:benchmark>/", api.get_results, name="api-benchmark"),
    re_path(
        r"^benchmarks/(?P<benchmark>\d{1,18})/queue/(?P<task>crop|view)/$",
        api.assign_items,
        name="queue",
    ),
    path("benchmarks/<int:benchmark>/items/<int:item>/", api.save_label, name="item"),
]
urlpatterns = [
    path("studies/<str:name>/", include(_study_pages)),
    path("api/studies/<str:name>/", include(_study_api)),
    path("api/benchmarks/<int:benchmark>/", api.find_benchmark_study, name="api-benchmark-study"),
]
