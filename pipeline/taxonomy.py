"""The codebook. Prompts, table columns, forms and legends derive from it."""

from dataclasses import dataclass

UNCLEAR = "unclear"
LIST_SEPARATOR = "|"


@dataclass(frozen=True)
class Dimension:
    """One observable property of a person.

    `values` maps each value to a description of how it looks. If `multiple` is true, a code is any
    number of values, joined by LIST_SEPARATOR.
    """

    name: str
    values: dict[str, str]
    multiple: bool = False


_DIMENSIONS = (
    Dimension(
        "validity",
        {
            "person": "a real person outdoors",
            "depiction": "a poster, statue or mannequin of a person",
            "reflection": "a person's reflection in glass",
            "enclosed": "a person inside a vehicle or behind a window",
            "photographer": "the arm or helmet of whoever carries the camera",
            "not_person": "a pole, sign, bin or other object",
        },
    ),
    Dimension(
        "posture",
        {
            "walking": "a person walking",
            "running": "a person running",
            "standing": "a person standing",
            "leaning": "a person leaning on something",
            "crouching": "a person crouching",
            "sitting": "a person sitting",
            "lying": "a person lying down",
            "carried": "a person being carried",
        },
    ),
    Dimension(
        "locomotion",
        {
            "moving": "a person walking or riding along",
            "stationary": "a person standing or sitting still",
        },
    ),
    Dimension(
        "conveyance",
        {
            "none": "a person with no vehicle",
            "bicycle": "a person riding a bicycle",
            "scooter": "a person on a kick scooter, skates or a skateboard",
            "motorcycle": "a person riding a motorcycle",
            "wheelchair": "a person in a wheelchair",
            "stroller": "a child riding in a stroller",
        },
    ),
    Dimension(
        "support_surface",
        {
            "none": "a person on their feet or on a vehicle",
            "bench": "a person sitting on a bench",
            "chair": "a person sitting on a chair",
            "steps": "a person sitting on steps",
            "ledge": "a person sitting on a ledge",
            "wall": "a person leaning against a wall",
            "ground": "a person sitting on the ground",
        },
    ),
    Dimension(
        "age_group",
        {
            "infant": "a baby",
            "child": "a young child",
            "adult": "an adult",
            "older_adult": "an elderly person",
        },
    ),
    Dimension(
        "objects",
        {
            "goods_for_sale": "a street vendor with goods for sale",
            "instrument": "a person playing a musical instrument",
            "tools": "a worker using tools",
            "food_or_drink": "a person holding food or a drink",
            "dog": "a person with a dog",
            "pushed_stroller": "a person pushing a stroller",
            "pushed_wheelchair": "a person pushing someone in a wheelchair",
            "phone": "a person using a mobile phone",
            "sports_gear": "a person with sports gear",
            "shopping_bag": "a person carrying a shopping bag",
            "luggage": "a person pulling a suitcase",
            "cane": "a person with a walking cane",
            "walker": "a person using a walking frame",
        },
        multiple=True,
    ),
    Dimension(
        "attention",
        {
            "ahead": "a person looking ahead",
            "companion": "a person looking at a companion",
            "held_object": "a person looking at something in their hands",
            "storefront": "a person looking into a shop window",
            "roadway": "a person looking at the traffic",
        },
    ),
    Dimension(
        "zone",
        {
            "sidewalk": "a person on a sidewalk",
            "roadway": "a person in the road",
            "crosswalk": "a person on a striped crosswalk",
            "building_entrance": "a person in the entrance of a building",
            "transit_stop": "a person at a bus or tram stop",
            "outdoor_dining": "a person at an outdoor cafe table",
            "plaza_or_park": "a person in a plaza or park",
        },
    ),
    Dimension("perceived_sex", {"female": "a woman or girl", "male": "a man or boy"}),
)
DIMENSIONS = {dimension.name: dimension for dimension in _DIMENSIONS}
# No part of the codebook: the small coder predicts it only as evidence for the pair judge.
FACING = Dimension(
    "facing",
    {
        "toward": "a person facing the camera",
        "away": "a person seen from behind",
        "left": "a person facing the left of the image",
        "right": "a person facing the right of the image",
    },
)
HEAD_DIMENSIONS = DIMENSIONS | {FACING.name: FACING}

# The column of a table of people that holds each dimension's code, and the inverse mapping. The
# coder's own locomotion has a name of its own, because the column `locomotion` is the group's.
CODE_COLUMNS = {name: name for name in DIMENSIONS} | {"locomotion": "coded_locomotion"}
CODE_DIMENSIONS = {column: name for name, column in CODE_COLUMNS.items()}

# The frequent values of each dimension. Any other is rare: the small coder needs more confidence
# to give it, and a benchmark samples it more densely.
COMMON_VALUES = {
    "validity": ("person",),
    "posture": ("walking", "standing", "sitting"),
    "locomotion": ("moving", "stationary"),
    "conveyance": ("none",),
    "support_surface": ("none",),
    "age_group": ("adult",),
    "attention": ("ahead",),
    "zone": ("sidewalk", "roadway"),
}

COUNTED_VALIDITY = ("person", UNCLEAR)
UPRIGHT = ("walking", "running", "standing")
NON_UPRIGHT = ("leaning", "crouching", "sitting", "lying")
SEATED = ("sitting", "lying")
NO_RIDER = ("none", UNCLEAR)

ACTIVITIES = (
    "vending",
    "performing",
    "working",
    "eating_drinking",
    "dog_walking",
    "caregiving",
    "using_phone",
    "exercising",
    "shopping",
    "chatting",
    "resting",
    "passing",
    "other",
)
CONTEXT_FLAGS = (
    "crosswalk",
    "building_entrance",
    "transit_stop",
    "outdoor_dining",
    "plaza_or_park",
)
VULNERABLE_FLAGS = ("infant", "child", "wheelchair_user", "walker_user", "older_adult")
FLAGS = CONTEXT_FLAGS + VULNERABLE_FLAGS
ENTROPY_BINS = ACTIVITIES + CONTEXT_FLAGS

PERIODS = (
    "weekday_midday",
    "weekday_evening",
    "weekend_midday",
    "weekend_evening",
    "other",
    "unknown",
)
SIDES = ("left", "right", "flat")
BOX = ["x1", "y1", "x2", "y2"]


def get_dimension_names(*, perceived_sex: bool = False) -> list[str]:
    """Return the dimensions that a study codes. Perceived sex is left out unless requested."""
    return [name for name in DIMENSIONS if perceived_sex or name != "perceived_sex"]
