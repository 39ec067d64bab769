"""Logging in, accepting an invitation, the user's own account, and a study's members."""

import re
from typing import Any

from django.contrib import auth, messages
from django.contrib.auth import views as auth_views
from django.contrib.auth.forms import PasswordChangeForm, SetPasswordForm
from django.forms import BaseForm
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache

from sidewalk_app.accounts import selectors, services
from sidewalk_app.accounts.forms import (
    ApiTokenForm,
    InvitationForm,
    MemberActionForm,
    RateLimitedLoginForm,
    SignUpForm,
)
from sidewalk_app.accounts.models import Role
from sidewalk_app.accounts.one_time_secrets import redirect_with_secret, render_with_secret
from sidewalk_app.accounts.permissions import get_account
from sidewalk_app.studies.models import Study

PASSWORD_CHANGED_MESSAGE = (
    "Your password is changed. Your earlier API tokens and links no longer work."
)
# The value of a token's Revoke button, which has the token's id.
_REVOKE_ACTION = re.compile(r"revoke ([0-9]{1,18})")


class LoginView(auth_views.LoginView):
    """Django's login page, with a limit on failed attempts."""

    template_name = "accounts/login.html"
    form_class = RateLimitedLoginForm

    def form_invalid(self, form: Any) -> HttpResponse:
        return self.render_to_response(self.get_context_data(form=form), status=400)


@never_cache
def accept_invitation(request: HttpRequest, secret: str) -> HttpResponse:
    """Show the invitation `secret`. A POST accepts it and logs its user in."""
    invitation = selectors.find_valid_invitation(secret)
    if not invitation:
        return render(request, "accounts/invitation.html", status=404)
    user = get_account(request)
    form: SetPasswordForm | SignUpForm | None = None
    if invitation.user:
        form = SetPasswordForm(invitation.user, request.POST or None)
    elif not user:
        form = SignUpForm(request.POST or None)
    if request.method != "POST" or (form and not form.is_valid()):
        context = {"invitation": invitation, "form": form}
        return render(request, "accounts/invitation.html", context, status=_get_status(form))

    if form:
        user = form.save(commit=False)
    assert user
    try:
        services.accept_invitation(invitation, user)
    except services.InvitationUsedError:
        raise Http404 from None
    auth.login(request, user)
    if invitation.user:
        messages.info(request, PASSWORD_CHANGED_MESSAGE)
    return redirect(invitation.study or "studies")


@never_cache
def manage_account(request: HttpRequest) -> HttpResponse:
    """Show the user's account. A POST changes the password, or creates or revokes an API token."""
    user = get_account(request)
    if not user:
        return redirect("studies")
    action = request.POST.get("action", "")
    password_form = PasswordChangeForm(user, request.POST if action == "password" else None)
    token_form = ApiTokenForm(request.POST if action == "token" else None)
    if password_form.is_valid():
        services.save_new_password(password_form.save(commit=False))
        auth.update_session_auth_hash(request, user)
        messages.info(request, PASSWORD_CHANGED_MESSAGE)
        return redirect("account")
    if token_form.is_valid():
        secret = services.create_api_token(user, token_form.cleaned_data["name"])
        return redirect_with_secret(request, {"secret": secret})
    if match := _REVOKE_ACTION.fullmatch(action):
        services.revoke_api_token(user, int(match[1]))
    context = {
        "password_form": password_form,
        "token_form": token_form,
        "tokens": user.tokens.all(),
    }
    status = _get_status(password_form, token_form)
    return render_with_secret(request, "accounts/account.html", context, status)


@never_cache
def manage_members(request: HttpRequest, name: str) -> HttpResponse:
    """List the members and invitations of the study `name`. A POST adds or changes one."""
    study = get_object_or_404(Study, name=name)
    account = get_account(request)
    invitation_form = InvitationForm()
    action_form = None
    if request.POST.get("action") == "invite":
        invitation_form = InvitationForm(request.POST)
        if invitation_form.is_valid():
            role = invitation_form.cleaned_data["role"]
            secret = services.invite_member(study, role, created_by=account)
            return redirect_with_secret(request, {"link": _build_link(request, secret)})
    elif request.method == "POST":
        action_form = MemberActionForm(request.POST, study=study, account=account)
        if action_form.is_valid():
            return _apply_member_action(request, study, action_form.cleaned_data)
    context = {
        "study": study,
        "invitation_form": invitation_form,
        "action_form": action_form,
        "roles": Role.choices,
        "memberships": selectors.get_memberships(study),
        "invitations": selectors.get_open_invitations(study),
    }
    status = _get_status(invitation_form, action_form)
    return render_with_secret(request, "accounts/members.html", context, status)


def _apply_member_action(request: HttpRequest, study: Study, data: dict[str, Any]) -> HttpResponse:
    """Apply `data`, the cleaned data of a MemberActionForm, and redirect to the same page."""
    membership = data.get("membership")
    if data["action"] == "withdraw":
        services.withdraw_invitation(study, data["id"])
    elif not membership:
        messages.info(request, "That person is no longer a member.")
    elif data["action"] == "change":
        services.change_role(membership, data["role"])
        messages.info(request, f"The role of {membership.user.username} is saved.")
    elif data["action"] == "reset":
        secret = services.create_password_reset(membership.user, created_by=get_account(request))
        values = {"link": _build_link(request, secret), "reset_username": membership.user.username}
        return redirect_with_secret(request, values)
    else:
        services.remove_member(membership)
        messages.info(request, f"{membership.user.username} is removed from this study.")
    return redirect("members", study.name)


def _build_link(request: HttpRequest, secret: str) -> str:
    return request.build_absolute_uri(services.build_invitation_url(secret))


def _get_status(*forms: BaseForm | None) -> int:
    """Return the HTTP status of a page that shows `forms`: 400 if any has errors."""
    has_errors = any(form.errors for form in forms if form is not None)
    return 400 if has_errors else 200
