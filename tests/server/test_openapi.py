import re

import schemathesis
from hypothesis import HealthCheck, Phase, assume, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode, checks

from tactful.http.routes import ROUTES


def test_the_reference_shows_every_route_and_loads_nothing_from_elsewhere(server):
    nobody = server.http()
    page = nobody.get("/docs").text
    assert all(f'id="{route.title}"' in page for route in ROUTES)
    links = set(re.findall(r'(?:href|src)="([^"]*)"', page))
    assert all(f'id="{link[1:]}"' in page for link in links if link.startswith("#"))
    files = {link for link in links if not link.startswith(("#", "data:"))}
    assert {link: nobody.get(f"/{link}").status_code for link in files} == {
        "docs/style.css": 200,
        "openapi.json": 200,
    }


def test_generated_requests_get_only_documented_answers(model_server):
    """Not on the shared server, since these requests may publish and erase anything."""
    schema = schemathesis.openapi.from_dict(model_server.http().get("/openapi.json").json())
    schema.validate()
    headers = {"Authorization": f"Bearer {model_server.token('fuzzer', host=True)}"}
    wanted = [
        checks.not_a_server_error,
        checks.status_code_conformance,
        checks.content_type_conformance,
        checks.response_schema_conformance,
    ]
    # Left out: with a made-up path, they would read this machine's own files.
    reading_files = ["store_connect_source", "store_discover_sources"]
    for found in schema.exclude(operation_id=reading_files).get_all_operations():
        operation = found.ok()

        @settings(max_examples=4, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
        @given(st.one_of(operation.as_strategy(generation_mode=mode) for mode in GenerationMode))
        def exercise(case):
            assume(len(str(case.query)) < 20_000)  # Uvicorn itself refuses a very long request line.
            case.call_and_validate(base_url=model_server.url, headers=headers, checks=wanted)

        exercise()
