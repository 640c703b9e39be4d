"""An owner whose Telegram is in Russian."""

import re

from bot.demo.model import answer
from bot.locales.words import words_for
from tests.clients import open_desk, says
from tests.company import SHOP_GATES, Held, done, fix_cart, step
from tests.scenarios.test_colleague import run
from tests.sites import Site
from tests.waiting import until
from tests.web import signed_in

NAMES = r"/.*|cart\.py|\S*[\d_]\S*|\b(Kin|haiku|sonnet|opus|shop|test|pm|git|issue|low|normal|high|urgent)\b"


def english(*texts):
    """Latin words, other than ids, names, and commands with their arguments."""
    return re.findall(r"[A-Za-z]{2,}", re.sub(NAMES, "", "\n".join(texts)))


async def test_the_day_of_a_russian_owner_has_no_english_in_it(company):
    owner, model = company.owner, company.model
    owner.user["language_code"] = "ru"
    client = (await open_desk(company)).chat(2, "Борис", "ru")
    await company.set("gates", SHOP_GATES)
    await owner.sees("Здравствуйте", after=owner.write("/start"))

    model.always("pm", answer(route="feature", summary="План.", steps=[step("1", "backend_dev", brief="Исправить.")]))
    model.script("backend_dev", *fix_cart()[:-1], done("Купон исправлен."))
    owner.write("/new shop Исправить итог")
    card = await owner.sees("Проверки: test ✓", button="Слить")
    assert card.buttons == ["Слить", "Дифф", "На доработку", "Отклонить"] and "1 файл +" in card.text
    assert "✓ бэкенд-разработчик" in card.text and "backend_dev" not in card.text
    await owner.sees("Ждёт вас · 1", after=owner.write("/status"))
    await owner.tap(card, "Слить")
    await owner.sees("слита", button="Отменить слияние")
    await owner.sees("У SHOP-1 уже статус «завершено».", after=owner.write("/pause SHOP-1"))
    await owner.sees("По ролям", after=owner.write("/cost today"))
    await owner.sees("Что умеет Kin", after=owner.write("/help"))

    model.always("backend_dev", answer(outcome="failed", summary="Нет доступа к банку."))
    owner.write("/new shop Добавить оплату")
    await owner.sees("не справился с шагом: Нет доступа к банку.", button="Повторить")

    model.script("support", says("Передали команде.", {"title": "Неверная сумма", "brief": "Сумма меньше."}))
    client.write("Сумма с купоном неверная")
    await owner.sees("От клиента.", button="Начать")
    await owner.tap(await owner.sees("Борис #1: отправить этот ответ?", button="Одобрить"), "Одобрить")
    await client.sees("Передали команде.")
    for role in ("pm", "backend_dev"):
        assert "The code of the owner's language is ru" in model.asked(role)[0].text
    for role in ("support_guard", "reply_guard"):
        assert "`reason` in the language with the code ru" in model.asked(role)[0].text

    await company.set("ops.restart.run", "true")
    model.always("pm", Held(answer()))
    async with Site().served() as site:
        site.status = 502
        await company.set("monitors.site.url", site.url)
        await company.set("monitors.site.seconds", 1)
        await owner.tap(await owner.sees("shop: сайт не работает", button="перезапуск"), "Разобраться")
        await owner.sees("Поднять сайт")
        await company.set("monitors", {})
        assert "в порядке" not in (await owner.sees("больше за этим не следит")).text
    model.script("intake", answer(reply="Чиним.", actions=[]))
    await owner.sees("Чиним.", after=owner.write("Что с сайтом?"))
    assert "the fix for an incident" in model.asked("intake")[-1].text

    page = await (await signed_in(company.db, owner.id)).ok("/tasks/SHOP-4")
    assert "Поднять сайт" in page and "произошёл инцидент 1" in page and "Bring the site" not in page
    model.script("intake", answer(reply="", actions=[run("undo_task", task="SHOP-1")]))
    await owner.tap(await owner.sees("задача: SHOP-1", after=owner.write("Верни как было")), "Одобрить")
    await owner.sees("Отменить слияние SHOP-1: Исправить итог")

    seen = [text for message in (*owner.messages, *client.messages) for text in (message.text, *message.buttons)]
    menu = await until(lambda: company.bot.menus.get("ru"))
    assert english(*seen, *menu.values()) == []
    assert menu["stop"] == "Немедленно остановить всю работу"


def test_counts_take_the_three_russian_forms_and_other_languages_get_english():
    def files(code, *numbers):
        return [words_for(code).count("{count} file", "{count} files", number) for number in numbers]

    assert files("ru-RU", 1, 3, 11, 21) == ["1 файл", "3 файла", "11 файлов", "21 файл"]
    assert files("pt-br", 1, 3) == files(None, 1, 3) == ["1 file", "3 files"]
