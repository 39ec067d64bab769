"""Granting access, and revoking it together with the links and tokens that would restore it.

A function that creates a token or an invitation returns its secret, which cannot be read later.
"""

import logging
import secrets
from datetime import timedelta

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from pipeline.errors import SidewalkError
from sidewalk_app.accounts.models import (
    ApiToken,
    Invitation,
    LoginAttempt,
    Membership,
    Role,
    Secret,
    hash_secret,
)
from sidewalk_app.accounts.signals import access_reduced
from sidewalk_app.studies.models import Study

logger = logging.getLogger(__name__)
MAX_LOGIN_ATTEMPTS = 5
LOGIN_ATTEMPT_WINDOW = timedelta(minutes=15)


class InvitationUsedError(SidewalkError):
    """Another request has accepted or withdrawn the invitation."""


def create_api_token(user: User, name: str) -> str:
    """Create a token that has the roles of `user`."""
    return _save_with_new_secret(ApiToken(user=user, name=name))


def revoke_api_token(user: User, token_id: int) -> None:
    """Delete the token `token_id` if `user` owns it."""
    user.tokens.filter(pk=token_id).delete()


def invite_member(
    study: Study, role: int, *, created_by: User | None = None, from_command_line: bool = False
) -> str:
    """Create an invitation that grants `role` in `study`."""
    invitation = Invitation(
        study=study, role=role, created_by=created_by, from_command_line=from_command_line
    )
    return _save_with_new_secret(invitation)


def invite_site_admin() -> str:
    """Create an invitation that makes a site admin. Only the command line offers this."""
    return _save_with_new_secret(Invitation(from_command_line=True))


def create_password_reset(user: User, *, created_by: User | None = None) -> str:
    """Create an invitation to set a new password, which replaces any earlier one for `user`."""
    Invitation.objects.filter(user=user).delete()
    invitation = Invitation(user=user, created_by=created_by, from_command_line=created_by is None)
    return _save_with_new_secret(invitation)


def build_invitation_url(secret: str) -> str:
    """Return the URL of an invitation. It is only a path if SIDEWALK_URL is unset."""
    return settings.PUBLIC_URL + reverse("invitation", args=[secret])


def withdraw_invitation(study: Study, invitation_id: int) -> None:
    """Delete the invitation `invitation_id` if it is for `study`."""
    study.invitations.filter(pk=invitation_id).delete()


@transaction.atomic
def accept_invitation(invitation: Invitation, user: User) -> None:
    """Use up `invitation`, and grant what it offers to `user`. It never lowers a role.

    `user` is saved if it is new, or if the invitation resets its password, which the caller has
    set. Raises InvitationUsedError, and then changes nothing.
    """
    deleted_count, _ = Invitation.objects.filter(pk=invitation.pk).delete()
    if not deleted_count:
        raise InvitationUsedError("The invitation has been used or withdrawn.")
    if user.pk is None:
        user.save()
    if invitation.study and invitation.role:
        _grant_role(user, invitation.study, invitation.role)
    elif invitation.user:
        save_new_password(user)
    else:
        User.objects.filter(pk=user.pk).update(is_superuser=True)
    logger.info("%r accepted an invitation", user.username)


def grant_admin_role(user: User | None, study: Study) -> None:
    """Make `user` an admin of a new study. On a site without accounts, `user` is None."""
    if user:
        Membership.objects.create(user=user, study=study, role=Role.ADMIN)


@transaction.atomic
def change_role(membership: Membership, role: int) -> None:
    """Set a member's role. A demotion also revokes what the previous role let them grant."""
    Membership.objects.filter(pk=membership.pk).update(role=role)
    if role < membership.role:
        _revoke_derived_access(membership)
        access_reduced.send(Membership, user=membership.user, study=membership.study)


@transaction.atomic
def remove_member(membership: Membership) -> None:
    """Remove a member from a study and its trials, and withdraw their invitations to them."""
    _revoke_derived_access(membership)
    membership.delete()
    access_reduced.send(Membership, user=membership.user, study=membership.study)


@transaction.atomic
def save_new_password(user: User) -> None:
    """Save the password set on `user`, and delete all that the previous one gave access to.

    That is the API tokens, the reset links and the invitations that the user created. Django
    invalidates the sessions. Failed logins are cleared, so that the new password works at once.
    """
    user.save()
    user.tokens.all().delete()
    Invitation.objects.filter(Q(user=user) | Q(created_by=user)).delete()
    LoginAttempt.objects.filter(username=user.username).delete()


def record_login_attempt(username: str, address: str) -> bool:
    """Count a login, and return False if it exceeds MAX_LOGIN_ATTEMPTS in LOGIN_ATTEMPT_WINDOW.

    Call it before checking the password, so that concurrent attempts are counted.
    """
    LoginAttempt.objects.filter(at__lt=timezone.now() - LOGIN_ATTEMPT_WINDOW).delete()
    attempt = LoginAttempt.objects.create(username=username, address=address)
    if LoginAttempt.objects.filter(username=username, address=address).count() > MAX_LOGIN_ATTEMPTS:
        attempt.delete()
        logger.warning("Too many failed logins for %r from %s", username, address)
        return False
    return True


def clear_login_attempts(username: str, address: str) -> None:
    """Reset the count of `record_login_attempt`, after a successful login."""
    LoginAttempt.objects.filter(username=username, address=address).delete()


def _save_with_new_secret(credential: Secret) -> str:
    secret = secrets.token_urlsafe(32)
    credential.digest = hash_secret(secret)
    credential.save()
    return secret


def _grant_role(user: User, study: Study, role: int) -> None:
    membership, _ = Membership.objects.get_or_create(
        user=user, study=study, defaults={"role": role}
    )
    Membership.objects.filter(pk=membership.pk, role__lt=role).update(role=role)


def _revoke_derived_access(membership: Membership) -> None:
    # A role in a study also applies to its trials, so an admin can invite to those too.
    in_trials = Q(study__trial_of=membership.study_id)
    by_member = Q(created_by=membership.user_id)
    if membership.role == Role.ADMIN:
        # Any admin may have created a link whose creator was not recorded.
        by_member |= Q(created_by=None, from_command_line=False)
    Invitation.objects.filter(Q(study=membership.study_id) | in_trials, by_member).delete()
    Membership.objects.filter(in_trials, user=membership.user_id).delete()
