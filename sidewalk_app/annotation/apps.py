"""The configuration of the annotation app."""

from collections.abc import Collection, Iterable

from django.apps import AppConfig

from sidewalk_app.accounts.signals import access_reduced


class AnnotationConfig(AppConfig):
    """Registers the benchmarks' images, the photo copies that they read, and a signal receiver."""

    name = "sidewalk_app.annotation"

    def ready(self) -> None:
        # These import models, which Django loads after this module.
        from sidewalk_app.annotation.receivers import release_revoked_holds
        from sidewalk_app.studies import storage_registry

        access_reduced.connect(release_revoked_holds)
        storage_registry.register_directory("benchmarks", self.get_model("Benchmark"))
        storage_registry.register_photo_references(self._find_item_digests)

    def _find_item_digests(
        self, study_ids: Collection[int], digests: Collection[str]
    ) -> Iterable[str]:
        items = self.get_model("Item")._default_manager.filter(
            benchmark__study__in=study_ids, photo_digest__in=digests
        )
        return items.values_list("photo_digest", flat=True)
