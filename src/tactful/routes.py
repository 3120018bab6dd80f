"""The HTTP API: which request makes which call. The server and the remote client both follow this table."""

from tactful.bearer import Bearer
from tactful.store import Store
from tactful.view import View
from tactful.wire import Route

_GRANTEE = {"person": "grantee"}

ROUTES = [
    Route("POST /v1/observations", View, "observe", status=201),
    Route("POST /v1/memories", View, "remember", status=201),
    Route("POST /v1/memories:batch", View, "remember_many", "memories", status=201),
    Route("GET /v1/requests/{request_id}", View, "receipt"),
    Route("POST /v1/recall", View, "recall", "hits"),
    Route("POST /v1/context", View, "context", "context"),
    Route("GET /v1/memories", View, "list", "memories"),
    Route("POST /v1/memories:get", View, "get_many", "memories"),
    Route("GET /v1/memories/{id}", View, "get"),
    Route("PATCH /v1/memories/{id}", View, "update"),
    Route("DELETE /v1/memories/{id}", View, "forget", status=204),
    Route("GET /v1/memories/{id}/history", View, "history", "revisions"),
    Route("PUT /v1/memories/{id}/grants/{grantee}", View, "share", renamed=_GRANTEE),
    Route("DELETE /v1/memories/{id}/grants/{grantee}", View, "revoke", renamed=_GRANTEE),
    Route("GET /v1/recent", View, "recent", "memories"),
    Route("GET /v1/stats", View, "stats"),
    Route("POST /v1/cleanup", View, "cleanup"),
    Route("GET /v1/token", Bearer, "whoami"),
    Route("GET /v1/rooms", Store, "rooms", "rooms"),
    Route("GET /v1/rooms/{id}", Store, "room"),
    Route("PATCH /v1/rooms/{id}", Store, "set_room"),
    Route("PUT /v1/rooms/{room}/members/{person}", Store, "join", status=204),
    Route("DELETE /v1/rooms/{room}/members/{person}", Store, "leave", status=204),
    Route("DELETE /v1/people/{person}", Store, "erase"),
    Route("POST /v1/tokens", Store, "create_token", status=201),
    Route("GET /v1/tokens", Store, "tokens", "tokens"),
    Route("GET /v1/tokens/{id}", Store, "token"),
    Route("DELETE /v1/tokens/{id}", Store, "revoke_token"),
    Route("POST /v1/imports", Store, "import_upload", personal=True, upload="import_history"),
    Route("GET /v1/sources", Store, "sources", "sources", personal=True),
    Route("POST /v1/sources", Store, "connect_source", status=201),
    Route("GET /v1/sources:discover", Store, "discover_sources", "sources"),
    Route("POST /v1/sources:sync", Store, "sync_sources", "synced", personal=True),
    Route("DELETE /v1/sources/{source}", Store, "disconnect_source", personal=True),
    Route("POST /v1/space/cleanup", Store, "cleanup"),
    Route("GET /v1/audit", Store, "audit", "events"),
    Route("GET /v1/space/health", Store, "health"),
    Route("GET /v1/space/metrics", Store, "metrics"),
    Route("GET /v1/space/check", Store, "check", "problems"),
]
