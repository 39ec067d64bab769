"""Analyzing one claimed photo. This runs in a pool thread, and never queries the database."""

import logging
import math
import threading
from dataclasses import dataclass, field

from pipeline.analysis.steps import analyze_view
from pipeline.errors import ModelError, PhotoError, UnavailableError
from pipeline.imagery.files import compute_content_digest
from pipeline.imagery.photo import Sphere
from pipeline.imagery.sideviews import View, cut_view, decode_and_find_horizon, decode_for_views
from pipeline.measures.people import People
from pipeline.models.protocols import Profile
from pipeline.models.runtime.cores import get_core_count
from sidewalk_app.core import media
from sidewalk_app.studies import tilt
from sidewalk_app.studies.models import Photo, Sideview, Study
from sidewalk_app.studies.outcomes import Outcome
from sidewalk_app.studies.view_images import save_view_image

logger = logging.getLogger(__name__)
# A whole decoded panorama is large. Threads that wait on a server keep only its views.
_decoding_slots = threading.Semaphore(get_core_count())


@dataclass
class PhotoTask:
    """A claimed photo and its views to analyze.

    `deadline` is in `time.monotonic` seconds, and is set when a thread starts the task.
    """

    photo: Photo
    sideviews: list[Sideview]
    deadline: float = math.inf
    abandoned: threading.Event = field(default_factory=threading.Event)


def analyze_claimed_photo(study: Study, task: PhotoTask, profile: Profile) -> list[Outcome]:
    """Return an Outcome for each view of `task`, and store the image of each that succeeded.

    Raises ModelError and UnavailableError, which are not the photo's fault.
    """
    outcomes = []
    for sideview, view in zip(task.sideviews, _cut_views(task.photo, task.sideviews), strict=True):
        try:
            if isinstance(view, Exception):
                raise view
            people, blur_regions = analyze_view(
                view, profile, sideview_id=sideview.key, perceived_sex=study.codes_perceived_sex
            )
        except ModelError, UnavailableError:
            raise
        except PhotoError as error:
            outcomes.append(Outcome(sideview, problem=str(error)))
            continue
        except Exception as error:
            logger.exception("%s: could not analyze %s", study.name, task.photo.file)
            outcomes.append(Outcome(sideview, problem=f"The analysis failed: {error!r}"))
            continue
        if task.abandoned.is_set():
            break
        outcome = Outcome(sideview, people, _describe_uncoded_people(people))
        if outcome.replaces_stored:
            save_view_image(sideview, view, blur_regions)
            sideview.width = view.width
            sideview.height = view.height
            sideview.request_counts = dict(view.request_counts) or None
        outcomes.append(outcome)
    return outcomes


def _describe_uncoded_people(people: People) -> str:
    causes = [cause for cause in people.table["problem"] if cause]
    if not causes:
        return ""
    subject = "1 person is" if len(causes) == 1 else f"{len(causes)} people are"
    return f"{subject} uncoded: {causes[0]}."


def _cut_views(photo: Photo, sideviews: list[Sideview]) -> list[View | Exception]:
    """Return the pixels of each of `sideviews`, or the exception that prevented them.

    A tilt that is estimated from the pixels is assigned to `photo`, to be saved with the results.
    """
    sphere = Sphere(**photo.sphere) if photo.sphere else None
    should_estimate = tilt.should_estimate_tilt(photo, sideviews)
    decode = decode_and_find_horizon if should_estimate else decode_for_views
    views: list[View | Exception] = []
    try:
        with media.open_original(photo.path, photo.stored) as path, _decoding_slots:
            if compute_content_digest(path) != photo.digest:
                raise PhotoError("The file has changed since it was added. Add its folder again.")
            image, sphere = decode(path, sphere)
            if photo.sphere and sphere:
                photo.sphere = photo.sphere | {"pitch": sphere.pitch, "roll": sphere.roll}
            for sideview in sideviews:
                try:
                    views.append(cut_view(image, sphere, sideview.side, photo.street_yaw))
                except Exception as error:
                    views.append(error)
    except Exception as error:
        return [error] * len(sideviews)
    return views
