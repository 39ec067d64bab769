"""The template tag that says how far a study can be trusted."""

from django import template

from sidewalk_app.annotation import trust

register = template.Library()
register.simple_tag(trust.describe_trust, name="describe_trust")
