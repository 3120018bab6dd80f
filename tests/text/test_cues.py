import pytest

from tactful.text.cues import asks_for_discretion, asks_to_be_remembered, fold


def split(rows):
    return [cell.strip() for row in rows.strip().splitlines() for cell in row.split("|")]


DISCREET = """
Keep this between us | just between you and me, I quit | This stays between us | don’t tell Bob
Please don't mention this to anyone
off the record | keep it to yourself | please keep my diagnosis private | don't let my boss know
this is confidential
I'd rather you didn't tell Bob | Nobody else should know | pls dont tell mom | I don't want anyone to know
for your eyes only
别告诉别人 | 替我保密 | 不要外传 | 不要告訴任何人 | 这事别跟我妈说 | 这件事就我们俩知道 | 别让老板知道
千万别说出去 | 别在群里说 | 机密：下月裁员 | 这个别发到其他群 | 不要把这件事说给别人听
私下说一句，他要被开了
Keep my diagnosis private please | Keep the layoffs confidential | Please don't share my number
CONFIDENTIAL - Q3 is down | This should stay in this channel | What's said here stays here
this stays in here ok | 这事就咱们知道哈
I'd rather the others didn't know | keep this btw us
"""
OPEN = """
don't tell me you forgot | the difference between us | I can't tell the difference
you can't tell Bob from Bill | keep it simple
the repo is private | I don't share your view | don't repeat yourself | keep the kids quiet
don't mention it! | keep it from falling
别告诉我你忘了 | 特别告诉大家 | 保密协议 | 别跟我说这个 | 不用保密
keep the method private | btw us two are late
"""
ASKING = """
do you remember me? | Hey, do you still remember me | remember me? | What do you know about me
do you know who I am?
Tell me what you know about me | 还记得我吗 | 你知道我是谁吗 | 你還記得我嗎？ | 你对我了解多少
你是不是把我忘了
"""
NOT_ASKING = """
remember when Bob fell | remember me to your mother | do you remember me telling you about Bob?
what do you know about Mexico
click remember me | He asked "do you remember me?" | does Bob remember me? | what do you know about me and Bob
do you know who I am meeting? | 还记得我们上次 | 你还记得我说的话吗 | 他还记得我吗
"""


@pytest.mark.parametrize("text", split(DISCREET))
def test_a_request_for_discretion_is_heard(text):
    assert asks_for_discretion(text)


@pytest.mark.parametrize("text", split(OPEN))
def test_similar_wording_asks_for_no_discretion(text):
    assert not asks_for_discretion(text)


@pytest.mark.parametrize("query", split(ASKING))
def test_a_plain_request_to_be_remembered_is_heard(query):
    assert asks_to_be_remembered(query)


@pytest.mark.parametrize("query", split(NOT_ASKING))
def test_other_remembering_widens_nothing(query):
    assert not asks_to_be_remembered(query)


def test_folding_moves_no_offset_whatever_the_character():
    everything = "".join(map(chr, range(0x110000)))
    assert len(fold(everything)) == len(everything)
