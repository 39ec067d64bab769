"""Panoramax: open imagery, with no key."""

from typing import Any

import orjson
import requests

from pipeline import config
from pipeline.errors import GoneError, PhotoError, SourceError
from pipeline.imagery.sources.base import (
    Box,
    Candidate,
    Source,
    parse_candidates,
    parse_epoch_seconds,
    parse_finite_number,
    splits_on_timeout,
)
from pipeline.imagery.sources.client import ProviderClient, parse_json_object

FEDERATION_URL = "https://api.panoramax.xyz/api"


class Panoramax(Source):
    """Searches the STAC API of the Panoramax federation, or of one configured instance."""

    # The server accepts up to 10,000, which would be a response of 50 MB.
    result_limit = 2000

    def __init__(self) -> None:
        super().__init__()
        base_url = config.get_panoramax_url() or FEDERATION_URL
        self._client = ProviderClient(base_url, self.monitor, requests_per_second=200)

    def search(self, box: Box) -> list[Candidate | None]:
        """Return up to `result_limit` photos in `box`."""
        query = {"bbox": ",".join(map(repr, box)), "limit": self.result_limit}
        url = f"{self._client.base_url}/search"
        if splits_on_timeout(box):
            response = self._client.get(
                url, query, get_status=_get_search_status, retry_timeouts=False
            )
        else:
            response = self._client.get(url, query)
        return self._parse_features(response)

    def download(self, key: str, download_reference: str) -> tuple[bytes, dict[str, Any]]:
        """Return the full-size file. `download_reference` holds its URL and metadata overrides."""
        overrides = orjson.loads(download_reference)
        url = overrides.pop("link")
        response = self._client.get(url) if url else None
        if response is None or not response.ok:
            # The URL may have expired, or the photo may have been withdrawn.
            response = self._client.get(self._request_image_url(key))
        if not response.ok:
            error_class = GoneError if response.status_code in (404, 410) else PhotoError
            raise error_class(f"Panoramax does not serve its picture ({response.status_code}).")
        return response.content, overrides

    def _request_image_url(self, key: str) -> str:
        response = self._client.get(f"{self._client.base_url}/search", {"ids": key})
        candidates = [] if response.status_code == 404 else self._parse_features(response)
        matches = [candidate for candidate in candidates if candidate and candidate.key == key]
        if not matches:
            raise GoneError("Panoramax no longer has it.")
        url = orjson.loads(matches[0].ticket)["link"]
        if not url:
            raise PhotoError("Panoramax gives no link to its full-size picture.")
        return url

    def _parse_features(self, response: requests.Response) -> list[Candidate | None]:
        if response.status_code in (401, 403):
            raise SourceError(
                f"{self._client.base_url} refuses the request ({response.status_code}). The "
                "instance may be private, or it or a proxy may be blocking this network."
            )
        features = parse_json_object(response).get("features")
        if not isinstance(features, list):
            raise SourceError(
                f"{self._client.base_url} does not answer as Panoramax does "
                f"({response.status_code}). SIDEWALK_PANORAMAX_URL should end in /api."
            )
        return parse_candidates(self._parse_candidate, features)

    def _parse_candidate(self, feature: dict[str, Any]) -> Candidate:
        properties = feature["properties"]
        lon, lat, *_ = feature["geometry"]["coordinates"]
        lens = properties.get("pers:interior_orientation") or {}
        is_pano = lens.get("field_of_view") == 360
        # `pers:yaw` is ignored: it is described as an offset, but often repeats the compass
        # heading. The neighbors in the sequence give the direction of travel instead.
        azimuth = parse_finite_number(properties.get("view:azimuth"))
        assets = feature.get("assets") or {}
        download_reference = {"link": (assets.get("hd") or {}).get("href")}
        margins = [parse_finite_number(margin) for margin in lens.get("visible_area") or ()]
        if is_pano and _is_valid_crop(margins):
            download_reference["margins"] = margins
        producers = [provider.get("name") for provider in feature.get("providers") or ()]
        return Candidate(
            key=str(feature["id"]),
            lat=float(lat),
            lon=float(lon),
            seconds=parse_epoch_seconds(properties.get("datetime")),
            is_pano=is_pano,
            heading=None if azimuth is None else azimuth % 360,
            pitch=parse_finite_number(properties.get("pers:pitch")),
            roll=parse_finite_number(properties.get("pers:roll")),
            sequence=str(feature.get("collection") or ""),
            credit=str(properties.get("geovisio:producer") or next(filter(None, producers), "")),
            license=str(properties.get("license") or ""),
            size=parse_finite_number(properties.get("original_file:size")),
            ticket=orjson.dumps(download_reference).decode(),
        )


def _is_valid_crop(margins: list[float | None]) -> bool:
    """Return whether `margins` are four non-negative numbers, not all of them 0."""
    is_valid = all(margin is not None and margin >= 0 for margin in margins)
    return len(margins) == 4 and is_valid and any(margins)


def _get_search_status(response: requests.Response) -> int:
    """Map 500 to a timeout: the database cancels a search that takes over 30 seconds."""
    return 504 if response.status_code == 500 else response.status_code
