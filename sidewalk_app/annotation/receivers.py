"""Signal receivers. Every command imports this module at start-up, so it must stay light."""

from typing import Any

from django.contrib.auth.models import User

from sidewalk_app.accounts import permissions
from sidewalk_app.annotation.models import Label
from sidewalk_app.studies.models import Study


def release_revoked_holds(user: User, study: Study, **_: Any) -> None:
    """Delete the open labels of `user` in `study` and its trials, wherever they may not label."""
    for affected_study in (study, *study.trials.all()):
        if permissions.compute_access_level(user, affected_study.name) < permissions.ANNOTATOR:
            labels = Label.objects.filter(item__benchmark__study=affected_study)
            labels.filter(annotator=user.username, state=Label.State.OPEN).delete()
