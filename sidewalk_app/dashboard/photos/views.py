"""The page that lists a study's photos, and their thumbnails."""

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.cache import cache_control
from django.views.decorators.csrf import ensure_csrf_cookie
from django.views.decorators.vary import vary_on_headers

from sidewalk_app.core.pages import handle_validation_errors
from sidewalk_app.dashboard.photos import selectors
from sidewalk_app.dashboard.photos.serializers import PHOTOS_PER_PAGE, PhotoFilterSerializer
from sidewalk_app.maps import deck
from sidewalk_app.studies.models import Photo, Study
from sidewalk_app.studies.thumbnails import build_thumbnail


@ensure_csrf_cookie
@handle_validation_errors
def show_photos(request: HttpRequest, name: str) -> HttpResponse:
    """Render one page of the photos that match the parameters `search` and `status`."""
    study = get_object_or_404(Study, name=name)
    query = PhotoFilterSerializer.parse({key: request.GET.get(key) for key in ("search", "status")})
    photos = selectors.search_photos(study, **query)
    page = Paginator(photos, PHOTOS_PER_PAGE).get_page(request.GET.get("page"))
    located_view = study.sideviews.filter(lat__isnull=False).values_list("lon", "lat")[:1]
    context = {
        "study": study,
        "query": query,
        "statuses": {value: label for value, (label, _) in selectors.STATUS_FILTERS.items()},
        "page": page,
        "rows": selectors.describe_photos(study, page),
        "setup": {
            "deck": deck.build_deck_spec(),
            "basemap": deck.BASEMAP_URL,
            "points": list(located_view),
        },
    }
    return render(request, "dashboard/photos.html", context)


@cache_control(private=True, max_age=3600)
@vary_on_headers("Cookie", "Authorization")
def serve_thumbnail(request: HttpRequest, name: str, photo_id: int) -> HttpResponse:
    """Serve a small JPEG of a photo."""
    jpeg = build_thumbnail(get_object_or_404(Photo, study__name=name, pk=photo_id))
    if jpeg is None:
        raise Http404("The photo's file is missing or damaged.")
    return HttpResponse(jpeg, content_type="image/jpeg")
