"""The URLs of a study's layers."""

from django.urls import include, path

from sidewalk_app.maps.own_layers import api, views

_pages = [
    path("", views.show_layers, name="layers"),
    path("features/", views.show_features, name="layer-features"),
    path("groups/", views.show_groups, name="layer-groups"),
    path("counts/", views.show_count_check, name="layer-counts"),
]
_api = [
    path("", api.handle_layers, name="api-layers"),
    path("shapes/", api.get_layer_shapes, name="api-layer-shapes"),
    path("features/", api.list_features, name="api-layer-features"),
    path("groups/", api.list_measure_groups, name="api-layer-groups"),
    path("counts/", api.get_count_check, name="api-layer-counts"),
]
urlpatterns = [
    path("studies/<str:name>/layers/", include(_pages)),
    path("api/studies/<str:name>/layers/", include(_api)),
]
