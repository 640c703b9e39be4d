"""Gates are read test by test: what was broken before, what is flaky, and who broke the rest."""

from agents.tasks.quality import judge_checks, quality_report
from bot.demo import shop
from bot.demo.model import answer
from storage.auth.people import LOCAL
from tests.company import SHOP_GATES, done, fix_cart, step, write
from tests.repos import make_repo


def case(name, body):
    return f"import os, unittest\n\nclass T(unittest.TestCase):\n    def test_{name}(self):\n        {body}\n"


LEGACY = shop.FILES | {"test_legacy.py": case("legacy", "self.fail('rotten for years')")}


async def test_a_failure_of_the_base_is_named_and_a_new_one_goes_to_the_step_that_caused_it(company):
    owner, model = company.owner, company.model
    await company.add_project(files=LEGACY, gates=SHOP_GATES)
    model.script("tester", *write("test_coupon.py", shop.NEW_TEST), done())
    fixed = shop.FILES["cart.py"].replace(shop.BUG, shop.FIX)
    slip = fixed.replace("sum(prices)", "sum(prices) + (not coupon_percent)")
    model.script("backend_dev", *write("cart.py", slip), done(), *fix_cart())
    model.script("frontend_dev", *write("cart.css", "b {}\n"), done())
    company.orders(step("1", "tester"), step("2", "backend_dev", "1"), step("3", "frontend_dev", "2"), route="debug")

    card = await owner.sees(button="Merge")
    assert "test ✓" in card.text and "1 test already fails" in card.text and "test_legacy" in card.text
    assert "fails before, passes after" in card.text
    proofs = [log.read_text() for log in company.home.task_files("SHOP-1", "logs").glob("proof/*-test.log")]
    assert any("Ran 1 test" in log for log in proofs), "the proof leaves out the rest of the suite"
    told = model.asked("backend_dev")[3].text
    assert "### test_adds_shipping" in told and "3501 != 3500" in told and "rotten" not in told
    assert len(model.asked("frontend_dev")) == len(model.asked("tester")) == 3

    await judge_checks(company.db, company.app.rosters)
    report = await quality_report(company.db, LOCAL, company.app.config.now.zone)
    assert [(one.name, one.checks, one.failed) for one in report.by_role] == [("backend_dev", 2, 1)]


async def test_a_project_is_taken_on_with_its_failing_tests_named(company):
    repo = make_repo(company.folder / "shop", LEGACY | {"Makefile": "test:\n\tpython3 -m unittest\n"})
    company.model.script("survey", answer(about="A shop."))
    company.owner.write(f"/add {repo}")
    card = await company.owner.sees("Take on shop?")
    assert "✓ test" in card.text and "1 test already fails" in card.text and "test_legacy" in card.text


async def test_a_flaky_gate_says_so_and_counts_against_its_author_once(company, tmp_path):
    (outside := tmp_path / "weather").mkdir()
    flaky = {"test_sky.py": case("sky", f"assert os.path.exists('{outside}/sun') or not os.path.exists('new.md')")}
    await company.add_project(files=shop.FILES | flaky, gates=SHOP_GATES, readable=[str(outside)])
    company.model.script("backend_dev", *write("new.md", "New.\n"), done(), done())
    card = await company.owner.sees("Failing: test_sky", button="Run gates again", after=company.orders())
    (outside / "sun").touch()
    await company.owner.tap(card, "Run gates again")
    await company.owner.sees("⚠ test is flaky: on the same code, test_sky", button="Merge")

    await judge_checks(company.db, company.app.rosters)
    report = await quality_report(company.db, LOCAL, company.app.config.now.zone)
    assert (report.checks, report.failed) == (1, 1)


async def test_another_tests_failure_is_no_proof_and_a_gate_that_rewrites_the_change_is_flagged(company):
    unlucky = case("unlucky", "assert os.path.exists('test_idle.py') == os.path.exists('notes.md')")
    gates = {"format": "echo >> README.md; test ! -e notes.md || echo >> notes.md", **SHOP_GATES}
    await company.add_project(files=shop.FILES | {"test_unlucky.py": unlucky}, gates=gates)
    company.model.script("backend_dev", *write("test_idle.py", case("idle", "assert True")), *write("notes.md", "."))
    card = await company.ready_to_merge(route="debug")
    assert "it proves nothing" in card.text
    assert "⚠ format rewrote notes.md and then passed" in card.text, "and not README.md, which it always rewrites"


async def test_a_test_that_fails_only_when_it_runs_alone_is_no_proof(company):
    await company.add_project(files=shop.FILES | {"test_a.py": case("a", "os.environ['A'] = '1'")}, gates=SHOP_GATES)
    company.model.script("backend_dev", *write("test_b.py", case("b", "assert 'A' in os.environ")))
    assert "it proves nothing" in (await company.ready_to_merge(route="debug")).text
