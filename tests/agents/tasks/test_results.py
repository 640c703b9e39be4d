"""Test runs and test files, read test by test. The files in outputs/ are what the real runners printed."""

from itertools import zip_longest
from pathlib import Path

import pytest

from agents.tasks.evidence import needed_for
from agents.tasks.results.cases import NewTests, new_tests
from agents.tasks.results.reading import read_results
from agents.tasks.results.selection import selecting
from tests.repos import write_files

PYTEST = [
    *("test_cart.py::Cart::test_loads", "test_cart.py::Cart::test_rounds"),
    *("test_tax.py::test_tax[a - b]", "test_tax.py::test_db"),
]
NODE = ["cart.test.js › rounds down", "cart.test.js › loads"]


def output(runner):
    return (Path(__file__).parent / "outputs" / f"{runner}.txt").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("runner", "names", "passed"),
    [
        ("pytest", PYTEST, 2),
        ("pytest-quiet", PYTEST, 2),
        ("unittest", ["test_loads (test_cart.Cart.test_loads)", "test_rounds (test_cart.Cart.test_rounds)"], 1),
        ("jest", ["cart.test.js › cart › rounds down", NODE[1], "tax.test.js › Test suite failed to run"], 1),
        ("vitest", ["tax.test.js [ tax.test.js ]", "cart.test.js > cart > rounds down", "cart.test.js > loads"], 1),
        ("mocha", ["loads", "cart rounds down"], 1),
        ("node-tap", NODE, 1),
        ("node-spec", NODE, 1),
        ("go", ["shop TestRounds", "shop TestRounds/down"], None),
        ("cargo", ["tests/cart.rs rounds"], 1),
        ("rspec", ["spec/cart_spec.rb cart rounds down", "spec/cart_spec.rb cart loads"], 1),
        ("phpunit", ["CartTest::testLoads", "CartTest::testRounds"], 1),
    ],
)
def test_each_runner_is_read_by_name_and_its_failure_is_traced_to_the_new_test(runner, names, passed):
    results = read_results("run", output(runner))
    assert (list(results.failures), results.passed, results.complete) == (names, passed, True)
    assert read_results("run", f"\x1b[31m{output(runner)}".replace("\n", "\x1b[0m\r\n")) == results

    path, source = {
        "go": ("cart_test.go", "func TestRounds(t *testing.T) {\n}"),
        "rspec": ("spec/cart_spec.rb", 'it "rounds down" do\nend'),
        "phpunit": ("CartTest.php", "public function testRounds(): void\n{\n}"),
        "cargo": ("tests/cart.rs", "#[test]\nfn rounds() {\n}"),
        **dict.fromkeys(["pytest", "pytest-quiet", "unittest"], ("test_cart.py", "def test_rounds(self): pass")),
    }.get(runner, ("cart.test.js", "it('rounds down', () => {\n})"))
    own = [name for name, detail in results.failures.items() if new_tests(path, "", source).includes(name, detail)]
    assert own and all("rounds" in name.lower() for name in own)


@pytest.mark.parametrize(
    ("command", "text"),
    [
        ("pytest && mypy", output("pytest")),
        ("npm test", "> shop@1.0.0 test\n> jest && eslint .\n" + output("jest")),
        ("python -m unittest -f", output("unittest")),
        ("mocha --bail", output("mocha")),
        ("pytest", output("pytest") + "!!!!!!!! stopping after 1 failures !!!!!!!!\n"),
        ("pytest", output("pytest") + "FAIL Required test coverage of 90% not reached.\n"),
        ("pytest", output("pytest").replace("ERROR test_tax.py::test_db", "[... 900 bytes ...]")),
        ("cargo test", output("cargo").partition("   Doc-tests")[0]),
        ("go test ./...", output("go") + "FAIL\tshop/api [build failed]\n"),
    ],
    ids=range(9),
)
def test_known_failures_cannot_excuse_a_run_that_may_hide_something_else(command, text):
    results = read_results(command, text)
    assert results.failures and not results.complete


MAKEFILE = """check: test lint
all: lint test ## Everything
test:
\t@echo "Running each test"
\tuv run pytest \\
\t  -q
lint:
\tmypy
vague:
\t$(RUNNER)
\tmypy
nested:
\t$(MAKE) test
"""


@pytest.mark.parametrize(
    ("command", "complete"),
    [
        *((one, True) for one in ("make test", "make all", "./last.sh", "./manage.py test", ".venv/bin/pytest")),
        *((one, False) for one in ("make check", "make test lint", "make vague", "make nested", "make -C api test")),
        *((one, False) for one in ("bash first.sh", "./loop.sh", "./missing", "cd api && make test", "tox -e test")),
        *((one, False) for one in ("python check.py", "uv run ./check.py -q")),
        ("pytest check.py", True),
    ],
)
def test_a_makefile_or_script_excuses_known_failures_only_if_its_tests_come_last(tmp_path, command, complete):
    scripts = {"first.sh": "set -e\npytest\nmypy\n", "last.sh": "# Lint; test\nmypy\npytest\n", "loop.sh": "./loop.sh"}
    write_files(tmp_path, {"Makefile": MAKEFILE, "check.py": "import subprocess", **scripts})
    assert read_results(command, output("pytest"), tmp_path.resolve()).complete is complete


@pytest.mark.parametrize("prefix", ["packages/{} test: ", "@shop/{}:test: "])
def test_members_of_a_workspace_are_read_apart_and_excuse_no_failure(prefix):
    runs = [[prefix.format(name) + line for line in output(name).splitlines()] for name in ("vitest", "jest")]
    mixed = "\n".join(line for pair in zip_longest(*runs) for line in pair if line)

    results = read_results("pnpm test", f"> pnpm -r test\n{mixed}")

    assert (len(results.failures), results.passed, results.complete) == (6, 2, False)
    assert not read_results("yarn workspaces run test", output("jest")).complete


def test_other_output_is_not_read_as_tests():
    assert read_results("ruff check", "cart.py:1:1: F401 unused import\nFound 1 error.\n") is None
    assert read_results("cd tests && pytest", output("pytest")).complete


def test_only_added_or_edited_cases_are_new():
    old = "class Cart(TestCase):\n    def test_old(self):\n        check(1)\n"
    assert new_tests("test_a.py", old, old.replace("check(1)", "check( 1 )  # why\n\n        # more")) is None
    assert new_tests("test_a.py", old, f"{old}\nclass B:\n    def test_new(self): pass\n").titles == ("test_new",)
    table = '@mark.parametrize(\n    "n",\n    [1],\n)\ndef test_each(n):\n    pass\n'
    assert new_tests("test_a.py", old + table, old + table.replace("[1]", "[1, 2]")).titles == ("test_each",)

    each = new_tests("a.test.js", "", "test.each([\n  ['x', 1],\n])('adds %s', (a) => {\n})")
    assert each.includes("a.test.js › adds x", "") and not each.includes("data.test.js › adds x", "")


def test_a_new_row_in_a_table_of_cases_is_a_new_test():
    old = """import { trim } from "../src";
describe("trim", () => {
  const rows = {
    "a/": "a",
  };
  for (const input in rows) {
    test(input, () => {
      expect(trim(input)).toBe(rows[input]);
    });
  }
  test("nothing", () => {
    expect(trim()).toBe("/");
  });
});
"""
    row = new_tests("trim.test.ts", old, old.replace('"a",\n', '"a",\n    "a?k=/": "a?k=/",\n'))
    assert row.includes("trim.test.ts > trim > a?k=/", "") and not row.includes("join.test.ts > join > a", "")
    assert new_tests("trim.test.ts", old, old.replace("{ trim }", "{ trim, join }")) is None
    assert new_tests("trim.test.ts", old, old.replace('    "a/": "a",\n', "    // None yet.\n")) is None


def test_a_gate_is_run_after_the_gates_that_may_build_for_it():
    gates = {"lint": "ruff", "build": "make", "test": "pytest", "typecheck": "tsc"}
    assert list(needed_for(gates, ["test"])) == ["build", "test"]
    assert list(needed_for(gates, ["typecheck"])) == ["build", "typecheck"]


NEW = (
    NewTests("api/tests/test_cart.py", ("setUp", "test_coupon", "test_tax")),
    NewTests("api/tests/test_rows.py", ()),
    NewTests("web/src/cart.spec.ts", ("adds a coupon",)),
)
MANIFEST = '{"scripts": {"test": "pnpm lint && vitest run", "all": "jest && cypress run", "src": "jest src/"}}'


@pytest.mark.parametrize(
    ("command", "added"),
    [
        (".venv/bin/python -m pytest -q", "-k 'test_coupon or test_tax or test_rows'"),
        ("cd api && python manage.py test --parallel", "-k test_coupon -k test_tax -k test_rows"),
        ("cd web && CI=true npm test", "-- cart.spec.ts"),
        ("npm run test -- --silent", "cart.spec.ts"),
        ("pnpm test", "cart.spec.ts"),
        ("pnpm exec vitest run", "cart.spec.ts"),
        ("cd worker && pytest", None),
        ("pytest -k 'not slow'", None),
        ("pytest && mypy", None),
        ("pytest | tee out", None),
        ("npm run all", None),
        ("npm run src", None),
        ("make test", None),
    ],
)
def test_a_gate_can_run_the_new_tests_alone_if_it_ends_in_a_known_runner(command, added):
    assert selecting(command, NEW, MANIFEST) == (added and f"{command} {added}")


@pytest.mark.parametrize("path", ["--watch.test.js", "$(id).test.js", "test_a or b.py"])
def test_no_name_of_an_agents_becomes_an_option_or_an_expression(path):
    assert not any(selecting(command, [NewTests(path, ())], "") for command in ("pytest", "npx jest"))
