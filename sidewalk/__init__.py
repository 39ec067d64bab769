"""Sidewalk for notebooks and scripts.

>>> study = sidewalk.open_study("Manhattan")
>>> cells = study.get_table("cells", period="weekday_midday")
"""

import os
from typing import TYPE_CHECKING

from pipeline.errors import SidewalkError
from sidewalk_app.core.embedding import set_up_django

if TYPE_CHECKING:
    from sidewalk.study import Study

__all__ = ["SidewalkError", "list_studies", "open_study"]


def open_study(name: str, data_directory: str | os.PathLike[str] | None = None) -> Study:
    """Return the study `name`. Raises SidewalkError, which lists the existing names.

    `data_directory` is by default that of the `sidewalk` command. A process can open only one.
    """
    set_up_django(data_directory)
    # Deferred because Django's models can be imported only once it is set up.
    from sidewalk.study import Study

    return Study(name)


def list_studies(data_directory: str | os.PathLike[str] | None = None) -> list[str]:
    """Return the names of all studies. See `open_study` for `data_directory`."""
    set_up_django(data_directory)
    # Deferred because Django's models can be imported only once it is set up.
    from sidewalk_app.studies.models import Study

    return list(Study.objects.values_list("name", flat=True))
