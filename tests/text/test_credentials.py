import random
import re

import pytest

from tactful.text.credentials import has_credential, label_only, mask

# Each value stands between « and ». Keys are joined here so that no scanner takes them for real.
SECRETS = [
    *r"""
my password is «hunter2»
the wifi password is «bluebird», enjoy
wifi password: «x»
password for the staging db is «Tr0ub4dor&3»
I changed my password to «Hunter2!»
my password, by the way, is «abc(123»
my password is «enterprise»
my passphrase is "«cats and dogs»" ok
my passphrase is «correct horse battery staple»
user: bob, pass: «hunter2»
my PIN is «4821»
the code to the garage is «9911»
«482913» is your verification code
recovery codes: «a1b2-c3d4 e5f6-g7h8»
export BOT_TOKEN=«abc»
{"dbPassword": "«a\"b»", "port": 1}
client_secret: '«shh»'
Authorization: Bearer «abc123def456»
https://example.com/a?token=«a8f7d6e5c4b3»
postgres://ana:«p@ss»@db/main
card «4111 1111 1111 1111» cvv «123»
SSN «123-45-6789»
seed phrase: «apple banana cherry dog eagle fox grape house ice juice kite lemon»
密码是«abc123»，别忘了
密碼為«qwerty»
wifi密码«12345678»
账号admin，密码«admin»
验证码 «123456»
我的号码«11010519491231002X»
""".strip().splitlines(),
    "use «" + "ghp_" + "a1B2" * 9 + "» for now",
    "«" + "sk-proj-" + "a1B2" * 12 + "»",
    "«" + "AKIA" + "A1B2" * 4 + "»",
    "«" + ".".join(["eyJ" + "a1B2" * 4] * 3) + "»",
    "«-----BEGIN RSA PRIVATE" + " KEY-----\nabc\ndef\n-----END RSA PRIVATE KEY-----» done",
    "password=«" + "a1" * 500 + "» done",
]

TALK = r"""
I forgot my password
the password is hashed with bcrypt
my password is too weak
Password must be 8 characters
the password is 12 characters long
I changed my password on 2024-03-01
password = request.form["password"]
def login(password: str):
<input type="password" id="password">
API_KEY=your_key_here
API_KEY=${API_KEY}
MAX_TOKEN=512
the secret is butter
zip code is 94110
commit 3f2a9c1b7d8e4f5a6b7c8d9e0f1a2b3c4d5e6f70
order 4111111111111112
SSH密钥放在D盘
密码至少8位
验证码60秒内有效
密码保存在1Password里
and/or 1/2 on 3/4/2024, TCP/IP, /help, src/a/b.py, </div>, https://example.com/home/ana/a.txt
""".strip().splitlines()


@pytest.mark.parametrize("marked", SECRETS, ids=range(len(SECRETS)))
def test_a_value_is_found_and_masked_whole(marked):
    text = re.sub("[«»]", "", marked)
    assert has_credential(text)
    assert mask(text) == re.sub("«[^»]*»", "[secret]", marked)
    assert not has_credential(mask(text))


@pytest.mark.parametrize("text", TALK)
def test_talk_about_credentials_is_left_alone(text):
    assert not has_credential(text)
    assert mask(text) == text


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("see /home/ana/notes.txt, please", "see [path]/notes.txt, please"),
        ("open /etc/passwd.", "open [path]."),
        ("in ~/.ssh/server.pem", "in [path]"),
        ("/home/ana.li", "[path]"),
        (r"C:\Users\Ana Li\plan.docx and D:\x", "[path]/plan.docx and [path]"),
        (r"\\server\share\a.txt", "[path]/a.txt"),
        ('"/Users/ana/My Files/a b"', '"[path]"'),
        ("文件在/home/ana/x里面", "文件在[path]里面"),
    ],
)
def test_an_absolute_path_keeps_at_most_a_harmless_file_name(text, masked):
    assert mask(text) == masked


def test_a_label_in_two_scripts_is_shown_whole():
    assert label_only("家里的WiFi密码是abc88888") == "家里的WiFi密码是[secret]"
    assert label_only("NAS密码是abc88888") == "密码是[secret]"


def test_in_shuffled_text_mask_acts_exactly_where_a_credential_is_found():
    rng = random.Random(3)
    pieces = [*re.sub("[«»]", "", " ".join(SECRETS + TALK)).split(), "\0", "\ud800", "İ", "²", "４"]
    for _ in range(3000):
        text = rng.choice([" ", "", ": "]).join(rng.choices(pieces, k=5))
        masked = mask(text)
        assert has_credential(text) == ("[secret]" in masked) or "[path]" in masked


def test_a_credential_at_the_end_of_the_longest_text_is_found():
    text = "What is a token for? " * 49_000 + "My password is hunter2-Xy77"
    assert mask(text).endswith("My password is [secret]")
