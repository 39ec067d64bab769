"""Reading users, members and invitations."""

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.utils import timezone

from sidewalk_app.accounts.models import (
    INVITATION_LIFETIME,
    ApiToken,
    Invitation,
    Membership,
    Role,
    hash_secret,
)
from sidewalk_app.accounts.permissions import compute_access_level
from sidewalk_app.accounts.usernames import normalize_username
from sidewalk_app.studies.models import Study


def find_user(username: str) -> User | None:
    """Return the user whose normalized name equals that of `username`, or None."""
    normalized_username = normalize_username(username)
    if user := User.objects.filter(username=normalized_username).first():
        return user
    # `createsuperuser` stores a name without normalizing it.
    for user in User.objects.order_by("pk"):
        if normalize_username(user.username) == normalized_username:
            return user
    return None


def find_token_user(secret: str) -> User | None:
    """Return the active user who owns the API token `secret`, or None."""
    tokens = ApiToken.objects.filter(digest=hash_secret(secret), user__is_active=True)
    token = tokens.select_related("user").first()
    return token.user if token else None


def find_valid_invitation(secret: str) -> Invitation | None:
    """Return the unexpired invitation `secret`, unless its creator is no longer an admin."""
    invitation = _get_unexpired_invitations().filter(digest=hash_secret(secret)).first()
    if invitation is None or invitation.created_by is None:
        return invitation
    creator = invitation.created_by
    if invitation.user:
        return invitation if may_reset_password(creator, invitation.user) else None
    if invitation.study:
        creator_level = compute_access_level(creator, invitation.study.name)
        if creator_level < Role.ADMIN or not creator.is_active:
            return None
    return invitation


def may_reset_password(admin: User, user: User) -> bool:
    """Return whether `admin` may make a reset link for `user`.

    The link gives access to the account, so `admin` must administer each of the user's studies.
    """
    if admin.is_superuser or not admin.is_active:
        return admin.is_active
    study_names = list(user.memberships.values_list("study__name", flat=True))
    if user.is_superuser or not study_names:
        return False
    return all(compute_access_level(admin, name) >= Role.ADMIN for name in study_names)


def get_memberships(study: Study) -> QuerySet[Membership]:
    """Return the study's memberships with their users, ordered by username."""
    return study.memberships.select_related("user").order_by("user__username")


def get_open_invitations(study: Study) -> QuerySet[Invitation]:
    """Return the study's unexpired invitations with their creators, oldest first."""
    invitations = _get_unexpired_invitations().filter(study=study)
    return invitations.select_related("created_by").order_by("pk")


def _get_unexpired_invitations() -> QuerySet[Invitation]:
    return Invitation.objects.filter(created_at__gt=timezone.now() - INVITATION_LIFETIME)
