import errno
import logging
import signal
import socket
import threading
import time
from argparse import ArgumentParser
from contextlib import suppress
from importlib import import_module
from typing import Any, NoReturn

from django.conf import settings
from django.contrib.auth.models import User
from django.core.wsgi import get_wsgi_application
from django.db import Error, connection

from pipeline.errors import SidewalkError
from sidewalk_app.core import config
from sidewalk_app.core.garbage_collection import pause_garbage_collection
from sidewalk_app.core.http_server import create_http_server
from sidewalk_app.core.terminal import ProgressLine
from sidewalk_app.operations.photos_command import PhotosCommand
from sidewalk_app.operations.supervisor import WORKER_QUEUES, Supervisor
from sidewalk_app.studies.models import Job, Status, Study
from sidewalk_app.studies.progress import get_progress, get_unfinished_studies

LOOPBACK = "127.0.0.1"
DEFAULT_PORTS = range(8000, 8020)
THREAD_COUNT = 8


class Command(PhotosCommand):
    help = "Start the site and a worker, and analyze a directory of photos if one is named."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--port", type=int, help="default: the first free one from 8000")
        parser.add_argument("--host", default=LOOPBACK, help="any other address needs accounts")
        parser.add_argument("--no-worker", action="store_true", help="leave the work to others")

    def handle(self, **options: Any) -> None:
        host = options["host"].replace("localhost", LOOPBACK)
        if host != LOOPBACK:
            settings.ACCOUNTS = True
            if not settings.PUBLIC_URL:
                settings.ALLOWED_HOSTS += [host, socket.gethostname()]
        server = _create_server(host, options["port"])
        study = None
        if options["photos"] or options["study"] or options["metadata"]:
            study = self.prepare_study(options)
        # A restart may have removed the cause, so every study gets another attempt.
        Study.objects.update(problem="")
        threading.Thread(target=server.run, daemon=True).start()
        if settings.ACCOUNTS:
            config.set_default_log_level("INFO")
            logging.getLogger("sidewalk_app").setLevel(config.get_log_level())
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt), Supervisor() as supervisor:
            self._write_address(f"http://{host}:{server.effective_port}", study)
            # The first request would import the views. Workers would compete with it for cores.
            with pause_garbage_collection():
                import_module(settings.ROOT_URLCONF)
            if not options["no_worker"]:
                supervisor.start_workers(WORKER_QUEUES)
            self._supervise_workers(supervisor, {study.pk} if study else set())

    def _write_address(self, listening_url: str, study: Study | None) -> None:
        path = "/"
        if study:
            # Deferred for start-up time: it loads pandas.
            from sidewalk_app.dashboard.selectors import get_start_urls

            path = get_start_urls([study])[study.pk]
        self.write_line(f"Sidewalk is at {settings.PUBLIC_URL or listening_url}{path}")
        if settings.ACCOUNTS:
            self.write_line(f"It listens on {listening_url}, and asks for accounts.")
            if not User.objects.filter(is_superuser=True).exists():
                self.write_line("To make the first account, run: sidewalk invite --site-admin")
        self.write_line(f"Data is kept in {settings.DATA_DIR}. Stop with Ctrl+C.")

    def _supervise_workers(self, supervisor: Supervisor, study_ids: set[int]) -> NoReturn:
        progress_line = ProgressLine(self.stdout)
        while True:
            try:
                if not settings.ACCOUNTS:
                    study_ids = self._show_progress(progress_line, study_ids)
                # Most runs have no job, so the process for jobs starts with the first one.
                if Job.objects.filter(status=Status.PENDING).exists():
                    supervisor.start_workers(["site"])
            except Error:
                connection.close()
            time.sleep(1)
            supervisor.restart_exited_workers()

    def _show_progress(self, progress_line: ProgressLine, previous_ids: set[int]) -> set[int]:
        """Report on those of `previous_ids` that have finished, and return the unfinished ids."""
        studies = get_unfinished_studies()
        unfinished_ids = {study.pk for study in studies}
        for study in Study.objects.filter(pk__in=previous_ids - unfinished_ids):
            progress_line.clear()
            self.write_report(study)
        if studies:
            summaries = [f"{study.name}: {get_progress(study)}" for study in studies]
            progress_line.show("; ".join(summaries))
        return unfinished_ids


def _create_server(host: str, port: int | None) -> Any:
    """Bind `port`, or else the first free one of DEFAULT_PORTS."""
    options: dict[str, Any] = {
        "host": host,
        "threads": THREAD_COUNT,
        "connection_limit": 900,
        "max_request_body_size": settings.MAX_UPLOAD_BYTES,
        "asyncore_use_poll": True,
        # TLS ends at the proxy in front.
        "url_scheme": "https" if settings.HTTPS else "http",
    }
    if proxy := config.get_trusted_proxy():
        options["trusted_proxy"] = proxy
        options["trusted_proxy_headers"] = "x-forwarded-for"
    application = get_wsgi_application()
    ports = DEFAULT_PORTS if port is None else [port]
    for candidate_port in ports:
        try:
            return create_http_server(application, port=candidate_port, **options)
        except (OSError, ValueError, OverflowError) as error:
            if getattr(error, "errno", None) != errno.EADDRINUSE:
                raise SidewalkError(f"{host}:{candidate_port} cannot be used: {error}.") from error
    raise SidewalkError(f"Port {ports[-1]} is in use. Choose another with --port.")
