"""Invitations, reset links and API tokens stop working with the access that they came from."""

import re

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.test import Client

from sidewalk_app.accounts.models import Membership, Role, hash_secret
from sidewalk_app.studies.models import Study
from tests.support.accounts import PASSWORD

MEMBERS_URL = "/studies/s/members/"
NEW_PASSWORD = dict.fromkeys(("new_password1", "new_password2"), PASSWORD * 2)


def create_invitation(client, study_name="s"):
    form = {"action": "invite", "role": Role.ADMIN}
    return client.post(f"/studies/{study_name}/members/", form, follow=True).context["link"]


def update_member(client, username, action, role=Role.VIEWER):
    membership = Membership.objects.get(user__username=username, study__name="s")
    client.post(MEMBERS_URL, {"action": action, "id": membership.pk, "role": role})


def create_token_client(client):
    secret = client.post("/account/", {"action": "token"}, follow=True).context["secret"]
    return Client(headers={"Authorization": f"Bearer {secret}"})


@pytest.mark.parametrize(("action", "expected_roles"), [("remove", []), ("change", [Role.ANALYST])])
def test_a_former_admin_cannot_return_through_their_link(action, expected_roles, create_member):
    ana = create_member("ana", Role.ADMIN)
    ben = create_member("ben", Role.ADMIN)
    link = create_invitation(ben)
    update_member(ana, "ben", action, Role.ANALYST)
    assert ben.post(link).status_code == 404
    memberships = Membership.objects.filter(user__username="ben")
    assert [membership.role for membership in memberships] == expected_roles
    assert not ana.get(MEMBERS_URL).context["invitations"]


def test_a_removal_keeps_other_links(create_member, sidewalk):
    ana = create_member("ana", Role.ADMIN)
    ben = create_member("ben", Role.ADMIN)
    other_study = Study.objects.create(name="other")
    Membership.objects.create(
        user=User.objects.get(username="ben"), study=other_study, role=Role.ADMIN
    )
    links = [create_invitation(ana), create_invitation(ben, "other")]
    links.append(sidewalk("invite", "--study", "s").strip())
    update_member(ana, "ben", "remove")
    assert [Client().get(link).status_code for link in links] == [200, 200, 200]


def test_saving_an_unchanged_role_keeps_the_links(create_member):
    ana = create_member("ana", Role.ADMIN)
    ben = create_member("ben", Role.ADMIN)
    link = create_invitation(ben)
    update_member(ana, "ben", "change", Role.ADMIN)
    assert Client().get(link).status_code == 200


def test_a_removal_covers_the_studys_trials(create_member, study):
    ana = create_member("ana", Role.ADMIN)
    ben = create_member("ben", Role.ADMIN)
    Study.objects.create(name="trial", trial_of=study)
    ben.post(create_invitation(ben, "trial"))
    link = create_invitation(ben, "trial")
    update_member(ana, "ben", "remove")
    assert ben.post(link).status_code == 404
    assert ben.get("/api/studies/trial/").status_code == 404


def test_a_link_requires_that_its_creator_is_still_an_admin(create_member):
    link = create_invitation(create_member("ben", Role.ADMIN))
    Membership.objects.all().delete()
    assert Client().get(link).status_code == 404


def test_the_list_shows_who_created_each_link(create_member, sidewalk):
    create_invitation(create_member("ben", Role.ADMIN))
    sidewalk("invite", "--study", "s")
    page = create_member("ana", Role.ADMIN).get(MEMBERS_URL).text
    assert re.search(r"by ben\s*</th>", page)
    assert re.search(r"on the command line\s*</th>", page)


def test_a_link_from_an_earlier_release_works_until_an_admin_is_removed(create_member, study):
    ana = create_member("ana", Role.ADMIN)
    create_member("ben", Role.ADMIN)
    state = MigrationExecutor(connection).migrate([("accounts", "0001_initial")])
    try:
        state.apps.get_model("accounts", "Invitation").objects.create(
            digest=hash_secret("old"), study_id=study.pk, role=Role.ADMIN
        )
    finally:
        executor = MigrationExecutor(connection)
        executor.migrate(executor.loader.graph.leaf_nodes("accounts"))
    assert Client().get("/invitations/old/").status_code == 200
    assert "by an unknown admin" in ana.get(MEMBERS_URL).text
    update_member(ana, "ben", "remove")
    assert Client().get("/invitations/old/").status_code == 404


@pytest.mark.parametrize("method", ["reset link", "account page"])
def test_a_new_password_revokes_tokens_and_links(method, create_member, sidewalk):
    ana = create_member("ana", Role.ADMIN)
    ben = create_member("ben", Role.ADMIN)
    ana_token = create_token_client(ana)
    ben_token = create_token_client(ben)
    invitation_link = create_invitation(ana)
    older_reset_link = sidewalk("invite", "--reset", "ana").strip()
    if method == "reset link":
        ana.post(sidewalk("invite", "--reset", "ana").strip(), NEW_PASSWORD)
    else:
        ana.post("/account/", {"action": "password", "old_password": PASSWORD} | NEW_PASSWORD)
    assert ana_token.get("/api/studies/").status_code == 401
    assert Client().get(older_reset_link).status_code == 404
    assert Client().get(invitation_link).status_code == 404
    assert ana.get("/api/studies/").status_code == 200
    assert ben_token.get("/api/studies/").status_code == 200


def test_a_reset_link_replaces_the_previous_one(create_member, sidewalk):
    create_member("ana", Role.VIEWER)
    links = [sidewalk("invite", "--reset", "ana").strip() for _ in range(2)]
    assert [Client().get(link).status_code for link in links] == [404, 200]
