"""The codes that follow from a one-key answer. `person` is a row of `People.table`."""

from typing import Any

from pipeline.taxonomy import NO_RIDER, NON_UPRIGHT, SEATED, UNCLEAR

_MOVING_POSTURES = ("walking", "running")
_STATIONARY_POSTURES = ("standing", *NON_UPRIGHT)


def get_pose(person: dict[Any, Any]) -> str:
    """Return the key of POSES that the person's own codes give, whatever their group does."""
    if person["posture"] in SEATED and person["conveyance"] in NO_RIDER:
        return "seated"
    return person["coded_locomotion"] or UNCLEAR


def build_pose_codes(pose: str, person: dict[Any, Any]) -> dict[str, str]:
    """Return the codes by column that give `person` the `pose`, and that agree with each other."""
    if pose == "seated":
        return {"posture": "sitting", "coded_locomotion": "stationary", "conveyance": "none"}
    codes = {"coded_locomotion": pose}
    posture = person["posture"]
    if person["conveyance"] not in NO_RIDER or posture == "carried":
        return codes
    if pose == UNCLEAR:
        return codes | {"posture": UNCLEAR}
    if pose == "moving" and posture not in _MOVING_POSTURES:
        return codes | {"posture": "walking", "support_surface": "none"}
    if pose == "stationary" and posture not in ("standing", "leaning", "crouching"):
        return codes | {"posture": "standing", "support_surface": "none"}
    return codes


def build_implied_codes(column: str, code: str, person: dict[Any, Any]) -> dict[str, str]:
    """Return `code` by `column`, with the other codes that would otherwise contradict it."""
    codes = {column: code}
    if code == UNCLEAR or person["conveyance"] not in NO_RIDER:
        return codes
    if column == "coded_locomotion":
        is_still_seated = code == "stationary" and get_pose(person) == "seated"
        return codes if is_still_seated else build_pose_codes(code, person)
    if column == "conveyance" and code not in NO_RIDER and get_pose(person) == "seated":
        # They were coded stationary only because they were taken for a sitter.
        return codes | {"coded_locomotion": "moving", "support_surface": "none"}
    if column != "posture":
        return codes
    if code in _MOVING_POSTURES:
        codes["coded_locomotion"] = "moving"
    elif code in _STATIONARY_POSTURES:
        codes["coded_locomotion"] = "stationary"
    if code not in NON_UPRIGHT:
        codes["support_surface"] = "none"
    return codes
