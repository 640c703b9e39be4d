summary: Python with pip
language: python
detect: [pyproject.toml, requirements.txt, setup.py]
setup: "{python} -m venv .venv && echo '*' > .venv/.gitignore"
more_setup:
  - {run: .venv/bin/pip install -q -r requirements.txt, when: [requirements.txt]}
  - {run: .venv/bin/pip install -q -r requirements-dev.txt, when: [requirements-dev.txt]}
  - {run: .venv/bin/pip install -q -r requirements-test.txt, when: [requirements-test.txt]}
  - {run: .venv/bin/pip install -q -r requirements/dev.txt, when: [requirements/dev.txt]}
  - {run: .venv/bin/pip install -q -r requirements/test.txt, when: [requirements/test.txt]}
  - {run: .venv/bin/pip install -q -r requirements/tests.txt, when: [requirements/tests.txt]}
  - run: .venv/bin/pip install -q -e .
    when: [setup.py, pyproject.toml#build-system]
  - run: .venv/bin/pip install -q -e '.[test]'
    when: [pyproject.toml#project.optional-dependencies.test]
  - run: .venv/bin/pip install -q -e '.[tests]'
    when: [pyproject.toml#project.optional-dependencies.tests]
  - run: .venv/bin/pip install -q -e '.[testing]'
    when: [pyproject.toml#project.optional-dependencies.testing]
  - run: .venv/bin/pip install -q -e '.[dev]'
    when: [pyproject.toml#project.optional-dependencies.dev]
  - run: .venv/bin/pip install -q -U pip && .venv/bin/pip install -q --group test
    when: [pyproject.toml#dependency-groups.test]
  - run: .venv/bin/pip install -q -U pip && .venv/bin/pip install -q --group tests
    when: [pyproject.toml#dependency-groups.tests]
  - run: .venv/bin/pip install -q -U pip && .venv/bin/pip install -q --group dev
    when: [pyproject.toml#dependency-groups.dev & !pyproject.toml#dependency-groups.test & !pyproject.toml#dependency-groups.tests]
  - run: .venv/bin/pip install -q -e .
    when: [pyproject.toml#project.dependencies & !pyproject.toml#build-system & !setup.py & !requirements.txt]
  - run: .venv/bin/pip install -q pytest
  - {run: .venv/bin/pip install -q ruff, when: &ruff [pyproject.toml#tool.ruff, ruff.toml, .ruff.toml]}
  - {run: .venv/bin/pip install -q mypy, when: [pyproject.toml#tool.mypy & !**/test*.py, mypy.ini & !**/test*.py]}
probe: python3 -m venv probe && probe/bin/pip download --no-cache-dir --no-deps six
gates:
  static: .venv/bin/python manage.py collectstatic --no-input
  test: .venv/bin/python -m pytest -q
  tests: .venv/bin/python -m pytest -q -o 'python_files=tests.py test.py test_*.py *_test.py'
  django-test: .venv/bin/python manage.py test
  lint: .venv/bin/ruff check --no-fix .
fallbacks:
  types: .venv/bin/mypy .
  build: .venv/bin/python -m compileall -q -x '/[.]' .
when:
  static: [manage.py & **/settings.py~ManifestStaticFilesStorage]
  test:
    - "**/test*.py & !manage.py & !**/tests.py & !test.py"
    - "**/*_test.py & !manage.py & !**/tests.py & !test.py"
    - manage.py & pyproject.toml~pytest-django
    - manage.py & requirements*.txt~pytest-django
  tests: ["**/tests.py & !manage.py", test.py & !manage.py]
  django-test: [manage.py & !pyproject.toml~pytest-django & !requirements*.txt~pytest-django]
  lint: *ruff
  types: [pyproject.toml#tool.mypy, mypy.ini]
conventions:
  - Test with pytest, in the layout the project already has.
  - Annotate new functions, and catch only the exceptions you can handle.
  - Use the interpreter in .venv, and declare a new dependency where the project lists the others.
