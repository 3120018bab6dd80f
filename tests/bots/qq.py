"""A OneBot 11 client, which connects to the bot's WebSocket."""

import asyncio
import time

import aiohttp
import nonebot
import uvicorn
from bots.platforms import BOT, Platform, Sent, numbers


class QQ(Platform):
    example = "qq_bot.py"
    person = "qq:{}".format
    room = "qq-group:{}".format

    async def start(self):
        self.unlisted, self.refuses = set(), set()
        self.patch.setenv("LOG_LEVEL", "WARNING")
        self.patch.setattr(nonebot, "run", lambda: None)
        self.load_example()
        config = uvicorn.Config(nonebot.get_asgi(), "127.0.0.1", 0, log_config=None)
        self._server = uvicorn.Server(config)
        self._serving = asyncio.create_task(self._server.serve())
        while not self._server.started:
            await asyncio.sleep(0.005)
        self._session = aiohttp.ClientSession()
        await self._connect()

    async def stop(self):
        await self._session.close()
        self._server.should_exit = True
        await self._serving

    async def _connect(self):
        port = self._server.servers[0].sockets[0].getsockname()[1]
        url = f"ws://127.0.0.1:{port}/onebot/v11/ws"
        self._socket = await self._session.ws_connect(url, headers={"X-Self-ID": str(BOT)})
        self._answering = asyncio.create_task(self._answer())

    async def _answer(self):
        async for frame in self._socket:
            call = frame.json()
            self.calls[call["action"]] += 1
            data = None if call["action"] in self.refuses else self._result(call["action"], call["params"])
            status = (
                {"status": "ok", "retcode": 0} if data is not None else {"status": "failed", "retcode": 100}
            )
            await self._socket.send_json({**status, "data": data, "echo": call["echo"]})

    def _result(self, action, given):
        members = [BOT, *self.groups.get(given.get("group_id"), ())]
        if action == "get_group_member_list":
            return [{"user_id": id} for id in members if id not in self.unlisted]
        if action == "get_group_info":
            return {"group_name": "Hikers", "member_count": len(members)}
        if action == "get_msg":
            return {"real_id": 0, **self.messages[given["message_id"]]}
        message, group, to = given["message"], given.get("group_id"), given.get("user_id")
        if not group and to in self.unreachable:
            return None
        text = message if isinstance(message, str) else "".join(one["data"]["text"] for one in message)
        sent = Sent(self._event(BOT, [{"type": "text", "data": {"text": text}}], group)["message_id"], text)
        sent.group, sent.to = group, None if group else to
        self.sent.append(sent)
        return {"message_id": sent.id}

    def emit(self, post_type, **fields):
        event = {"time": int(time.time()), "self_id": BOT, "post_type": post_type, **fields}
        self.wait(self._socket.send_json(event))

    def _event(self, who, segments, group):
        kind = {"message_type": "group", "group_id": group} if group else {"message_type": "private"}
        event = {"time": int(time.time()), "message_id": next(numbers), "user_id": who, "message": segments}
        event |= {"sub_type": "normal", "raw_message": "", "font": 0, **kind}
        event["sender"] = {"user_id": who, "nickname": f"User {who}"}
        self.messages[event["message_id"]] = event
        return event

    def say(self, who, text, group=None, *, addressed=False, reply_to=None, picture=False, **more):
        segments = [
            *([{"type": "reply", "data": {"id": str(reply_to)}}] if reply_to else ()),
            *([{"type": "at", "data": {"qq": str(BOT)}}] if addressed and group else ()),
            *([{"type": "image", "data": {"file": "a.png", "summary": "[动画表情]"}}] if picture else ()),
            {"type": "text", "data": {"text": text}},
        ]
        self.emit("message", **(event := self._event(who, segments, group)), **more)
        return event["message_id"]

    def replay(self, id):
        self.emit("message", **self.messages[id])

    def delete(self, id):
        message = self.messages[id]
        group = {"group_id": message["group_id"], "operator_id": BOT} if "group_id" in message else {}
        kind = "group_recall" if group else "friend_recall"
        self.emit("notice", notice_type=kind, user_id=message["user_id"], message_id=id, **group)

    def move(self, group, who, *, inside, announced=True):
        self.groups[group].append(who) if inside else self.groups[group].remove(who)
        if announced:
            kind = "group_increase" if inside else "group_decrease"
            self.emit("notice", notice_type=kind, sub_type="", group_id=group, user_id=who, operator_id=who)

    def disconnect(self):
        self.wait(self._socket.close())
        while nonebot.get_bots():
            time.sleep(0.005)

    def reconnect(self):
        self.wait(self._connect())
