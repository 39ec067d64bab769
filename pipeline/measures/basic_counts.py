"""The basic counts as measures: people per view and shares, by stance, group and seat."""

from dataclasses import dataclass

from pipeline.measures.stances import SEAT_COLUMNS, STANCES

# Counts of people that are derived from a tally.
KNOWN_SEAT = "known_seat"
OTHER_NOT_STANDING = "other_not_standing"
# The two parts of the paper's activity `other`, which pages show apart.
OTHER_PARTS = ("only_standing", OTHER_NOT_STANDING)


@dataclass(frozen=True)
class BasicMeasure:
    """The sum of the count `numerator` over that of `denominator`, or over views if that is None.

    `known` counts the people whose codes decide it. It is unknown, not zero, in a spatial unit that
    has people of whom none has a known stance, or sitters of whom none has a known seat.
    """

    numerator: str
    denominator: str | None
    known: str

    @property
    def is_share(self) -> bool:
        """Whether the measure is a fraction from 0 to 1."""
        return self.denominator is not None


def _define_measures(
    columns: tuple[str, ...], denominator: str, known: str
) -> dict[str, BasicMeasure]:
    measures = {}
    for column in columns:
        measures[f"{column}_count"] = BasicMeasure(column, None, known)
        measures[f"{column}_share"] = BasicMeasure(column, denominator, known)
    return measures


MAIN_COLUMNS = (*STANCES, "in_group")
# Tables give intervals for these, and only values for SEAT_MEASURES.
MAIN_MEASURES = {
    **_define_measures(STANCES, "count", "known_stance"),
    **_define_measures(("in_group",), "count", "count"),
}
SEAT_MEASURES = _define_measures(SEAT_COLUMNS, KNOWN_SEAT, KNOWN_SEAT)
BASIC_MEASURES = MAIN_MEASURES | SEAT_MEASURES
