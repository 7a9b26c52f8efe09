import json
import logging

import pytest
from django.db import connection, transaction
from django.test import RequestFactory
from django.urls import resolve

from config import logs

PRIVATE = "my card is " + "4111"


def line(message, *args, name="memspace", error=None, formatter=None, **extra):
    exc_info = error and (type(error), error, error.__traceback__)
    record = logging.getLogger(name).makeRecord(
        name, logging.ERROR, "", 0, message, args, exc_info, extra=extra
    )
    return (formatter or logs.Formatter()).format(record)


def caught(action):
    with pytest.raises(Exception) as failure:
        action()
    return failure.value


def test_an_error_shows_its_class_and_place_but_not_what_it_quotes():
    def fail():
        try:
            int(PRIVATE)
        except ValueError as error:
            raise KeyError(PRIVATE) from error

    error = caught(fail)
    written = line("Failed: %r", error, error=error)
    assert "4111" not in written
    assert all(word in json.loads(written)["traceback"] for word in ("ValueError", "KeyError", "in fail"))
    assert PRIVATE in line("Failed", error=error, formatter=logs.Formatter(error_text=True))


@pytest.mark.django_db
def test_a_database_error_does_not_show_the_row():
    def insert_twice():
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.executemany("INSERT INTO ops_tally VALUES (%s, 0)", [[PRIVATE]] * 2)

    written = line("Failed", error=caught(insert_twice))
    assert "IntegrityError" in written and "4111" not in written


def test_celery_does_not_show_what_a_task_raised():
    context = {"name": "summarizer.fold", "exc": repr(ValueError(PRIVATE))}
    written = line("Task %(name)s raised: %(exc)s", context, name="celery.app.trace")
    assert "summarizer.fold" in written and "4111" not in written


def test_a_path_is_shown_as_its_route():
    request = RequestFactory().get("/api/v1/spaces/s/messages/4111")
    request.resolver_match = resolve(request.path)
    written = line("%s: %s", "Internal Server Error", request.path, name="django.request", request=request)
    assert "Internal Server Error: /api/v1/spaces/<slug:slug>/messages/" in written and "4111" not in written


def test_a_text_line_cannot_be_forged():
    assert line("a\nERROR \x1b[2J", formatter=logs.Formatter(as_json=False)).isprintable()
