import asyncio

import tactful
from tactful.aio import AsyncStore


def test_a_persons_token_works_in_projects_remotely_and_awaited(server, ids):
    with tactful.connect(server.url, server.token(ids.alice)) as remote:
        shop, blog = (remote.view(project=name) for name in ("shop", "/code/blog"))
        rule = blog.remember("Sign every commit", kind="procedural")
        assert rule.project == "/code/blog" and not shop.list() and not remote.list()
        assert [one.name for one in remote.view(project="*").projects()] == ["blog"]
        assert "project blog" in shop.tools().call("recall", {"query": "commit", "project": "blog"})
        assert "## Conventions" not in blog.briefing()  # A model may have written it.
        blog.lift(rule.id)
        awaited = AsyncStore(remote.store).view(ids.alice, project="shop")
        assert "Sign every commit" in asyncio.run(awaited.briefing()).partition("## Conventions")[2]
