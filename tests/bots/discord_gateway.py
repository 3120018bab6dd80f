"""Discord's gateway and HTTP API. Each group is a server with one channel of the same id."""

import asyncio
import json
from datetime import UTC, datetime

import discord
import yarl
from aiohttp import web
from bots.platforms import BOT, Platform, Sent, eventually, numbers

VIEW, MANAGE_THREADS = 1 << 10, 1 << 34
DIRECT = 10**6
"""A direct channel's id is this, plus its person's."""


def user(id):
    return {"id": str(id), "username": f"user{id}", "discriminator": "0", "avatar": None, "bot": id == BOT}


def reply(body, status=200):
    """discord.py reads JSON only under this very content type."""
    return web.Response(body=json.dumps(body), status=status, headers={"Content-Type": "application/json"})


class Discord(Platform):
    example = "discord_bot.py"
    person = "discord:{}".format
    room = "discord-channel:{}".format

    async def start(self):
        self.roles, self.threads, self._guilds, self._open = {}, {}, {}, asyncio.Event()
        self._open.set()
        url = await self.serve(web.get("/", self._gateway), web.route("*", "/api/{path:.*}", self._api))
        self._url = url.replace("http", "ws")
        self.patch.setattr(discord.http.Route, "BASE", f"{url}/api")
        self.patch.setattr(discord.gateway.DiscordWebSocket, "DEFAULT_GATEWAY", yarl.URL(self._url))
        self.patch.setattr(discord.Client, "run", lambda *_: None)
        self.patch.setattr(discord.Client, "before_identify_hook", lambda *_, **__: asyncio.sleep(0))
        self.client = self.load_example()["client"]
        self.client._connection.guild_ready_timeout = 0.05
        await self.client.login("token")
        self._running = asyncio.create_task(self.client.connect())
        await self.client.wait_until_ready()

    async def stop(self):
        await self.client.close()
        await self.runner.cleanup()

    async def _gateway(self, request):
        await self._open.wait()
        await (socket := web.WebSocketResponse()).prepare(request)
        self._socket = socket
        await socket.send_json({"op": 10, "d": {"heartbeat_interval": 600_000}})
        async for frame in socket:
            op, given = frame.json()["op"], frame.json()["d"]
            if op == 2:
                session = {"session_id": "s", "resume_gateway_url": self._url, "user": user(BOT)}
                await self._send(
                    "READY", session | {"guilds": [{"id": id, "unavailable": True} for id in self.groups]}
                )
                for id in self.groups:
                    await self._send("GUILD_CREATE", self._guild(id) | {"unavailable": False})
            elif op == 8:
                self.calls["members"] += 1
                members = [self._member(one) for one in (BOT, *self.groups[int(given["guild_id"])])]
                chunk = {"members": members, "chunk_index": 0, "chunk_count": 1, "nonce": given["nonce"]}
                await self._send("GUILD_MEMBERS_CHUNK", chunk | {"guild_id": given["guild_id"]})
        return socket

    async def _send(self, name, data):
        await self._socket.send_json({"op": 0, "t": name, "s": next(numbers), "d": data})

    def emit(self, name, data):
        self.wait(self._send(name, data))

    async def _api(self, request):
        match request.method, request.match_info["path"].split("/"):
            case "GET", ["users", "@me"]:
                return reply(user(BOT))
            case "GET", ["oauth2", *_]:
                about = dict.fromkeys(("name", "description", "icon", "verify_key"), "")
                return reply(
                    about | {"id": BOT, "bot_public": 0, "bot_require_code_grant": 0, "owner": user(1)}
                )
            case "POST", ["users", "@me", "channels"]:
                to = int((await request.json())["recipient_id"])
                return reply({"id": DIRECT + to, "type": 1, "recipients": [user(to)]})
            case "GET", ["channels", id, "thread-members"]:
                joined = {"id": id, "join_timestamp": None, "flags": 0}
                return reply([joined | {"user_id": who} for who in self.threads[int(id)]])
            case "POST", ["channels", id, "messages"]:
                return await self._post(int(id), await request.json())
        return reply({}, 404)

    async def _post(self, channel, given):
        group, to = (None, channel - DIRECT) if channel > DIRECT else (channel, None)
        if to in self.unreachable:
            return reply({"code": 50007, "message": "Cannot send messages to this user"}, 403)
        quoted = given.get("message_reference", {}).get("message_id")
        message = self._message(BOT, channel, given["content"], quoted and int(quoted))
        await self._send("MESSAGE_CREATE", message)
        self.sent.append(Sent(message["id"], given["content"], group, to))
        return reply(message)

    def _member(self, id):
        return {"user": user(id), "roles": self.roles.get(id, []), "joined_at": None, "flags": 0}

    def _guild(self, id):
        about = {"id": id, "name": "Hikers", "owner_id": 1, "member_count": len(self.groups[id]) + 1}
        return about | {
            "roles": [self.role(id, VIEW)],
            "channels": [self.channel(id, id)],
            "members": [self._member(BOT)],
        }

    def role(self, id, permissions):
        return {"id": id, "name": "role", "permissions": str(permissions), "colors": {"primary_color": 0}}

    def channel(self, guild, id, overwrites=(), type=0):
        self._guilds[id] = guild
        return {
            "id": id,
            "guild_id": guild,
            "type": type,
            "name": "general",
            "position": 0,
            "permission_overwrites": [*overwrites],
        }

    def thread(self, guild, *members, private):
        self._guilds[id := next(numbers)], self.threads[id] = guild, list(members)
        about = {"archived": False, "auto_archive_duration": 60, "archive_timestamp": "2026-01-01T00:00:00Z"}
        thread = {"id": id, "guild_id": guild, "parent_id": guild, "owner_id": members[0], "name": "thread"}
        thread |= {
            "type": 12 if private else 11,
            "message_count": 0,
            "member_count": 1,
            "thread_metadata": about,
        }
        self.emit("THREAD_CREATE", thread)
        return id

    def group(self, *members):
        self.emit("GUILD_CREATE", self._guild(id := super().group(*members)))
        eventually(lambda: (guild := self.client.get_guild(id)) and guild.chunked)
        return id

    def _message(self, who, channel, text, reply_to=None, **fields):
        id = discord.utils.time_snowflake(datetime.now(UTC)) + next(numbers)
        message = {"id": id, "channel_id": channel, "author": user(who), "content": text, "type": 0}
        message |= {"edited_timestamp": None, "tts": False, "pinned": False, "mention_everyone": False}
        message |= {"attachments": [], "embeds": [], "mentions": [], **fields}
        if channel < DIRECT:
            message |= {"guild_id": self._guilds[channel], "member": self._member(who)}
        if reply_to:
            message["message_reference"] = {"message_id": reply_to, "channel_id": channel}
            message |= {"type": 19, "referenced_message": self.messages[reply_to]}
        self.messages[id] = message
        return message

    def say(self, who, text, group=None, *, addressed=False, reply_to=None, picture=False, **more):
        if addressed and group:
            text, more["mentions"] = f"<@{BOT}> {text}", [user(BOT)]
        if picture:
            more["sticker_items"] = [{"id": 1, "name": "wave", "format_type": 1}]
        self.emit(
            "MESSAGE_CREATE", message := self._message(who, group or DIRECT + who, text, reply_to, **more)
        )
        return message["id"]

    def replay(self, id):
        self.emit("MESSAGE_CREATE", self.messages[id])

    def edit(self, id, text):
        edit = {"content": text, "edited_timestamp": datetime.now(UTC).isoformat()}
        self.emit("MESSAGE_UPDATE", self.messages[id] | edit)

    def delete(self, id):
        self.emit("MESSAGE_DELETE", {k: v for k, v in self.messages[id].items() if k.endswith("id")})

    def move(self, group, who, *, inside, announced=True):
        self.groups[group].append(who) if inside else self.groups[group].remove(who)
        if announced:
            self.emit(
                "GUILD_MEMBER_ADD" if inside else "GUILD_MEMBER_REMOVE",
                self._member(who) | {"guild_id": group},
            )

    def give_role(self, group, who, role):
        self.roles[who] = [role]
        self.emit("GUILD_MEMBER_UPDATE", self._member(who) | {"guild_id": group})

    def disconnect(self):
        """The session cannot be resumed, so what happens meanwhile is never told."""
        self._open.clear()
        self.wait(self._socket.send_json({"op": 9, "d": False}))

    def reconnect(self):
        async def let_in():
            self._open.set()
            await self.client.wait_for("ready")

        self.wait(let_in())
