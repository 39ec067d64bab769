"""The site's URLs. Each has a name, by which the accounts app decides who may use it."""

from django.urls import include, path
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerView

from sidewalk_app.accounts import urls as accounts_urls
from sidewalk_app.annotation import urls as annotation_urls
from sidewalk_app.dashboard import urls as dashboard_urls
from sidewalk_app.exports import urls as exports_urls
from sidewalk_app.imagery import urls as imagery_urls
from sidewalk_app.maps import urls as maps_urls
from sidewalk_app.maps.review import urls as review_urls
from sidewalk_app.operations import urls as operations_urls
from sidewalk_app.profiles import urls as profiles_urls

urlpatterns = [
    path("", include(dashboard_urls)),
    path("", include(maps_urls)),
    path("", include(review_urls)),
    path("", include(exports_urls)),
    path("", include(annotation_urls)),
    path("", include(imagery_urls)),
    path("", include(profiles_urls)),
    path("", include(accounts_urls)),
    path("", include(operations_urls)),
    path("api/schema/", SpectacularAPIView.as_view(), name="schema"),
    path("api/docs/", SpectacularSwaggerView.as_view(url_name="schema"), name="api-docs"),
]
