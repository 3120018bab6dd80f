"""Does one job of the hook: through the store's server if one runs, and otherwise by itself."""

import json
import os
import sys
import threading
from contextlib import suppress

from tactful.adapters import launching, relay
from tactful.errors import Error

# Time enough to download the model. What is cut short is done by the next sync.
_LIFETIME_SECONDS = 600


def _answer(message: relay.Message) -> None:
    with suppress(OSError):  # The hook has stopped waiting.
        sys.stdout.write(json.dumps(message) + "\n")
        sys.stdout.flush()


def _work(request: relay.Message) -> None:
    settings = launching.load_settings()
    remote = launching.is_remote(settings)
    if not remote:
        answer = relay.ask(settings, {**request, "person": os.environ.get("TACTFUL_AS") or "local"})
        if answer is not None:
            _answer(answer)
            return
    store, person = launching.open_store(settings, background=False)
    with store:
        _answer(relay.perform(store, {**request, "person": person}))
        if "transcript" in request and settings.background and not remote:
            store.dream()  # With no server, nothing else would learn from the new turns.


def main() -> None:
    limit = threading.Timer(_LIFETIME_SECONDS, os._exit, [1])
    limit.daemon = True
    limit.start()
    try:
        _work(json.load(sys.stdin))
    except Error as error:
        _answer({"error": str(error)})


if __name__ == "__main__":
    main()
