"""A study's periods: listing all of them, and adding and deleting its own."""

from dataclasses import dataclass

from django.utils.text import slugify

from pipeline.errors import SidewalkError
from pipeline.imagery.periods import HourRange, Period, build_paper_periods
from pipeline.imagery.sampling import DAYLIGHT
from pipeline.taxonomy import PERIODS
from sidewalk_app.studies import store
from sidewalk_app.studies.models import Study

MAX_OWN_PERIODS = 20
MAX_TITLE_LENGTH = 40


@dataclass(frozen=True)
class PeriodChoice:
    """A value of the filter `period`, as pages show it. `schedule` gives its days and hours."""

    name: str
    title: str
    schedule: str
    is_own: bool = False

    def __str__(self) -> str:
        return f"{self.title} ({self.schedule})"


_REMAINING_CHOICES = (
    PeriodChoice("other", "Other hours", "Outside the four standard periods"),
    PeriodChoice("unknown", "Time unknown", "No time of day, or a doubtful clock"),
)


def get_own_periods(study: Study) -> list[Period]:
    """Return the periods that users added to `study`, oldest first."""
    return [Period.from_json(values) for values in study.periods]


def get_period_choices(study: Study) -> dict[str, PeriodChoice]:
    """Return every period by name: the paper's four, the study's own, `other` and `unknown`."""
    choices = [
        PeriodChoice(
            period.name, period.title, period.format_schedule(), period.name not in PERIODS
        )
        for period in (*build_paper_periods(study.weekend), *get_own_periods(study))
    ]
    return {choice.name: choice for choice in (*choices, *_REMAINING_CHOICES)}


def add_period(
    study: Study, title: str, weekdays: tuple[int, ...], hours: tuple[HourRange, ...]
) -> Period:
    """Add a period that is named after `title`. Adding an identical one again changes nothing.

    Raises SidewalkError if the name is empty or in use, or if the study has MAX_OWN_PERIODS.
    """
    title = " ".join(title.split())
    period = Period(_derive_name(title), title, weekdays, hours)
    if not period.name or len(title) > MAX_TITLE_LENGTH or not title.isprintable():
        raise SidewalkError(
            f"A period's name needs a letter or a digit, and at most {MAX_TITLE_LENGTH} characters."
        )
    with store.lock_study(study):
        study.refresh_from_db(fields=["periods"])
        own_periods = get_own_periods(study)
        if period in own_periods:
            return period
        choices = get_period_choices(study).values()
        used_names = {
            name for choice in choices for name in (choice.name, _derive_name(choice.title))
        }
        if period.name in {*used_names, DAYLIGHT}:
            raise SidewalkError(f"There is already a period named {title}.")
        if len(own_periods) >= MAX_OWN_PERIODS:
            raise SidewalkError(f"A study can have at most {MAX_OWN_PERIODS} periods of its own.")
        _save_periods(study, [*own_periods, period])
    return period


def delete_period(study: Study, name: str) -> Period:
    """Delete and return the study's own period with this name or title. Raises SidewalkError."""
    with store.lock_study(study):
        study.refresh_from_db(fields=["periods"])
        periods_by_name = {period.name: period for period in get_own_periods(study)}
        deleted = periods_by_name.pop(_derive_name(name), None)
        if deleted is None:
            raise SidewalkError(f"{study.name} has no period of its own named {name}.")
        _save_periods(study, list(periods_by_name.values()))
    return deleted


def _derive_name(title: str) -> str:
    return slugify(title, allow_unicode=True).replace("-", "_")


def _save_periods(study: Study, periods: list[Period]) -> None:
    """Store `periods` under a new revision, since snapshots hold them."""
    study.periods = [period.to_json() for period in periods]
    Study.objects.filter(pk=study.pk).update(periods=study.periods)
    store.increment_revision(study)
