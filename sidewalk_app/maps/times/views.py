"""The Times page: a chart by hour, the measures of each period, and the study's own periods."""

from http import HTTPStatus

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from pipeline.errors import SidewalkError
from pipeline.imagery.periods import WEEKDAY_NAMES, format_name_list
from pipeline.measures.intervals import SMALL_SAMPLE_VISITS
from sidewalk_app.core.pages import handle_validation_errors
from sidewalk_app.maps.evidence import find_views
from sidewalk_app.maps.parameters import build_scope, parse_page_selection
from sidewalk_app.maps.places.selectors import label_place
from sidewalk_app.maps.times.chart import build_hour_chart
from sidewalk_app.maps.times.forms import PeriodForm
from sidewalk_app.maps.times.serializers import TimesPageSerializer
from sidewalk_app.maps.times.tables import TIME_MEASURES, build_hour_table, build_period_table
from sidewalk_app.studies import periods
from sidewalk_app.studies.models import Study


@handle_validation_errors
def show_times(request: HttpRequest, name: str) -> HttpResponse:
    """Render the page. A POST adds a period, or deletes the one that the field `delete` names."""
    study = get_object_or_404(Study, name=name)
    if "delete" in request.POST:
        return _delete_period(request, study)
    form = PeriodForm(study, request.POST if request.method == "POST" else None)
    if form.is_valid():
        values = form.cleaned_data
        try:
            period = periods.add_period(study, values["title"], values["weekdays"], values["hours"])
        except SidewalkError as error:
            form.add_error("title", str(error))
        else:
            messages.info(request, f"Added {period.title}: {period.format_schedule()}.")
            return redirect(request.get_full_path())
    return _render_page(request, name, form)


def _delete_period(request: HttpRequest, study: Study) -> HttpResponse:
    """Delete a period, and return to the page without it among the filters."""
    name = request.POST["delete"]
    try:
        message = f"Removed {periods.delete_period(study, name).title}."
    except SidewalkError as error:
        # Another tab has removed it, and the page should show that.
        message = str(error)
    messages.info(request, message)
    parameters = request.GET.copy()
    names = ",".join(parameters.pop("period", [])).split(",")
    if remaining_names := [other for other in names if other not in ("", name)]:
        parameters["period"] = ",".join(remaining_names)
    return redirect(f"{request.path}?{parameters.urlencode()}".removesuffix("?"))


def _render_page(request: HttpRequest, name: str, form: PeriodForm) -> HttpResponse:
    selection, query = parse_page_selection(name, request.GET, TimesPageSerializer)
    study = selection.study
    scope = build_scope(study, query)
    view_indices = find_views(selection, scope)
    measure = query["measure"]
    hours = build_hour_table(selection, view_indices, [measure])
    period_measures = list(dict.fromkeys(["count", "sdi", measure]))
    period_table = build_period_table(selection, view_indices, period_measures)
    weekend = sorted(study.weekend)
    weekdays = [day for day in range(len(WEEKDAY_NAMES)) if day not in weekend]
    context = {
        "study": study,
        "filters": selection.filters,
        "kinds": selection.describe_kinds(),
        "is_interactive": True,
        "place_label": label_place(selection, scope.places[0]) if scope.places else "",
        "measure": measure,
        "measures": TIME_MEASURES,
        "day_choices": {
            "All days": None,
            "Weekdays": format_name_list(weekdays, WEEKDAY_NAMES),
            "Weekend": format_name_list(weekend, WEEKDAY_NAMES),
        },
        "chosen_days": selection.filters.to_parameters().get("weekday"),
        "chart": build_hour_chart(hours, measure),
        "periods": period_table,
        "period_measures": period_measures,
        "untimed_view_count": period_table.set_index("name")["views"]["unknown"],
        "min_visit_count": SMALL_SAMPLE_VISITS,
        "form": form,
    }
    status = HTTPStatus.BAD_REQUEST if form.errors else HTTPStatus.OK
    return render(request, "maps/times.html", context, status=status)
