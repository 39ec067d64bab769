"""The forms of the account and members pages, and the number of queries that these pages run."""

import pytest
from django.contrib.auth.models import User

from sidewalk_app.accounts import services
from sidewalk_app.accounts.models import ApiToken, Invitation, Membership, Role
from tests.support.accounts import PASSWORD

MEMBERS_URL = "/studies/s/members/"


@pytest.fixture
def admin(create_member):
    return create_member("ana", Role.ADMIN)


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ({"action": "invite", "role": 5}, "Choose one of the listed roles."),
        ({"action": "change", "id": 1, "role": 5}, "Choose one of the listed roles."),
        ({"action": "promote", "id": 1}, "Use one of the buttons."),
        ({"action": "withdraw", "id": "first"}, "Enter a whole number."),
    ],
)
def test_an_invalid_value_returns_the_members_page(form, message, admin):
    response = admin.post(MEMBERS_URL, form)
    assert response.status_code == 400
    assert "Invite someone" in response.text
    assert message in response.text
    assert not Invitation.objects.exists()


@pytest.mark.parametrize("action", ["change", "remove"])
def test_an_admin_cannot_change_their_own_membership(action, admin):
    response = admin.post(MEMBERS_URL, {"action": action, "id": Membership.objects.get().pk})
    assert response.status_code == 400
    assert "Ask another admin" in response.text
    assert Membership.objects.get().role == Role.ADMIN


def test_an_admin_withdraws_an_invitation(admin):
    admin.post(MEMBERS_URL, {"action": "invite"})
    admin.post(MEMBERS_URL, {"action": "withdraw", "id": Invitation.objects.get().pk})
    assert not Invitation.objects.exists()


def test_an_overlong_token_name_is_returned_with_a_message(admin):
    name = "x" * 101
    response = admin.post("/account/", {"action": "token", "name": name}, follow=True)
    assert response.status_code == 400
    assert f'value="{name}"' in response.text
    assert "Use at most 100 characters." in response.text
    assert not ApiToken.objects.exists()


def test_a_user_cannot_revoke_another_users_token(admin):
    services.create_api_token(User.objects.create_user("ben"), "script")
    admin.post("/account/", {"action": f"revoke {ApiToken.objects.get().pk}"})
    assert ApiToken.objects.exists()


def test_a_failed_login_keeps_the_username(study, client):
    response = client.post("/login/", {"username": "Ben", "password": PASSWORD})
    assert response.status_code == 400
    assert 'value="Ben"' in response.text


@pytest.mark.parametrize("row_count", [1, 10])
def test_the_members_page_runs_a_constant_number_of_queries(
    row_count, admin, study, django_assert_num_queries
):
    for index in range(row_count):
        user = User.objects.create(username=f"member-{index}")
        Membership.objects.create(user=user, study=study, role=Role.ADMIN)
        services.invite_member(study, Role.VIEWER, created_by=user)
    with django_assert_num_queries(6):
        response = admin.get(MEMBERS_URL)
    assert response.text.count('value="withdraw"') == row_count
