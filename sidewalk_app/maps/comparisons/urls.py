"""The URLs of comparisons and impacts."""

from django.urls import path

from sidewalk_app.maps.comparisons import api, views

urlpatterns = [
    path("studies/<str:name>/compare/", views.show_comparison, name="compare"),
    path("studies/<str:name>/impact/", views.show_impact, name="impact"),
    path("api/studies/<str:name>/compare/", api.get_comparison, name="api-compare"),
    path("api/studies/<str:name>/compare/export/", api.download_comparison, name="compare-export"),
    path("api/studies/<str:name>/impact/", api.get_impact, name="api-impact"),
    path("api/studies/<str:name>/impact/export/", api.download_impact, name="impact-export"),
    path("api/studies/<str:name>/places/", api.list_place_matches, name="api-places"),
]
