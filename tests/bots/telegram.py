"""Telegram's Bot API, which the bot polls."""

import asyncio
import json
import time

from aiogram import Dispatcher
from aiogram.client.telegram import TelegramAPIServer
from aiohttp import web
from bots.platforms import BOT, Platform, Sent, numbers

SUPERGROUPS = -(10**12)


def user(id):
    return {"id": id, "is_bot": id == BOT, "first_name": f"User {id}", "username": f"user{id}"}


def chat(group, who=None):
    if group:
        return {"id": SUPERGROUPS - group, "type": "supergroup", "title": "Hikers"}
    return {"id": who, "type": "private"}


class Telegram(Platform):
    example = "telegram_bot.py"
    person = "telegram:user{}".format
    room = "telegram:{}".format

    async def start(self):
        self._updates, self._news, bots = [], asyncio.Event(), []
        url = await self.serve(web.post("/{token}/{method}", self._answer))
        self.patch.setattr(Dispatcher, "run_polling", lambda _, bot: bots.append(bot))
        self._dispatcher, self.bot = self.load_example()["dispatcher"], bots[0]
        self.bot.session.api = TelegramAPIServer.from_base(url)
        self._polling = asyncio.create_task(self._dispatcher.start_polling(self.bot, handle_signals=False))

    async def stop(self):
        await self._dispatcher.stop_polling()
        await self.runner.cleanup()

    async def _answer(self, request):
        method, given = request.match_info["method"], await request.post()
        result = user(BOT) if method == "getMe" else True
        if method == "getUpdates":
            kinds, first = json.loads(given["allowed_updates"]), int(given.get("offset", 0))
            while not (
                result := [u for u in self._updates if u["update_id"] >= first and u.keys() & {*kinds}]
            ):
                self._news.clear()
                await self._news.wait()
        elif method == "sendMessage":
            if (to := int(given["chat_id"])) in self.unreachable:
                return web.json_response(
                    {"ok": False, "error_code": 403, "description": "Forbidden"}, status=403
                )
            group, to = (SUPERGROUPS - to, None) if to < 0 else (None, to)
            quoted = json.loads(given.get("reply_parameters", "{}")).get("message_id")
            result = self._message(BOT, chat(group, to), quoted, text=given["text"])
            self.sent.append(Sent(result["message_id"], given["text"], group, to))
        elif method == "editMessageText":
            result = self.messages[int(given["message_id"])] | {"text": given["text"], "edit_date": 1}
        return web.json_response({"ok": True, "result": result})

    def emit(self, **update):
        async def add():
            self._updates.append({"update_id": next(numbers), **update})
            self._news.set()

        self.wait(add())

    def _message(self, who, where, reply_to=None, **fields):
        message = {"message_id": next(numbers), "date": int(time.time()), "chat": where, "from": user(who)}
        message |= fields | ({"reply_to_message": self.messages[reply_to]} if reply_to else {})
        self.messages[message["message_id"]] = message
        return message

    def say(self, who, text, group=None, *, addressed=False, reply_to=None, picture=False, **more):
        call = f"@user{BOT} " if addressed and group else ""
        entities = [{"type": "mention", "offset": 0, "length": len(call) - 1}] if call else []
        fields = {"text": call + text, "entities": entities}
        if picture:
            photo = [{"file_id": "a", "file_unique_id": "a", "width": 1, "height": 1}]
            fields = {"photo": photo, "caption": call + text or None, "caption_entities": entities}
        self.emit(message=(message := self._message(who, chat(group, who), reply_to, **fields | more)))
        return message["message_id"]

    def replay(self, id):
        self.emit(message=self.messages[id])

    def edit(self, id, text):
        self.emit(edited_message=self.messages[id] | {"text": text, "edit_date": int(time.time())})

    def delete(self, id):
        """Telegram tells a bot of no deletion, so only its own can be followed."""
        self.wait(self.bot.delete_message(self.messages[id]["chat"]["id"], id))

    def move(self, group, who, *, inside, announced=True):
        old, new = ({"user": user(who), "status": one} for one in ("left", "member")[:: 1 if inside else -1])
        change = {"chat": chat(group), "from": user(who), "date": int(time.time())}
        if announced:
            self.emit(chat_member=change | {"old_chat_member": old, "new_chat_member": new})

    def disconnect(self):
        self.wait(self._dispatcher.stop_polling())

    def reconnect(self):
        async def poll():
            self._polling = asyncio.create_task(
                self._dispatcher.start_polling(self.bot, handle_signals=False)
            )

        self._updates.clear()
        self.wait(poll())
