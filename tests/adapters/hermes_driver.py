"""Run in Hermes's own environment: has real agents take the turns given on standard input."""

import json
import os
import sys
from concurrent.futures import wait
from urllib.parse import urlsplit

script = json.load(sys.stdin)
model = urlsplit(script["url"])


def keep_to_the_scripted_model(event, args):
    """Hermes looks up model lists and fetches helpers as it starts. A test must do neither."""
    if (
        (event == "socket.connect" and args[1] != (model.hostname, model.port))
        or (event == "socket.getaddrinfo" and args[0] != model.hostname)
        or (event == "subprocess.Popen" and "tactful.adapters.hermes.bridge" not in args[1])
    ):
        raise PermissionError(f"{event} is not part of this test")


def main():
    from run_agent import AIAgent

    for turn in script["turns"]:
        agent = AIAgent(
            base_url=script["url"],
            api_key="unused",
            model="scripted",
            quiet_mode=True,
            skip_context_files=True,
            enabled_toolsets=["memory"],
            **turn["chat"],
        )
        agent._disable_streaming = True
        agent.run_conversation(turn["said"])
        provider = agent._memory_manager.get_provider("tactful")
        agent.shutdown_memory_provider()
        wait(provider._last_turn)  # On a busy machine, shutting down may not wait that long.


if __name__ == "__main__":
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        del os.environ[name]
    sys.addaudithook(keep_to_the_scripted_model)
    main()
