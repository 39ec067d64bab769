"""Query parameters, request bodies and pagination, for every endpoint."""

from collections.abc import Callable
from typing import Any

from rest_framework import exceptions, serializers
from rest_framework.request import Request

from pipeline.errors import SidewalkError


class QuerySerializer(serializers.Serializer):
    """Query parameters. An unknown one is an error, since ignoring it would give wrong numbers."""

    @classmethod
    def parse(cls, parameters: Any) -> dict[str, Any]:
        """Return the validated values of `parameters`, a QueryDict or a dict.

        An empty parameter counts as absent, and the values of a repeated one are joined by commas.
        Raises DRF's ValidationError.
        """
        if hasattr(parameters, "lists"):
            parameters = {name: ",".join(values) for name, values in parameters.lists()}
        data = {name: value for name, value in parameters.items() if value not in ("", None)}
        serializer = cls(data=data)
        if unknown_names := parameters.keys() - serializer.fields.keys():
            message = f"There is no such parameter. Parameters: {', '.join(serializer.fields)}."
            raise exceptions.ValidationError({name: [message] for name in unknown_names})
        serializer.is_valid(raise_exception=True)
        return dict(serializer.validated_data)


class CommaListField(serializers.CharField):
    """An optional tuple of comma-separated values: `length` if set, each validated by `child`."""

    def __init__(self, child: serializers.Field, length: int | None = None, **options: Any) -> None:
        self.child = child
        self.length = length
        super().__init__(required=False, **options)

    def to_internal_value(self, data: Any) -> Any:
        values = str(data).split(",")
        if self.length and len(values) != self.length:
            raise exceptions.ValidationError(f"Give {self.length} values, separated by commas.")
        return tuple(self.child.run_validation(value.strip()) for value in values)


class ParsedField(serializers.CharField):
    """Text that `parse` converts. A SidewalkError from `parse` is a validation error."""

    def __init__(self, parse: Callable[[str], Any], **options: Any) -> None:
        self.parse = parse
        super().__init__(**options)

    def run_validation(self, *data: Any) -> Any:
        text = super().run_validation(*data)
        try:
            return self.parse(text)
        except SidewalkError as error:
            raise exceptions.ValidationError(str(error)) from error


class ChoiceField(serializers.ChoiceField):
    """A choice whose error message lists the valid values."""

    def fail(self, key: str, **details: Any) -> Any:
        choices = ", ".join(map(str, self.choices))
        raise exceptions.ValidationError(f"{details.get('input')!r} is not one of {choices}.")


class PaginationSerializer(QuerySerializer):
    """The page of a list: at most `limit` rows, after skipping `offset` rows."""

    limit = serializers.IntegerField(min_value=1, max_value=20_000, default=500)
    offset = serializers.IntegerField(min_value=0, max_value=10**9, default=0)


def validate_body(serializer_class: Any, request: Request) -> dict[str, Any]:
    """Return the validated data of the request's body. Raises DRF's ValidationError."""
    serializer = serializer_class(data=request.data)
    serializer.is_valid(raise_exception=True)
    return dict(serializer.validated_data)


def build_pagination(request: Request, query: dict[str, Any], count: int) -> dict[str, Any]:
    """Return `count`, the length of the whole list, and the URLs of the adjacent pages or None."""
    offset = query["offset"]
    limit = query.get("limit") or count
    return {
        "count": count,
        "next": _build_page_url(request, offset + limit) if offset + limit < count else None,
        "previous": _build_page_url(request, max(offset - limit, 0)) if offset else None,
    }


def get_page_slice(query: dict[str, Any]) -> slice:
    """Return the rows that `query` selects. Without a `limit`, that is all from `offset` on."""
    offset = query["offset"]
    if "limit" not in query:
        return slice(offset, None)
    return slice(offset, offset + query["limit"])


def format_validation_errors(error: exceptions.ValidationError) -> list[str]:
    """Return one message for each invalid parameter."""
    details: Any = error.detail
    if isinstance(details, list):
        return [str(message) for message in details]
    return [f"{name}: {' '.join(messages)}" for name, messages in details.items()]


def _build_page_url(request: Request, offset: int) -> str:
    parameters = request.query_params.copy()
    parameters["offset"] = str(offset)
    return request.build_absolute_uri("?" + parameters.urlencode())
