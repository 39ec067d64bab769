"""The module that the supervisor runs. Its argument is a comma-separated list of queues."""

import sys

import django

from sidewalk_app.core.garbage_collection import pause_garbage_collection

if __name__ == "__main__":
    with pause_garbage_collection():
        django.setup()
        # Models cannot be imported before django.setup().
        from sidewalk_app.operations.worker_process import run_worker

    run_worker(sys.argv[1].split(","))
