"""The Brief page."""

from http import HTTPStatus
from typing import Any

from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import render

from sidewalk_app.core.pages import handle_validation_errors
from sidewalk_app.exports.brief.forms import BriefForm
from sidewalk_app.exports.responses import build_download_response
from sidewalk_app.exports.services import ExportOptions, create_export
from sidewalk_app.maps.parameters import parse_page_selection
from sidewalk_app.maps.serializers import FilterSerializer


@handle_validation_errors
def show_brief(request: HttpRequest, name: str) -> HttpResponseBase:
    """Render the form with a preview of the two pages or, given `download`, return the PDF."""
    # Deferred because Matplotlib is slow to import.
    from sidewalk_app.exports.brief.content import build_document
    from sidewalk_app.exports.brief.typesetting import render_page_images
    from sidewalk_app.maps.report import build_data_url

    filter_parameters = BriefForm.remove_fields(request.GET)
    is_download = filter_parameters.pop("download", None) is not None
    selection, query = parse_page_selection(name, filter_parameters, FilterSerializer)
    form = BriefForm(request.GET, selection, query["resolution"])
    context: dict[str, Any] = {"study": selection.study, "filters": selection.filters, "form": form}
    if not form.is_valid():
        return render(request, "exports/brief.html", context, status=HTTPStatus.BAD_REQUEST)

    options = ExportOptions(
        "brief",
        "pdf",
        resolution=query["resolution"],
        unit_name=form.cleaned_data["unit"],
        brief=form.build_options(),
    )
    if is_download:
        return build_download_response(create_export(selection, options))
    document = build_document(
        selection, options.unit_type, options.resolution, options.brief, include_appendix=False
    )
    context["answer"] = document.content["answer"]
    context["pages"] = [build_data_url(png, "image/png") for png in render_page_images(document)]
    return render(request, "exports/brief.html", context)
