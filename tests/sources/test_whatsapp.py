from datetime import UTC, datetime

import pytest
from sources.histories import kept, skips, texts, write

from tactful.errors import InvalidInput
from tactful.sources.records import Reason


def chat(tmp_path, *dates):
    return write(tmp_path / "chat.txt", "".join(f"{date}, 10:00 - Ana: Hi\n" for date in dates))


@pytest.mark.parametrize(
    "header",
    [
        "21/09/2026, 15:13 - ",
        "9/21/26, 3:13\u202fPM - ",
        "09/21/2026, 03:13\xa0p.\xa0m. - ",
        "21.09.26 15.13 - ",
        "2026-09-21, 3:13 p.m. - ",
        "2026/9/21 下午3:13 - ",
        "2026. 9. 21. 오후 3:13 - ",
        "\u200f٢١\u200f/٩\u200f/٢٠٢٦، ٣:١٣ م - ",
        "\u200e[21/09/2026, 15:13:00] ",
        "[21.9.2026 klo 15.13.00] ~\u202f",
        "[15:13, 21/09/2026] ",
    ],
)
def test_every_layout_gives_the_same_message(tmp_path, header):
    (message,) = kept(write(tmp_path / "a.txt", f"{header}\u202aAna\u202c: Note: flat\n\nSmall.\n"))
    assert (message.speaker.name, message.text) == ("Ana", "Note: flat\n\nSmall.")
    assert message.at == datetime(2026, 9, 21, 15, 13, tzinfo=UTC)


@pytest.mark.parametrize(
    ("clock", "hour"), [("12:05 AM", 0), ("12:05 PM", 12), ("凌晨12:05", 0), ("中午12:05", 12)]
)
def test_twelve_oclock(tmp_path, clock, hour):
    assert kept(write(tmp_path / "a.txt", f"21/09/2026 {clock} - Ana: Hi"))[0].at.hour == hour


def test_dates_that_read_both_ways_are_refused_until_the_order_is_given(tmp_path):
    path = chat(tmp_path, "01/02/26", "03/04/26")
    with pytest.raises(InvalidInput, match="--date-order") as refusal:
        kept(path)
    assert refusal.value.code == "ambiguous_dates"
    assert [kept(path, date_order=order)[0].at.month for order in ("dmy", "mdy")] == [2, 1]


@pytest.mark.parametrize(
    ("dates", "month"),
    [
        (["01/02/26", "13/02/26"], 2),
        (["01/02/26", "01/13/26"], 1),
        (["12/01/26", "01/02/26"], 1),
        (["03/03/26"], 3),
    ],
)
def test_a_field_above_twelve_or_the_sequence_settles_the_order(tmp_path, dates, month):
    assert kept(chat(tmp_path, *dates))[0].at.month == month


def test_an_impossible_date_is_reported_and_the_rest_goes_on(tmp_path):
    path = chat(tmp_path, "21/02/2026", "31/02/2026", "01/03/2026")
    assert len(kept(path)) == 2
    assert [(skip.reason, skip.place) for skip in skips(path)] == [(Reason.BROKEN, f"{path}, line 2")]


def test_android_notices_and_placeholders_are_not_speech(tmp_path):
    bodies = [
        'Ana created group "Move: Porto"',
        "Ana: <Media omitted>",
        "Ana: <省略影音内容>",
        "Ana: This message was deleted",
        "Ana: IMG-1.jpg (file attached)\nThe kitchen",
        "Bo: Nice <This message was edited>",
        "Bo: She wrote:\n[20/09/2026, 09:00:00] Cy: pasted",
    ]
    path = write(
        tmp_path / "WhatsApp Chat with Move.txt", "".join(f"21/09/2026, 15:13 - {b}\n" for b in bodies)
    )
    assert texts(path) == ["The kitchen", "Nice", "She wrote:\n[20/09/2026, 09:00:00] Cy: pasted"]
    assert (kept(path)[0].conversation.title, kept(path)[0].conversation.is_group) == ("Move", True)


def test_ios_notices_under_the_chats_name_are_not_speech(tmp_path):
    bodies = ["Move: \u200eAna added Bo", "Ana: \u200eimage omitted", "Ana: The hall \u200e<attached: 1.jpg>"]
    assert texts(write(tmp_path / "_chat.txt", "".join(f"[21/09/26, 15:13:00] {b}\n" for b in bodies))) == [
        "The hall"
    ]


def test_a_later_export_that_starts_later_keeps_the_keys(tmp_path):
    earlier = kept(chat(tmp_path, "19/09/2026", "20/09/2026", "21/09/2026"))
    later = kept(chat(tmp_path, "9/20/26", "9/21/26", "9/22/26"))
    assert (later[0].alias, later[1].key) == (earlier[1].alias, earlier[2].key)


def test_a_programs_log_is_not_a_chat(tmp_path):
    with pytest.raises(InvalidInput, match="no known format"):
        kept(write(tmp_path / "agent.log", "[2026-09-21 15:13:00] INFO: started\n"))


@pytest.mark.parametrize("name", ['Robert "Bob" Li', "老王“大哥”", "Hotel INFO"])
def test_an_odd_name_is_still_a_sender(tmp_path, name):
    lines = ["Ana: Hi", f"{name}: I land at 6", 'Ana hat den Betreff zu "Trip: Porto" geändert']
    path = write(tmp_path / "a.txt", "".join(f"21/09/2026, 15:13 - {line}\n" for line in lines))
    assert [(one.speaker.name, one.text) for one in kept(path)] == [("Ana", "Hi"), (name, "I land at 6")]


def test_lines_that_only_look_like_a_header_or_a_placeholder_stay_in_their_message(tmp_path):
    said = "trip:\n22/09/2026 10:00 - Flight: TP123\nnull\nbring passports"
    path = write(tmp_path / "a.txt", f"21/09/2026, 15:15 - Ana: {said}\n21/09/2026, 15:16 - Ana: null\n")
    assert texts(path) == [said]


@pytest.mark.parametrize("mark", ["", "\u200e", "Die Küche \u200e"])
@pytest.mark.parametrize(
    "placeholder",
    [
        "Bild weggelassen",
        "imagen omitida",
        "image absente",
        "imagem ocultada",
        "<Без медиафайлов>",
        "图像已省略",
    ],
)
def test_placeholders_in_other_languages_are_not_speech(tmp_path, mark, placeholder):
    lines = ["Ana: Hallo", f"Bo: {mark}{placeholder}"]
    path = write(tmp_path / "_chat.txt", "".join(f"[21.09.26, 15:13:00] {line}\n" for line in lines))
    assert texts(path) == ["Hallo", *["Die Küche"] * (len(mark) > 1)]


def test_an_ios_message_that_starts_with_a_mark_is_kept_and_changes_no_other_key(tmp_path):
    def export(*lines):
        return write(tmp_path / "_chat.txt", "".join(f"[21/09/26, 15:13:00] {line}\n" for line in lines))

    notices = [
        "Move: \u200eQualcosa è cambiato",
        "Bo: \u200eBo left",
        "Ana: \u200eMissed voice call, Tap to call back",
    ]
    before = kept(export(*notices, "Ana: Hi", "Cy: Bye"))
    after = kept(export(*notices, "Ana: Hi", "Bo: \u200e@Ana I added salt and left", "Cy: Bye"))
    assert [one.text for one in after] == ["Hi", "@Ana I added salt and left", "Bye"]
    assert [one.keys for one in after[::2]] == [one.keys for one in before]
