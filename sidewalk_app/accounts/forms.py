"""The forms for logging in, signing up, API tokens and a study's members."""

from typing import Any

from django import forms
from django.contrib.auth.forms import AuthenticationForm, UserCreationForm
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError

from sidewalk_app.accounts import selectors, services
from sidewalk_app.accounts.models import Role
from sidewalk_app.accounts.rate_limits import get_client_address
from sidewalk_app.accounts.usernames import normalize_username
from sidewalk_app.studies.models import Study

# Labels are stored under the username, in a column of this length.
MAX_USERNAME_LENGTH = 60
# The length of LoginAttempt.username.
_MAX_ATTEMPT_USERNAME_LENGTH = 150
_MAX_ID = 2**62


class RateLimitedLoginForm(AuthenticationForm):
    """Ignores the username's case, and limits failures for each username and client address."""

    def clean(self) -> dict[str, Any]:
        assert self.request
        entered_username = self.cleaned_data.get("username", "")
        if user := selectors.find_user(entered_username):
            username = user.username
        else:
            username = normalize_username(entered_username)[:_MAX_ATTEMPT_USERNAME_LENGTH]
        self.cleaned_data["username"] = username
        address = get_client_address(self.request)
        if not services.record_login_attempt(username, address):
            raise ValidationError("Too many wrong passwords. Try again in 15 minutes.")
        cleaned_data = super().clean()
        if self.user_cache:
            services.clear_login_attempts(username, address)
        return cleaned_data


class SignUpForm(UserCreationForm):
    """Stores the username in its normalized form."""

    def clean_username(self) -> str:
        username = normalize_username(self.cleaned_data["username"])
        if len(username) > MAX_USERNAME_LENGTH:
            raise ValidationError(f"A name has at most {MAX_USERNAME_LENGTH} characters.")
        if selectors.find_user(username):
            raise ValidationError("A user with that username already exists.")
        return username


class ApiTokenForm(forms.Form):
    """The name of a new API token."""

    name = forms.CharField(
        label="What it is for",
        max_length=100,
        required=False,
        error_messages={"max_length": "Use at most %(limit_value)d characters."},
    )

    def clean_name(self) -> str:
        return self.cleaned_data["name"] or "Token"


class RoleField(forms.TypedChoiceField):
    """The value of a Role, by default VIEWER."""

    def __init__(self) -> None:
        super().__init__(
            choices=Role.choices,
            coerce=int,
            required=False,
            error_messages={"invalid_choice": "Choose one of the listed roles."},
        )

    def clean(self, value: Any) -> int:
        return super().clean(value) or Role.VIEWER


class InvitationForm(forms.Form):
    """The role that a new invitation grants."""

    role = RoleField()


class MemberActionForm(forms.Form):
    """An action on the membership or, for "withdraw", the invitation with the primary key `id`.

    Unless the action is "withdraw", `cleaned_data["membership"]` is the membership, or None if it
    no longer exists.
    """

    action = forms.ChoiceField(
        choices=[(name, name) for name in ("change", "remove", "reset", "withdraw")],
        error_messages=dict.fromkeys(("required", "invalid_choice"), "Use one of the buttons."),
    )
    id = forms.IntegerField(min_value=0, max_value=_MAX_ID)
    role = RoleField()

    def __init__(self, data: Any, *, study: Study, account: User | None) -> None:
        super().__init__(data)
        self._study = study
        self._account = account

    def clean(self) -> dict[str, Any]:
        if self.errors or self.cleaned_data["action"] == "withdraw":
            return self.cleaned_data
        memberships = selectors.get_memberships(self._study)
        membership = memberships.filter(pk=self.cleaned_data["id"]).first()
        if membership and membership.user == self._account:
            raise ValidationError("Ask another admin to change your own role.")
        is_reset = self.cleaned_data["action"] == "reset"
        if membership and is_reset and not self._may_reset_password(membership.user):
            raise ValidationError(
                f"{membership.user.username} has access beyond your studies, so only a site admin "
                "can make their reset link."
            )
        return self.cleaned_data | {"membership": membership}

    def _may_reset_password(self, user: User) -> bool:
        return self._account is not None and selectors.may_reset_password(self._account, user)
