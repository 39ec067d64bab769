"""`recompute` repairs any stored result, and writes only the views that need it."""

import pandas as pd

from sidewalk_app.studies.models import Behavior, Flag, Group, Sideview


def test_recompute_rewrites_exactly_the_views_that_differ(sidewalk, table):
    sidewalk("simulate", "--study", "s", "--views", 60)
    expected_persons = table("persons")
    expected_views = table("sideviews")
    behaviors = {row.person.sideview_id: row for row in Behavior.objects.select_related("person")}
    view_pks = sorted(behaviors)[:5]
    first, second, third, fourth, fifth = (behaviors[pk] for pk in view_pks)
    Behavior.objects.filter(pk=first.pk).update(dwelling_weight=7)
    Group.objects.filter(pk=second.group_id).update(locomotion="flying")
    Flag.objects.create(person=third.person, name="walker_user")
    fourth.delete()
    fifth_view = fifth.person.sideview
    Sideview.objects.filter(pk=fifth_view.pk).update(tally=bytes(len(fifth_view.tally)))

    sidewalk("recompute", "--study", "s")
    rewritten = Sideview.objects.filter(revision__gt=fifth_view.revision)
    assert sorted(rewritten.values_list("pk", flat=True)) == view_pks
    pd.testing.assert_frame_equal(table("persons"), expected_persons)
    pd.testing.assert_frame_equal(table("sideviews"), expected_views)

    Group.objects.create(sideview=fifth_view, key="empty", size=1, locomotion="moving")
    sidewalk("recompute", "--study", "s")
    assert not Group.objects.filter(key="empty").exists()
