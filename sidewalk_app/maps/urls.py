"""The URLs of the maps app."""

from django.urls import include, path

from sidewalk_app.maps import api, views
from sidewalk_app.maps.places import api as places_api
from sidewalk_app.maps.seats import views as seat_views
from sidewalk_app.maps.times import api as times_api
from sidewalk_app.maps.times import views as times_views

_study_pages = [
    path("", views.show_map, name="map"),
    path("findings/", views.show_findings, name="findings"),
    path("seats/", seat_views.show_seats, name="seats"),
    path("times/", times_views.show_times, name="times"),
    path("findings/scatter.svg", views.serve_scatter_plot, name="scatter-plot"),
    path("panels/activities/", views.show_activities_panel, name="activities-panel"),
    path("panels/setup/", views.show_map_setup, name="map-setup"),
    path("panels/places/", views.show_places_panel, name="places-panel"),
    path("panels/zone/", views.show_unit_panel, name="zone-panel"),
    path("panels/view/", views.show_view_panel, name="view-panel"),
]
_study_api = [
    path("cells/", api.list_cells, name="api-cells"),
    path("cells/<str:hex_id>/", api.get_cell, name="api-cell"),
    path("points/", api.list_points, name="api-points"),
    path("evidence/", api.list_evidence, name="api-evidence"),
    path("areas/", api.handle_areas, name="api-areas"),
    path("areas/<int:area_id>/", api.handle_area, name="api-area"),
    path("segments/", places_api.list_segments, name="api-segments"),
    path("segments/<str:side>/<path:segment_id>/", places_api.get_segment, name="api-segment"),
    path("boundaries/", api.get_boundaries, name="api-boundaries"),
    path("seats/", seat_views.list_seat_shortlist, name="api-seats"),
    path("hours/", times_api.list_hours, name="api-hours"),
    path("periods/", times_api.handle_periods, name="api-periods"),
    path("periods/<str:period_name>/", times_api.delete_period, name="api-period"),
    path("findings/", api.get_findings, name="api-findings"),
]
urlpatterns = [
    path("", include("sidewalk_app.maps.comparisons.urls")),
    path("", include("sidewalk_app.maps.own_layers.urls")),
    path("studies/<str:name>/", include(_study_pages)),
    path("api/studies/<str:name>/", include(_study_api)),
]
