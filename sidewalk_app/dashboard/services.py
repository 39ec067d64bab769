"""Changes to a study that span several apps."""

from django.contrib.auth.models import User
from django.db import transaction

from sidewalk_app.accounts.services import grant_admin_role
from sidewalk_app.imagery.services import resume_downloads
from sidewalk_app.studies import reanalysis
from sidewalk_app.studies.models import Study
from sidewalk_app.studies.services import create_study, set_paused

EXAMPLE_STUDY_NAME = "Simulated city"


def create_study_with_admin(name: str, user: User | None, *, simulated: bool = False) -> Study:
    """Store an empty study, with `user` as its admin. `user` is None on a site without accounts."""
    with transaction.atomic():
        study = create_study(name, simulated=simulated)
        grant_admin_role(user, study)
    return study


def create_example_study(user: User | None) -> tuple[Study, int]:
    """Store an empty simulated study with an unused name. Return it, and a seed for its city."""
    existing_names = set(Study.objects.values_list("name", flat=True))
    name = EXAMPLE_STUDY_NAME
    number = 1
    while name in existing_names:
        number += 1
        name = f"{EXAMPLE_STUDY_NAME} {number}"
    seed = Study.objects.filter(simulated=True).count()
    return create_study_with_admin(name, user, simulated=True), seed


def retry_failures(study: Study) -> int:
    """Make the failed photos and downloads pending, and return their number. A pause stays."""
    set_paused(study, paused=study.paused)
    return reanalysis.retry_failed_photos(study) + resume_downloads(study)
