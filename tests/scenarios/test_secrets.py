"""A secret typed in the chat reaches the project's deploy, and no model, log or table."""

import pytest

from bot.demo.model import answer
from storage.config import project_secrets
from storage.config.typed_secrets import take_secrets
from tests.waiting import until


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("set SMTP_PASSWORD=hunter2 for the shop", {"SMTP_PASSWORD": "hunter2"}),
        ('Smtp_password = "two words"\nSTRIPE_KEY=abcd==', {"SMTP_PASSWORD": "two words", "STRIPE_KEY": "abcd=="}),
        ("env:DB_PASS=swordfish, password: tr0ub4dor", {"DB_PASS": "swordfish,", "PASSWORD": "tr0ub4dor"}),
        ("/secret shop DATABASE_URL=postgres://a:b@c/d?x=1", {"DATABASE_URL": "postgres://a:b@c/d?x=1"}),
        ("/secret shop pin ab cd==", {"PIN": "ab cd=="}),
        ("/secret shop PIN abcd==", {"PIN": "abcd=="}),
        ("/secret PIN=1234", {"PIN": "1234"}),
        ('/secret shop A="b c"\n\nuser = kate HOST=x.y', {"A": "b c", "USER": "kate", "HOST": "x.y"}),
        ('/secret shop OPTS="-v MODE=fast"', {"OPTS": "-v MODE=fast"}),
        ("/secret shop DSN=host=db user=kate", {"DSN": "host=db user=kate"}),
        ("/secret shop PEM=--\nMIIB\nZm8=\n--", {"PEM": "--\nMIIB\nZm8=\n--"}),
        ("/secret shop PEM=MIIB\nZm8=", {"PEM": "MIIB\nZm8="}),
        ("/secret shop\n# Mail\nA=1234 # live\r\n# OLD=9999\nUNSET=\nB='56#78'", {"A": "1234", "B": "56#78"}),
        ('/secret shop export A=1234\nexport B="56\nC=78" # two lines', {"A": "1234", "B": "56\nC=78"}),
        ("/secret export A=1234", {"A": "1234"}),
        ("/secret shop A=12 #34", {"A": "12 #34"}),
        ("/secret remove shop PIN", {}),
        ("/secret shop", {}),
        ('Password: required. TOKEN=$TOKEN API_KEY=os.environ["K"] token=token PRIMARY_KEY=user_id PWD=/srv/a', {}),
    ],
)
def test_typed_secrets_are_found_and_ordinary_text_is_left(text, found):
    clean, taken = take_secrets(text)
    assert taken == found and take_secrets(clean) == (clean, {})
    assert clean == text if not found else not any(value in clean for value in found.values())


async def test_secrets_from_the_phone_reach_the_deploy_and_nothing_else(company, tmp_path):
    owner, seen = company.owner, tmp_path / "seen"
    await company.add_project(deploy=f'echo "$SMTP_PASSWORD $PIN" | tee {seen}; exit 1')
    company.model.always("intake", answer(reply="Tap the project.", actions=[]))
    sent = owner.write("please set SMTP_PASSWORD=hunter2 for the shop")
    await owner.tap(await owner.sees("Keep SMTP_PASSWORD", button="shop"), "shop")
    await owner.sees("shop keeps SMTP_PASSWORD")
    await owner.sees("Tap the project.")
    await owner.sees(
        "shop keeps PIN",
        after=owner.write("/secret shop PIN=zq81", entities=[{"type": "code", "offset": 17, "length": 4}]),
    )
    await owner.sees("shop: PIN, SMTP_PASSWORD", after=owner.write("/secret"))
    await until(lambda: sent.deleted)
    italic = [{"type": "italic", "offset": 18, "length": 2}]  # What Telegram makes of PIN=a__bc__d.
    await owner.sees("between backticks", after=(sent := owner.write("/secret shop PIN=abcd", entities=italic)))
    await until(lambda: sent.deleted)
    await owner.sees("4 to 4000", after=owner.write("/secret shop USER=kate\nPORT=25"))
    await owner.sees("I struck out", after=(sent := owner.send_document(b"DB_PASSWORD=hunter2\n", name=".env")))
    await owner.sees("Tap the project.", after=sent)

    await owner.tap(await owner.sees(button="Deploy", after=owner.write("/deploy shop")), "Deploy")
    await owner.sees("[secret] [secret]")
    assert seen.read_text() == "hunter2 zq81\n"
    files = [one for one in company.home.root.rglob("*") if one.is_file() and one != company.home.secrets]
    assert not [one for one in files if b"hunter2" in one.read_bytes()]
    assert not [one for one in company.model.requests if "hunter2" in one.text]

    await owner.sees("Removed PIN", after=owner.write("/secret remove shop pin"))
    assert project_secrets.of_project(company.home, "shop") == {"SMTP_PASSWORD": "hunter2"}
