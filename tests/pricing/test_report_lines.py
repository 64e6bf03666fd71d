import pytest

from tests.support.invoke import footprint
from tests.support.synthetic import answer, ask, flow, user, write


def report(tmp_path, model, **usage):
    reply = answer(usage=100_000)
    reply["usage"] |= usage
    path = write(tmp_path / "a.flow", [flow(ask(user("go"), model=model), reply)])
    return " ".join(footprint("report", path).stdout.split())


def test_no_price_names_the_model_and_both_remedies(tmp_path):
    text = report(tmp_path, "home-made")
    assert "no price for home-made: try `footprint prices --update`, or give your own with --prices FILE" in text


@pytest.mark.parametrize(("stated", "differs"), [(0.125, False), (0.2, True)])
def test_a_stated_cost_is_shown_where_it_differs(tmp_path, stated, differs):
    assert ("for 1 request, which differs from $0.1251" in report(tmp_path, "gpt-5", cost=stated)) == differs
