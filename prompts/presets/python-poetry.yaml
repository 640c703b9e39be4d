summary: Python with Poetry
language: python
detect: [poetry.lock]
priority: 10
setup: POETRY_VIRTUALENVS_IN_PROJECT=true poetry install --all-extras
gates:
  test: .venv/bin/python -m pytest -q
  django-test: .venv/bin/python manage.py test
  lint: .venv/bin/ruff check .
fallbacks:
  types: .venv/bin/mypy .
  build: .venv/bin/python -m compileall -q -x '/[.]' .
when:
  test:
    - "**/test*.py & !manage.py"
    - "**/*_test.py & !manage.py"
    - manage.py & pyproject.toml~pytest-django
    - manage.py & requirements*.txt~pytest-django
  django-test: [manage.py & !pyproject.toml~pytest-django & !requirements*.txt~pytest-django]
  lint: ['poetry.lock~^name = "ruff"']
  types: ['poetry.lock~^name = "mypy"']
conventions:
  - Test with pytest, in the layout the project already has.
  - Annotate new functions, and catch only the exceptions you can handle.
  - Add a dependency with `poetry add`, and never edit poetry.lock by hand.
