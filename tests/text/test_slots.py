import pytest

from tactful.text.slots import find_slot

SLOTS = """
name | Hi, my name is Ana María. | name=ana maría
name | You can call me Al | name=al
name | 我叫欧阳修 | name=欧阳修
age | I’m 28 | age=28
place | I moved to Porto last month | location=porto
place | I used to live in Rome, but now I live in Ghent | location=ghent
place | My time zone is UTC+8 | timezone=utc+8
place | 我搬到杭州市了 | location=杭州
place | 我住在哈尔滨 | location=哈尔滨
place | 我住在公司宿舍 |
job | I work at Acme Inc. | employer=acme
job | I got laid off from Acme last week | employer=not acme
job | I'm a 34-year-old nurse | occupation=nurse
job | I also work at Globex |
job | I work at night |
job | 我从腾讯离职了 | employer=not 腾讯
job | 我在深圳工作 |
diet | I've been vegetarian for ten years. | diet=vegetarian
diet | I'm not vegan anymore | diet=not vegan
diet | 我吃素 | diet=vegetarian
diet | 我吃素菜 |
allergy | I have a peanut allergy | allergy:peanuts=allergic
allergy | I'm not allergic to nuts after all | allergy:nuts=not allergic
tastes | I don't like rooibos any more | likes:rooibos=dislikes
tastes | I love your painting |
tastes | 我喜欢《三体》 | likes:三体=likes
tastes | 我喜欢喝乌龙茶 | likes:乌龙茶=likes
style | From now on, please reply in Chinese. | style:language=chinese
style | 回答简洁一点 | style:length=brief
"""


@pytest.mark.parametrize("row", SLOTS.strip().splitlines())
def test_only_an_exact_value_fills_a_slot(row):
    matter, text, expected = (cell.strip() for cell in row.split("|"))
    slot = find_slot(text, matter)
    assert (f"{slot.key}={slot.value}" if slot else "") == expected
